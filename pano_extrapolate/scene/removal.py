"""Taking the rig out of a scene. Whatever the artist has edited, or built on it, stays."""

import bpy

from .compositor import remove_compositor
from .copies import separate_scenes
from .edits import find_edits, has_additions, keep_if_unchecked, set_aside, settle_objects
from .footage import hide_clip
from .owned import Owned, parts_of
from .probes import release_edited_probes
from .takeover import give_back_markers, switch_on_lights


def remove_rig(scene: bpy.types.Scene) -> list[str]:
    """Put the scene back as the artist had it. Returns the names of the parts that were kept."""
    owned = Owned(scene)
    separate_scenes()
    settle_objects(owned)
    kept = release_edited_probes(owned)
    edited = {owned.get(role) for role in find_edits(owned)}
    kept += filter(None, (keep_if_unchecked(owned, role) for role in parts_of(scene)))
    hide_clip(owned)
    remove_compositor(owned)
    switch_on_lights(owned)
    give_back_markers(owned)
    owned.give_back()
    parts = set(parts_of(scene).values())
    owned.erase_record()

    objects = {part for part in parts if isinstance(part, bpy.types.Object)}
    needed = _still_needed(scene, objects, parts)
    edited |= set(filter(has_additions, objects))
    for obj in needed:
        obj.hide_render = True
        kept.append(obj.name)
    for obj in objects - needed:
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
    kept += (set_aside(part, f"{part.name} (edited)") for part in edited - needed)
    _delete(scene, parts - needed - edited)
    return kept


def _still_needed(
    scene: bpy.types.Scene, objects: set[bpy.types.Object], parts: set[bpy.types.ID]
) -> set[bpy.types.Object]:
    """Our objects that the artist's would move or change without, as a constraint's target.

    A child can do without its parent, and is freed where it stands, unless either is animated.
    """
    scene.view_layers[0].update()
    for obj in (obj for obj in objects if not obj.animation_data):
        for child in set(obj.children) - parts:
            if not (child.animation_data or child.constraints):
                place = child.matrix_world.copy()
                child.parent = None
                child.matrix_world = place
    users = bpy.data.user_map(subset=objects, value_types={"OBJECT"})
    return {obj for obj in objects if users[obj] - parts}


def _delete(scene: bpy.types.Scene, parts: set[bpy.types.ID]) -> None:
    """Whatever the artist has put in our collection, or built from our data, stays."""
    root = scene.collection
    for ours in parts & set(root.children_recursive):
        for obj in set(ours.objects) - parts - set(root.objects):
            root.objects.link(obj)
        for child in set(ours.children) - set(root.children):
            root.children.link(child)
    unwanted = {part for part in parts if part.id_type in ("OBJECT", "COLLECTION")}
    while True:
        parts = parts - unwanted
        bpy.data.batch_remove(unwanted)
        users = bpy.data.user_map(subset=parts)  # their own counts can be one too high
        unwanted = {part for part in parts if not (users[part] or part.use_fake_user)}
        if not unwanted:
            return

"""Giving a scene data of its own, where a copy of the scene shares it.

However a scene is copied, Blender leaves the two with the same images, materials and node groups,
and a linked copy with the same objects too.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import bpy
import numpy as np

from .owned import RECORD, has_rig, parts_of

Twins = Mapping[bpy.types.ID, bpy.types.ID]  # a shared data-block, and one scene's copy of it
# Where a part or a scene refers to other data-blocks, beside its own properties.
REFERRING_STRUCTS = ("light_linking", "dof", "animation_data")
REFERRING_LISTS = (
    *("nodes", "modifiers", "constraints", "material_slots", "background_images"),
    *("timeline_markers", "compositor_effects"),
)
LAYER_STATE = ("exclude", "holdout", "indirect_only", "hide_viewport")


def separate_scenes() -> None:
    """Make sure that no two rigs share a part. The oldest scene keeps the originals."""
    scenes = sorted(filter(has_rig, bpy.data.scenes), key=lambda s: (not s.library, s.session_uid))
    taken: set[bpy.types.ID] = set()
    for scene in scenes:
        if not scene.library and (shared := taken & set(parts_of(scene).values())):
            _take_copies(scene, shared)
        taken |= set(parts_of(scene).values())


def own_object(scene: bpy.types.Scene, obj: bpy.types.Object) -> bpy.types.Object:
    """The object, or if other scenes show it too, a copy that takes its place in this one."""
    if not is_shared(scene, obj):
        return obj
    twin = obj.copy()
    _swap_in_scene(scene, {obj: twin})
    return twin


def is_shared(scene: bpy.types.Scene, obj: bpy.types.Object) -> bool:
    return any(other != scene for other in obj.users_scene)


def _duplicate(part: bpy.types.ID) -> bpy.types.ID:
    twin = part.copy()
    if isinstance(part, bpy.types.Image) and part.is_dirty:  # a copy is of the saved pixels
        pixels = np.empty(len(part.pixels), np.float32)
        part.pixels.foreach_get(pixels)
        twin.scale(*part.size)
        twin.pixels.foreach_set(pixels)
    if (animation := getattr(part, "animation_data", None)) and animation.action:
        twin.animation_data.action = animation.action  # the preferences may have had it copied
    return twin


def _take_copies(scene: bpy.types.Scene, shared: set[bpy.types.ID]) -> None:
    twins = {part: _duplicate(part) for part in shared}
    for role, part in parts_of(scene).items():
        scene[RECORD]["parts"][role] = twins.get(part, part)
    counterparts = _counterparts(scene) | twins
    for part in parts_of(scene).values():
        _repoint(part, counterparts)
        if isinstance(part, bpy.types.Collection):
            _swap_members(part, counterparts)
    _repoint(scene, twins)
    _swap_in_scene(scene, twins)


def _counterparts(scene: bpy.types.Scene) -> dict[bpy.types.ID, bpy.types.ID]:
    """This scene's part for each of another rig's. A full copy has duplicated some already."""
    own = parts_of(scene)
    found = {}
    for other in set(filter(has_rig, bpy.data.scenes)) - {scene}:
        found[other] = scene
        found |= {part: own[role] for role, part in parts_of(other).items() if role in own}
    return {theirs: ours for theirs, ours in found.items() if theirs != ours}


def _referrers(owner: bpy.types.ID) -> Iterator[Any]:
    yield owner
    for name in REFERRING_STRUCTS:
        yield from filter(None, [getattr(owner, name, None)])
    for name in REFERRING_LISTS:
        yield from getattr(owner, name, ())
    for curve in getattr(getattr(owner, "animation_data", None), "drivers", ()):
        for variable in curve.driver.variables:
            yield from variable.targets
    if tree := getattr(owner, "node_tree", None):
        yield from _referrers(tree)


def _repoint(owner: bpy.types.ID, twins: Twins) -> None:
    """Blender's own `user_remap` would change every scene."""
    for index, material in enumerate(getattr(owner, "materials", ())):
        owner.materials[index] = twins.get(material, material)
    for struct in _referrers(owner):
        if getattr(struct, "link", None) == "DATA":
            continue  # a material slot that shows its mesh's material
        for name, about in struct.bl_rna.properties.items():
            is_alias = name == "active_material" or getattr(about, "is_deprecated", False)
            if about.type == "POINTER" and not (about.is_readonly or is_alias):
                used = getattr(struct, name)
                if isinstance(used, bpy.types.ID) and used in twins:
                    _point(struct, name, twins[used])


def _point(struct: Any, name: str, target: bpy.types.ID) -> None:
    if name != "parent":
        setattr(struct, name, target)
        return
    offset = struct.matrix_parent_inverse.copy()  # which a new parent resets
    struct.parent = target
    struct.matrix_parent_inverse = offset


def _swap_members(collection: bpy.types.Collection, twins: Twins) -> None:
    """Each twin goes to the end, and keeps its original's state in light linking."""
    for members, links in (
        (collection.objects, collection.collection_objects),
        (collection.children, collection.collection_children),
    ):
        states = [link.light_linking.link_state for link in links]
        for member, state in zip(list(members), states, strict=True):
            if member not in twins:
                continue
            if twins[member] not in members.values():
                members.link(twins[member])
                links[len(links) - 1].light_linking.link_state = state
            members.unlink(member)


def _layer_collections(parent: bpy.types.LayerCollection) -> Iterator[bpy.types.LayerCollection]:
    for child in parent.children:
        yield child
        yield from _layer_collections(child)


def _swap_in_scene(scene: bpy.types.Scene, twins: Twins) -> None:
    """A shared collection that holds any of the originals gives way to a copy of itself."""
    others = [other.collection for other in bpy.data.scenes if other != scene]
    shared = {each for root in others for each in root.children_recursive}
    twins = dict(twins)
    for each in set(scene.collection.children_recursive) & shared - twins.keys():
        if not twins.keys().isdisjoint((*each.all_objects, *each.children_recursive)):
            twins[each] = each.copy()
    states = {
        (layer, twins.get(each.collection, each.collection)): [
            getattr(each, name) for name in LAYER_STATE
        ]
        for layer in scene.view_layers
        for each in _layer_collections(layer.layer_collection)
    }
    _swap_downwards(scene.collection, twins, shared)
    for layer in scene.view_layers:
        for each in _layer_collections(layer.layer_collection):
            for name, value in zip(LAYER_STATE, states[layer, each.collection], strict=True):
                if getattr(each, name) != value:
                    setattr(each, name, value)


def _swap_downwards(
    collection: bpy.types.Collection, twins: Twins, shared: set[bpy.types.Collection]
) -> None:
    _swap_members(collection, twins)
    for child in set(collection.children) - shared:
        _swap_downwards(child, twins, shared)

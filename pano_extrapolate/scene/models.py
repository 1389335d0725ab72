"""Standing a model from a file in the photo, as that file renders it."""

from pathlib import Path
from typing import Literal

import bpy
from mathutils import Matrix

from ..core.errors import PanoError
from .importers import IMPORTERS
from .placing import PLACED, extent, standing_at
from .probes import standing_place
from .units import units_per_metre
from .viewpoint import Pixel

Size = float | Literal["true"]  # the longest side in metres, or as it was modelled
SIZE_IN_PROBE_RADII = 4


def add_model(
    scene: bpy.types.Scene, path: Path, at: Pixel | None = None, size: Size | None = None
) -> None:
    """By default it stands where the probes would, at a size that suits the frame.

    Its objects are left as they are, keyframes and all, under an empty that moves and scales them.
    """
    foot, radius = standing_place(scene, at)
    holder = bpy.data.objects.new(path.stem, None)
    holder[PLACED] = True
    scene.collection.objects.link(holder)
    try:
        load = _append if path.suffix.lower() == ".blend" else _import
        true_scale = load(scene, path.resolve(), holder)
        base, longest = extent([holder, *holder.children_recursive])
    except (OSError, RuntimeError, PanoError) as error:
        raise PanoError(f"{path}: {str(error).strip().splitlines()[-1]}") from error
    if size == "true":
        scale = true_scale
    else:
        wanted = SIZE_IN_PROBE_RADII * radius if size is None else size * units_per_metre(scene)
        scale = wanted / max(longest, 1e-9)
    at_origin = Matrix.Scale(scale, 4) @ Matrix.Translation(-base)
    holder.matrix_basis = standing_at(scene, foot) @ at_origin
    bpy.context.view_layer.update()


def _import(scene: bpy.types.Scene, path: Path, holder: bpy.types.Object) -> float:
    """Returns the scale at which it has its true size, if its unit is the metre."""
    before = set(bpy.data.objects)
    group, name = IMPORTERS[path.suffix.lower()].split(".")
    getattr(getattr(bpy.ops, group), name)(filepath=str(path))
    objects = set(bpy.data.objects) - before
    _hide_lights(objects)
    _parent(objects, holder)
    return units_per_metre(scene)


def _append(scene: bpy.types.Scene, path: Path, holder: bpy.types.Object) -> float:
    """Returns the scale at which it has its true size."""
    source = _load_scene(path)
    model = bpy.data.collections.new(path.stem)
    for obj in source.collection.objects:
        model.objects.link(obj)
    for child in source.collection.children:
        model.children.link(child)
    objects = set(model.all_objects)
    is_instanced = _is_instanced(model)
    layer = next((each for each in source.view_layers if each.use), source.view_layers[0])
    _leave_out_hidden(model, layer.layer_collection)
    frame = source.frame_current
    true_scale = units_per_metre(scene) / units_per_metre(source)
    bpy.data.scenes.remove(source)

    _hide_lights(objects)
    _show_as_rendered(model)
    scene.frame_set(frame)
    if is_instanced:
        holder.instance_type = "COLLECTION"
        holder.instance_collection = model
    else:
        scene.collection.children.link(model)
        _parent(objects, holder)
    return true_scale


def _load_scene(path: Path) -> bpy.types.Scene:
    """The first of a file's scenes that holds a model. An asset library may have none."""
    with bpy.data.libraries.load(str(path)) as (available, wanted):
        wanted.scenes = available.scenes
        wanted.objects = [] if available.scenes else available.objects
    if not wanted.scenes:
        scene = bpy.data.scenes.new(path.stem)
        for obj in wanted.objects:
            scene.collection.objects.link(obj)
        return scene
    first, *others = sorted(
        wanted.scenes, key=lambda each: all(obj.type in ("LIGHT", "CAMERA") for obj in each.objects)
    )
    bpy.data.batch_remove(others)
    return first


def _leave_out_hidden(model: bpy.types.Collection, root: bpy.types.LayerCollection) -> None:
    """They are unlinked, not hidden: the model may instance them, or be cut by them."""

    def layers(parent: bpy.types.LayerCollection) -> list[bpy.types.LayerCollection]:
        shown = (child for child in parent.children if not child.collection.hide_render)
        return [each for child in shown for each in (child, *layers(child))]

    rendered = {layer.collection for layer in layers(root) if not layer.exclude}
    for parent in (model, *rendered):
        for child in set(parent.children) - rendered:
            parent.children.unlink(child)
    for collection in rendered:  # its parent may be excluded though it is not
        if collection not in model.children_recursive:
            model.children.link(collection)


def _hide_lights(objects: set[bpy.types.Object]) -> None:
    """The light is the photo's. They are not deleted, as other objects may hang from them."""
    for obj in objects:
        if obj.type in ("LIGHT", "CAMERA"):
            obj.hide_render = True


def _show_as_rendered(model: bpy.types.Collection) -> None:
    """It is measured as the viewport shows it."""
    for collection in model.children_recursive:
        collection.hide_viewport = collection.hide_render
    for obj in list(model.all_objects):
        obj.hide_viewport = obj.hide_render
        for modifier in obj.modifiers:
            modifier.show_viewport = modifier.show_render


def _is_instanced(model: bpy.types.Collection) -> bool:
    """If it instances its own collections, a common parent would move those twice."""
    users = bpy.data.user_map(subset=model.children_recursive, value_types={"OBJECT", "NODETREE"})
    return any(users.values())


def _parent(objects: set[bpy.types.Object], holder: bpy.types.Object) -> None:
    for obj in objects:
        if obj.parent is None:
            obj.parent = holder

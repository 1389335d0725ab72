"""The rig and the artist's objects as USD or glTF, written by Blender's own exporters."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from mathutils import Color

from ..core.arrays import Array
from ..core.environment.lights import KEY_LIGHT
from ..core.errors import PanoError
from ..core.io.files import atomic, unused_path, write_exr, write_picture
from ..core.options import EXPORT_FILES
from ..scene.key_light import gain_nodes
from ..scene.owned import Owned
from ..scene.set_mesh import SET_ROLES
from ..scene.shade import CASTER
from ..scene.surroundings import TO_BLENDER_PANORAMA
from ..scene.units import units_per_metre
from ..scene.world import show_panorama
from .portable_set import portable_set

Convert = Callable[[bpy.types.Image], bpy.types.Image]  # an EXR, into a texture for one format


def _rendered(branch: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
    if branch.collection.hide_render:
        return
    if not branch.exclude:
        yield from (obj for obj in branch.collection.objects if not obj.hide_render)
    for child in branch.children:
        yield from _rendered(child)


def _read_pixels(image: bpy.types.Image) -> Array:
    """Of a float image, as the artist has painted it: top row first, in linear Rec. 709."""
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    primaries = [Color(axis).from_scene_linear_to_rec709_linear() for axis in np.eye(3)]
    return np.maximum(pixels[::-1, :, :3] @ np.array(primaries, np.float32), 0)


def _marked_linear(image: bpy.types.Image) -> bpy.types.Image:
    """USD calls a texture linear only if it is data, and Blender imports any other as sRGB."""
    copy = image.copy()
    copy.colorspace_settings.is_data = True
    return copy


def _encoded_srgb(image: bpy.types.Image, folder: Path) -> bpy.types.Image:
    """The glTF exporter would store an EXR's linear values in an sRGB file."""
    path = unused_path(folder / "texture.png")
    write_picture(path, _read_pixels(image))
    return bpy.data.images.load(str(path))


def _texture(image: bpy.types.Image | None, convert: Convert, undo: ExitStack) -> bpy.types.Image:
    if image is None or Path(image.filepath).suffix.lower() != ".exr":
        return image
    converted = convert(image)
    undo.callback(bpy.data.images.remove, converted)
    return converted


def _replace_old_parts(owned: Owned, objects: set[bpy.types.Object], undo: ExitStack) -> None:
    """Copies stand in for the lamp and world of a rig up to release 0.3, which do not export."""
    lamp = owned.get(KEY_LIGHT)
    if lamp is None or not gain_nodes(owned):
        return
    plain = lamp.copy()
    plain.data = lamp.data.copy()
    plain.data.node_tree.nodes.clear()
    plain.data.use_nodes = False
    world = bpy.data.worlds.new("Panorama")
    undo.callback(bpy.data.batch_remove, [plain, plain.data, world])
    if lamp in objects:
        objects.symmetric_difference_update({lamp, plain})
    if owned.scene.world == owned.get("World"):
        show_panorama(world, owned, owned.record["turn"])
        undo.callback(setattr, owned.scene, "world", owned.scene.world)
        owned.scene.world = world


def _new_collection(objects: set[bpy.types.Object], undo: ExitStack) -> bpy.types.Collection:
    collection = bpy.data.collections.new("Scene")
    undo.callback(bpy.data.collections.remove, collection)
    for obj in sorted(objects, key=lambda obj: obj.name):
        collection.objects.link(obj)
    return collection


def _gather(owned: Owned, layer: bpy.types.ViewLayer, convert: Convert, undo: ExitStack) -> str:
    """The name of a temporary collection that holds all that is handed over, in metres."""
    scene = owned.scene
    rendered = set(_rendered(layer.layer_collection))
    objects = {obj for obj in rendered if obj.type != "CAMERA"}
    objects -= {owned.get(role) for role in (*SET_ROLES, CASTER)}
    if owned.get("Set") in rendered:
        subjects = [obj for obj in objects if obj.type != "LIGHT"]
        around, plate = (_texture(owned.get(role), convert, undo) for role in ("Ambient", "Plate"))
        copies = portable_set(owned, _read_pixels(owned.get("Ambient")), around, plate, subjects)
        undo.callback(bpy.data.batch_remove, copies)
        objects.add(copies[0])
    if scene.camera:
        objects.add(scene.camera)
    _replace_old_parts(owned, objects, undo)
    collection = _new_collection(objects, undo)
    metres_per_unit = 1 / units_per_metre(scene)
    if not math.isclose(metres_per_unit, 1):  # both exporters take a unit for a metre
        scaled = bpy.data.objects.new("Metres", None)
        undo.callback(bpy.data.objects.remove, scaled)
        scaled.instance_type = "COLLECTION"
        scaled.instance_collection = collection
        scaled.scale = [metres_per_unit] * 3
        collection = _new_collection({scaled}, undo)
    scene.collection.children.link(collection)
    layer.update()
    return collection.name


def _write_usd(owned: Owned, layer: bpy.types.ViewLayer, folder: Path, undo: ExitStack) -> None:
    (name,) = EXPORT_FILES["usd"]
    collection = _gather(owned, layer, _marked_linear, undo)
    bpy.ops.wm.usd_export(filepath=str(folder / name), collection=collection)


def _write_glb(owned: Owned, layer: bpy.types.ViewLayer, folder: Path, undo: ExitStack) -> None:
    """glTF has no dome light. Viewers load a panorama beside it, centred on +x as Blender's are."""
    name, panorama_name = EXPORT_FILES["glb"]
    bpy.ops.export_scene.gltf(
        filepath=str(folder / name),
        export_format="GLB",
        collection=_gather(owned, layer, partial(_encoded_srgb, folder=folder), undo),
        use_active_scene=True,
        export_cameras=True,
        export_lights=True,
        export_apply=True,
        export_animations=False,
        export_current_frame=True,
        # The default makes lamps 683 times as bright as the panorama and the set.
        export_import_convert_lighting_mode="COMPAT",
    )
    panorama = _read_pixels(owned.get("Ambient"))
    turn = TO_BLENDER_PANORAMA - owned.record["turn"]
    columns = round(turn / math.tau * panorama.shape[1])
    write_exr(folder / panorama_name, np.roll(panorama, columns, 1))


WRITERS: dict[str, Callable[[Owned, bpy.types.ViewLayer, Path, ExitStack], None]] = {
    "usd": _write_usd,
    "glb": _write_glb,
}


def _leave_edit_mode(layer: bpy.types.ViewLayer, undo: ExitStack) -> None:
    """An open edit is not in its mesh yet."""
    active = layer.objects.active
    if active and active.mode != "OBJECT":
        undo.callback(bpy.ops.object.mode_set, mode=active.mode)
        bpy.ops.object.mode_set(mode="OBJECT")


def export_scene(
    scene: bpy.types.Scene, layer: bpy.types.ViewLayer, folder: Path, formats: Sequence[str]
) -> None:
    """Write the `EXPORT_FILES` of each format, from the current scene, and leave it as it was."""
    owned = Owned(scene)
    for kind in formats:
        if not (owned.get("Ambient") and owned.get("Ambient").size[0]):
            raise PanoError("the rig has lost its panorama: press Extrapolate Environment again")
        with ExitStack() as undo:
            scratch = Path(undo.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
            _leave_edit_mode(layer, undo)
            try:
                WRITERS[kind](owned, layer, scratch, undo)
            except RuntimeError as error:
                cause = str(error).strip().splitlines()[-1]
                raise PanoError(f"Blender's {kind} exporter failed: {cause}") from error
            for name in EXPORT_FILES[kind]:
                with atomic(folder / name) as draft:
                    shutil.copyfile(scratch / name, draft)

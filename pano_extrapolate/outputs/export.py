"""The rig and the artist's objects as USD or glTF, written by Blender's own exporters."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np

from ..core.environment.lights import KEY_LIGHT
from ..core.errors import PanoError
from ..core.io.files import atomic, write_exr
from ..core.io.glb import scale_scene
from ..core.options import EXPORT_FILES
from ..scene.fingerprints import curves_of
from ..scene.footage import CLIP
from ..scene.key_light import gain_nodes
from ..scene.owned import PANORAMA, Owned, calibration_of
from ..scene.set_mesh import SET_ROLES
from ..scene.shade import CASTER
from ..scene.surroundings import TO_BLENDER_PANORAMA
from ..scene.units import units_per_metre
from ..scene.world import show_panorama
from .portable_lamps import portable_lamp
from .portable_set import portable_set
from .textures import Textures, linear_textures, read_light, srgb_textures

SCALE_NODE = "Metres"  # round a scene in other units, as both exporters take a unit for a metre


def _rendered(branch: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
    if branch.collection.hide_render:
        return
    if not branch.exclude:
        yield from (obj for obj in branch.collection.objects if not obj.hide_render)
    for child in branch.children:
        yield from _rendered(child)


def _replace_old_world(owned: Owned, undo: ExitStack) -> None:
    """A copy stands in for the world of a rig up to release 0.3, which does not export."""
    is_old = owned.get(KEY_LIGHT) and gain_nodes(owned)
    if is_old and owned.scene.world == owned.get("World"):
        world = bpy.data.worlds.new("Panorama")
        undo.callback(bpy.data.worlds.remove, world)
        show_panorama(world, owned, owned.record["turn"])
        undo.callback(setattr, owned.scene, "world", owned.scene.world)
        owned.scene.world = world


def _straighten_lens(owned: Owned, undo: ExitStack) -> None:
    """Neither format has lens distortion, so the rig's camera is a pinhole for the moment."""
    lens = owned.get("Camera Data")
    solved = calibration_of(owned.scene)
    if lens and lens.type == "PANO" and solved.get("distortion"):
        for name, value in {"type": "PERSP", "shift_y": solved["shift_y"]}.items():
            undo.callback(setattr, lens, name, getattr(lens, name))
            setattr(lens, name, value)


def _new_collection(objects: set[bpy.types.Object], undo: ExitStack) -> bpy.types.Collection:
    collection = bpy.data.collections.new("Scene")
    undo.callback(bpy.data.collections.remove, collection)
    for obj in sorted(objects, key=lambda obj: obj.name):
        collection.objects.link(obj)
    return collection


def _is_moving(owned: Owned) -> bool:
    """Whether the files are to hold the scene's whole range of frames, and not the current one."""
    return bool(owned.get(CLIP) or any(map(curves_of, owned.scene.objects)))


def _frames(owned: Owned) -> range:
    """Those that the files hold, beside the current one."""
    scene = owned.scene
    return range(scene.frame_start, scene.frame_end + 1) if _is_moving(owned) else range(0)


def _gather(
    owned: Owned,
    layer: bpy.types.ViewLayer,
    textures: Textures,
    has_area_lamps: bool,
    undo: ExitStack,
) -> bpy.types.Collection:
    """A temporary collection that holds all that is handed over."""
    scene = owned.scene
    layer.update()  # an object's place in the world lags behind an edit
    rendered = set(_rendered(layer.layer_collection))
    objects = {obj for obj in rendered if obj.type != "CAMERA"}
    objects -= {owned.get(role) for role in (*SET_ROLES, CASTER)}
    if owned.get("Set") in rendered:
        copies = portable_set(owned, textures, rendered, _frames(owned))
        undo.callback(bpy.data.batch_remove, copies)
        objects.add(copies[0])
    if scene.camera:
        objects.add(scene.camera)
    for lamp in [obj for obj in objects if obj.type == "LIGHT"]:
        if stand_in := portable_lamp(owned, lamp, has_area_lamps):
            undo.callback(bpy.data.batch_remove, [stand_in, stand_in.data])
            objects.remove(lamp)
            objects.add(stand_in)
    _replace_old_world(owned, undo)
    _straighten_lens(owned, undo)
    return _new_collection(objects, undo)


def _scaled(
    collection: bpy.types.Collection, factor: float, undo: ExitStack
) -> bpy.types.Collection:
    instance = bpy.data.objects.new(SCALE_NODE, None)
    undo.callback(bpy.data.objects.remove, instance)
    instance.instance_type = "COLLECTION"
    instance.instance_collection = collection
    instance.scale = [factor] * 3
    return _new_collection({instance}, undo)


def _shown(collection: bpy.types.Collection, layer: bpy.types.ViewLayer) -> str:
    """Its name, once it is in the scene."""
    layer.id_data.collection.children.link(collection)
    layer.update()
    return collection.name


def _write_usd(owned: Owned, layer: bpy.types.ViewLayer, folder: Path, undo: ExitStack) -> None:
    (name,) = EXPORT_FILES["usd"]
    collection = _gather(owned, layer, linear_textures(owned, undo), has_area_lamps=True, undo=undo)
    if not math.isclose(units := units_per_metre(owned.scene), 1):
        collection = _scaled(collection, 1 / units, undo)
    bpy.ops.wm.usd_export(
        filepath=str(folder / name),
        collection=_shown(collection, layer),
        export_animation=_is_moving(owned),
    )


def _write_glb(owned: Owned, layer: bpy.types.ViewLayer, folder: Path, undo: ExitStack) -> None:
    """glTF has no dome light. Viewers load a panorama beside it, centred on +x as Blender's are."""
    name, panorama_name = EXPORT_FILES["glb"]
    textures = srgb_textures(owned, folder, undo)
    if _is_moving(owned):  # the exporter stays at the last frame
        undo.callback(owned.scene.frame_set, owned.scene.frame_current)
    bpy.ops.export_scene.gltf(
        filepath=str(folder / name),
        export_format="GLB",
        collection=_shown(_gather(owned, layer, textures, has_area_lamps=False, undo=undo), layer),
        use_active_scene=True,
        export_cameras=True,
        export_lights=True,
        export_apply=True,
        export_animations=_is_moving(owned),
        export_animation_mode="SCENE",  # sampled, so that a Camera Solver constraint counts
        export_anim_scene_split_object=False,
        export_current_frame=True,
        # The default makes lamps 683 times as bright as the panorama and the set.
        export_import_convert_lighting_mode="COMPAT",
    )
    # Blender 5.3 would drop the objects of a scaled instance, as they are in other collections too.
    if not math.isclose(units := units_per_metre(owned.scene), 1):
        scale_scene(folder / name, SCALE_NODE, 1 / units)
    panorama = read_light(owned.get(PANORAMA))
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
        if not (owned.get(PANORAMA) and owned.get(PANORAMA).size[0]):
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

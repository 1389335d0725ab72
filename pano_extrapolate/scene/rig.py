"""The rig: camera, world, key light, environment mesh and compositor. It is updated in place."""

import json
from dataclasses import replace
from functools import partial

import bpy
from mathutils import Matrix, Vector

from ..core.environment.description import Environment
from ..core.errors import PanoError
from ..core.geometry.camera import Camera
from .camera import match_camera
from .colour_spaces import PLAIN_VIEWS, choose
from .compositor import ensure_compositor, remove_compositor
from .key_light import build_key_light
from .owned import Owned, has_rig, plate_id
from .set_mesh import build_set
from .shaders import Projection, build_world
from .surroundings import build_surroundings

SETTINGS = {
    "render.engine": "CYCLES",
    "render.resolution_percentage": 100,
    "render.pixel_aspect_x": 1.0,
    "render.pixel_aspect_y": 1.0,
    "render.film_transparent": True,
    "render.use_compositing": True,
    "render.compositor_device": "CPU",  # the GPU one aborts Blender on a machine without EGL
    "render.dither_intensity": 0.0,
    "cycles.use_denoising": True,
    "cycles.caustics_reflective": False,
    "cycles.caustics_refractive": False,
    "view_settings.look": "None",
    "view_settings.exposure": 0.0,
    "view_settings.gamma": 1.0,
    "view_settings.use_curve_mapping": False,
    "view_settings.use_white_balance": False,
}


def build_rig(
    scene: bpy.types.Scene,
    layer: bpy.types.ViewLayer,
    source: Environment,
    anchor: Matrix,
    fast_outdoor: bool = False,
    frames: dict[int, float] | None = None,
    keep_render_settings: bool = False,
) -> None:
    """`anchor` moves the rig along the ground and turns it about z. `frames` are blends to bake."""
    is_new = not has_rig(scene)
    afresh = is_new or plate_id(scene) != source.plate_id
    if afresh and not source.plate:
        raise PanoError("the rig was changed during the job: press the button again")
    owned, takes_over = Owned(scene), afresh or not keep_render_settings
    try:
        if is_new:
            _switch_off_lights(owned)
        if takes_over:
            _set_up_render(owned, source.camera)
        if source.plate:
            owned.image("Plate", source.folder / source.plate)
        surroundings = build_surroundings(owned, source, frames or {})
    except (PanoError, RuntimeError) as error:
        if is_new:
            remove_rig(scene)
        raise PanoError(str(error).strip()) from error
    plate, world = owned.get("Plate"), owned.part("World", bpy.data.worlds.new)
    build_world(world, surroundings, anchor.to_euler().z)
    for name, ours in (("world", world), ("camera", _build_camera(owned, source, anchor))):
        if takes_over:
            owned.borrow(name, ours)
    build_set(owned, source, Projection(source, plate, surroundings), anchor, fast_outdoor)
    build_key_light(owned, source.key, anchor, surroundings, afresh)
    owned.borrow(f"{layer.path_from_id()}.cycles.use_pass_shadow_catcher", True)
    ensure_compositor(owned, layer.name, plate)
    owned.record["camera"] = json.dumps(source.calibration)
    owned.record["plate_id"] = source.plate_id
    owned.record["foot"] = anchor @ Vector(source.foot)
    owned.record["turn"], owned.record["radius"] = anchor.to_euler().z, source.radius


def remove_rig(scene: bpy.types.Scene) -> None:
    """Put the scene back as the artist had it."""
    owned = Owned(scene)
    remove_compositor(owned)
    hidden = owned.record.get("hidden_in_viewport", {})
    for index, light in owned.record["switched_off"].items():
        if light:
            light.hide_render, light.hide_viewport = False, bool(hidden.get(index))
    owned.release()


def aim_camera(
    scene: bpy.types.Scene, hfov: float, pitch: float, roll: float, height: float
) -> None:
    """Move the camera alone, until the rest of the rig can follow."""
    owned = Owned(scene)
    if (obj := owned.get("Camera")) and (surfaces := owned.get("Set")):
        camera = Camera.from_json(json.loads(owned.record["camera"]))
        aimed = replace(camera, hfov_deg=hfov, pitch_deg=pitch, roll_deg=roll)
        _stand_camera(obj, aimed, height, surfaces.matrix_basis)


def _switch_off_lights(owned: Owned) -> None:
    """Lamps that are not in the photo, such as the default one, would brighten the plate."""
    lit = (obj for obj in owned.scene.objects if obj.type == "LIGHT" and not obj.hide_render)
    lights = {str(index): light for index, light in enumerate(lit)}
    owned.record["switched_off"] = lights
    owned.record["hidden_in_viewport"] = {i: light.hide_viewport for i, light in lights.items()}
    for light in lights.values():
        light.hide_render = light.hide_viewport = True


def _stand_camera(obj: bpy.types.Object, camera: Camera, height: float, anchor: Matrix) -> None:
    match_camera(obj, camera, (0, 0, height))
    obj.matrix_basis = anchor @ obj.matrix_basis


def _build_camera(owned: Owned, source: Environment, anchor: Matrix) -> bpy.types.Object:
    camera = owned.object("Camera", bpy.data.cameras.new)
    _stand_camera(camera, source.camera, source.camera_height, anchor)
    camera.data.background_images.clear()
    background = camera.data.background_images.new()
    background.image, background.alpha = owned.get("Plate"), 1
    camera.data.show_background_images = True
    return camera


def _set_up_render(owned: Owned, camera: Camera) -> None:
    size = {"render.resolution_x": camera.width, "render.resolution_y": camera.height}
    for path, value in (SETTINGS | size).items():
        owned.borrow(path, value)
    choose(partial(owned.borrow, "view_settings.view_transform"), PLAIN_VIEWS)

"""What the rig changes in the artist's scene, and how that is given back."""

from functools import partial

import bpy

from ..core.geometry.camera import Camera
from .colour_spaces import PLAIN_VIEWS, choose
from .copies import is_shared, own_object
from .device import has_gpu
from .owned import Owned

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


def set_up_render(owned: Owned, camera: Camera) -> None:
    size = {"render.resolution_x": camera.width, "render.resolution_y": camera.height}
    for path, value in (SETTINGS | size).items():
        owned.borrow(path, value)
    if has_gpu():
        owned.borrow("cycles.device", "GPU")
    choose(partial(owned.borrow, "view_settings.view_transform"), PLAIN_VIEWS)


def switch_off_lights(owned: Owned) -> None:
    """Lamps that are not in the photo, such as the default one, would brighten the plate."""
    lit = [obj for obj in owned.scene.objects if obj.type == "LIGHT" and not obj.hide_render]
    lights = {str(index): own_object(owned.scene, light) for index, light in enumerate(lit)}
    owned.record["switched_off"] = lights
    owned.record["hidden_in_viewport"] = {i: light.hide_viewport for i, light in lights.items()}
    for light in lights.values():
        light.hide_render = light.hide_viewport = True


def switch_on_lights(owned: Owned) -> None:
    """A lamp that a copy of the scene shows too stays off there."""
    scene = owned.scene
    hidden = owned.section("hidden_in_viewport")
    for index, light in owned.section("switched_off").items():
        if light and (scene in light.users_scene or not is_shared(scene, light)):
            own = own_object(scene, light)
            own.hide_render = False
            own.hide_viewport = bool(hidden.get(index))


def take_over_world(owned: Owned, world: bpy.types.World) -> None:
    """Only the artist's first world is given back. Blender would drop a later one on saving."""
    current = owned.scene.world
    first = owned.record["borrowed"].get("world", {"value": current}).get("value")
    if current not in (None, first, world):
        current.use_fake_user = True
    owned.borrow("world", world)


def take_over_camera(owned: Owned, camera: bpy.types.Object) -> None:
    """A timeline marker that is bound to a camera overrules the scene's."""
    owned.borrow("camera", camera)
    borrowed = owned.section("markers")
    for marker in owned.scene.timeline_markers:
        if marker.camera and marker.camera != camera:
            before = {"name": marker.name, "frame": marker.frame, "camera": marker.camera}
            borrowed[str(len(borrowed))] = before
            marker.camera = camera


def give_back_markers(owned: Owned) -> None:
    """A marker has no identity, and may have been moved or renamed: the likeliest is taken."""
    latest_first = [*owned.section("markers").values()][::-1]
    for marker in owned.scene.timeline_markers:
        if marker.camera and marker.camera == owned.get("Camera"):
            misfits = [
                (each["name"] != marker.name, abs(each["frame"] - marker.frame), index)
                for index, each in enumerate(latest_first)
            ]
            marker.camera = latest_first[min(misfits)[-1]].get("camera") if misfits else None

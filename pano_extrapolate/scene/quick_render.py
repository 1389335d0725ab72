"""The composite in a fraction of F12's time, for a scratch scene, which it leaves changed.

Most of a plate holds no object, and shadows are smooth. So shadows are rendered small, and only the
rectangle round the objects is rendered at the plate's size.
"""

import math
import tempfile
from pathlib import Path

import bpy
import numpy as np

from ..core.camera import Camera
from .camera import set_resolution
from .compositor import build_compositor, over_plate, shadows
from .objects import world_points
from .owned import Owned

SHADOW_PIXELS = 300_000
MARGIN_PIXELS = 8


def _render(scene: bpy.types.Scene, path: Path) -> None:
    bpy.ops.render.render(scene=scene.name)
    bpy.data.images["Render Result"].save_render(str(path), scene=scene)


def _bake_shadows(
    owned: Owned, camera: Camera, subjects: list[bpy.types.Object], path: Path
) -> None:
    scene, scale = owned.scene, min(1, math.sqrt(SHADOW_PIXELS / (camera.width * camera.height)))
    set_resolution(scene, round(camera.width * scale), round(camera.height * scale))
    scene.render.image_settings.file_format = "OPEN_EXR"
    build_compositor(owned, scene.view_layers[0].name, shadows)
    visible = [obj for obj in subjects if obj.visible_camera]
    for obj in visible:  # their shadows must run on behind them, or enlarging would leave a halo
        obj.visible_camera = False
    _render(scene, path)
    for obj in visible:
        obj.visible_camera = True


def _crop_to(scene: bpy.types.Scene, camera: Camera, subjects: list[bpy.types.Object]) -> None:
    rays = world_points(subjects) - scene.camera.location
    x, y = camera.project(rays if len(rays) else camera.axes[1:2])
    render, margin = scene.render, np.array([-MARGIN_PIXELS, MARGIN_PIXELS])
    render.border_min_x, render.border_max_x = (margin + [x.min(), x.max()]) / camera.width
    render.border_max_y, render.border_min_y = 1 - (margin + [y.min(), y.max()]) / camera.height
    render.use_border, render.use_crop_to_border = True, False


def render_composite(scene: bpy.types.Scene, camera: Camera, path: Path) -> None:
    owned, picture = Owned(scene), scene.render.image_settings
    subjects = [obj for obj in scene.objects if not obj.is_shadow_catcher]
    kind, depth, samples = picture.file_format, picture.color_depth, scene.cycles.samples
    with tempfile.TemporaryDirectory() as scratch:
        scene.cycles.samples = math.ceil(samples / 2)
        _bake_shadows(owned, camera, subjects, Path(scratch, "shadows.exr"))
        baked = bpy.data.images.load(str(Path(scratch, "shadows.exr")))
        picture.file_format, picture.color_depth, scene.cycles.samples = kind, depth, samples
        set_resolution(scene, camera.width, camera.height)
        _crop_to(scene, camera, subjects)
        build_compositor(owned, scene.view_layers[0].name, over_plate(owned.get("Plate"), baked))
        _render(scene, path)

"""The composite in a fraction of F12's time and memory. It leaves the scene changed.

Most of a plate holds no object, and shadows are smooth. So shadows are rendered small, and only the
rectangle round the objects is rendered at the plate's size.
"""

import math

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.geometry.camera import Camera
from ..core.imaging.compositing import lay_over
from ..core.plate import Plate
from .camera import match_camera, set_resolution
from .compositor import Recipe, build_compositor, objects_alone, shadows
from .objects import world_points
from .owned import Owned
from .render import render_picture

SHADOW_PIXELS = 300_000
MARGIN_PIXELS = 8
SMALLEST_RENDER = 4


def _render(scene: bpy.types.Scene, camera: Camera, recipe: Recipe) -> Array:
    match_camera(scene.camera, camera, scene.camera.location.to_tuple())
    set_resolution(scene, camera.width, camera.height)
    build_compositor(Owned(scene), scene.view_layers[0].name, recipe)
    return render_picture(scene)


def _bounds(camera: Camera, rays: Array) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the pixels that the rays may touch, within the frame."""
    points, size = np.array(camera.project(rays)), np.array([camera.width, camera.height])
    low = np.clip(points.min(1) - MARGIN_PIXELS, 0, size - SMALLEST_RENDER).astype(int)
    high = np.clip(points.max(1) + MARGIN_PIXELS, low + SMALLEST_RENDER, size).astype(int)
    return int(low[0]), int(low[1]), int(high[0]), int(high[1])


def render_composite(scene: bpy.types.Scene, plate: Plate, camera: Camera) -> Plate:
    subjects = [obj for obj in scene.objects if obj.visible_camera and not obj.is_shadow_catcher]
    rays = world_points(subjects) - scene.camera.location
    left, top, right, bottom = _bounds(camera, rays if len(rays) else camera.axes[1:2])
    objects = _render(scene, camera.cropped(left, top, right, bottom), objects_alone)

    for obj in subjects:  # shadows must run on behind them, or enlarging would leave a halo
        obj.visible_camera = False
    scene.cycles.samples = math.ceil(scene.cycles.samples / 2) if len(rays) else 1
    scale = min(1, math.sqrt(SHADOW_PIXELS / (camera.width * camera.height)))
    size = (max(round(side * scale), SMALLEST_RENDER) for side in plate.size)
    shade = _render(scene, camera.resized(*size), shadows)[..., :3]
    return lay_over(plate, np.ascontiguousarray(shade), objects, (left, top))

"""Blender cameras that match the engine's."""

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.camera import Camera

SENSOR_WIDTH_MM = 36.0
NEAREST_METRES = 0.01
FARTHEST_METRES = 10_000
Point = tuple[float, float, float]


def orientation(camera: Camera) -> Matrix:
    """Blender's cameras look down their own -z."""
    right, forward, up = camera.axes
    return Matrix(np.stack([right, up, -forward], 1).tolist())


def lens_settings(camera: Camera) -> dict[str, str | float]:
    return {
        "type": "PERSP",
        "sensor_fit": "HORIZONTAL",
        "sensor_width": SENSOR_WIDTH_MM,
        "lens": SENSOR_WIDTH_MM * camera.focal / camera.width,
        "shift_x": camera.shift_x,
        "shift_y": camera.shift_y,
    }


def match_lens(lens: bpy.types.Camera, camera: Camera, units_per_metre: float = 1) -> None:
    for name, value in lens_settings(camera).items():
        setattr(lens, name, value)
    lens.clip_start = NEAREST_METRES * units_per_metre
    lens.clip_end = FARTHEST_METRES * units_per_metre


def match_camera(obj: bpy.types.Object, camera: Camera, position: Point) -> None:
    obj.matrix_world = Matrix.LocRotScale(position, orientation(camera), None)
    match_lens(obj.data, camera)


def make_panoramic(obj: bpy.types.Object, position: Point) -> None:
    """Make the camera render the engine's equirectangular layout."""
    match_camera(obj, Camera(2, 1, 90), position)
    obj.data.type = "PANO"
    obj.data.panorama_type = "EQUIRECTANGULAR"


def set_resolution(scene: bpy.types.Scene, width: int, height: int) -> None:
    render = scene.render
    render.resolution_x, render.resolution_y = width, height
    render.resolution_percentage = 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1

"""Blender cameras that match the engine's."""

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.camera import Camera

SENSOR_WIDTH_MM = 36.0
Point = tuple[float, float, float]


def _place(obj: bpy.types.Object, camera: Camera, position: Point) -> None:
    right, forward, up = camera.axes
    rotation = Matrix(np.stack([right, up, -forward], 1).tolist())
    obj.matrix_world = Matrix.Translation(position) @ rotation.to_4x4()
    obj.data.clip_start, obj.data.clip_end = 0.01, 10_000


def match_camera(obj: bpy.types.Object, camera: Camera, position: Point) -> None:
    _place(obj, camera, position)
    lens = obj.data
    lens.type, lens.sensor_fit, lens.sensor_width = "PERSP", "HORIZONTAL", SENSOR_WIDTH_MM
    lens.lens = SENSOR_WIDTH_MM * camera.focal / camera.width
    lens.shift_x, lens.shift_y = camera.shift_x, camera.shift_y


def make_panoramic(obj: bpy.types.Object, position: Point) -> None:
    """Make the camera render the engine's equirectangular layout."""
    _place(obj, Camera(2, 1, 90), position)
    obj.data.type, obj.data.panorama_type = "PANO", "EQUIRECTANGULAR"


def set_resolution(scene: bpy.types.Scene, width: int, height: int) -> None:
    render = scene.render
    render.resolution_x, render.resolution_y, render.resolution_percentage = width, height, 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1

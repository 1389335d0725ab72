"""Blender cameras that match the engine's."""

import math

import bpy
import numpy as np
from mathutils import Matrix
from numpy.polynomial import polynomial

from ..core.arrays import Array
from ..core.geometry import lens as optics
from ..core.geometry.camera import Camera

SENSOR_WIDTH_MM = 36.0
NEAREST_METRES = 0.01
FARTHEST_METRES = 10_000
FISHEYE_POWERS = (1, 2, 3, 4)  # of Cycles' polynomial; its constant stays 0
FITTED_RADII = 64
WIDEST_FITTED = math.radians(115)  # the corners of a 4:3 frame that is 180° wide
Point = tuple[float, float, float]


def orientation(camera: Camera) -> Matrix:
    """Blender's cameras look down their own -z."""
    right, forward, up = camera.axes
    return Matrix(np.stack([right, up, -forward], 1).tolist())


def _fisheye_polynomial(camera: Camera) -> Array:
    """Cycles' coefficients: minus a ray's angle from the axis, by millimetres on the sensor."""
    widest = float(optics.radius_at(np.array(WIDEST_FITTED), camera.distortion))
    # Chebyshev's nodes spread the error evenly.
    shares = (1 - np.cos(np.linspace(0, np.pi, FITTED_RADII))) / 2
    radii = shares * min(camera.reach, widest)
    angles = optics.angle_at(radii, camera.distortion)
    return polynomial.polyfit(radii * _focal_mm(camera), -angles, FISHEYE_POWERS)


def _focal_mm(camera: Camera) -> float:
    return SENSOR_WIDTH_MM * camera.focal / camera.width


def _distortion_settings(camera: Camera) -> dict[str, str | float]:
    """Cycles bends its own rays, so neither the plate nor the render is ever resampled."""
    terms = enumerate(_fisheye_polynomial(camera).tolist())
    return {
        "type": "PANO",
        "panorama_type": "FISHEYE_LENS_POLYNOMIAL",
        "fisheye_fov": math.tau,
        "shift_y": camera.shift_y * camera.width / camera.height,  # this type counts in heights
        **{f"fisheye_polynomial_k{power}": term for power, term in terms},
    }


def lens_settings(camera: Camera) -> dict[str, str | float]:
    pinhole: dict[str, str | float] = {
        "type": "PERSP",
        "sensor_fit": "HORIZONTAL",
        "sensor_width": SENSOR_WIDTH_MM,
        "lens": _focal_mm(camera),
        "shift_x": camera.shift_x,
        "shift_y": camera.shift_y,
    }
    return pinhole | _distortion_settings(camera) if camera.distortion else pinhole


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

"""Choosing where in the picture to stand objects, and at what size."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..depth.geometry import Geometry
from ..options import PROBE_SPACING

ROW_HALF_WIDTH = PROBE_SPACING + 1.1  # in radii: room for three balls side by side
FAVOURITE = (0.5, 0.8)  # in the frame
APPARENT_RADII = (0.085, 0.07, 0.055, 0.04)  # of the root of the frame's area, best first
LARGEST_RADIUS = 0.22  # camera heights


@dataclass(frozen=True)
class Placement:
    foot: tuple[float, float, float]  # where the middle object touches down
    radius: float


def _clear_ground(geometry: Geometry, feet: Array, radii: Array) -> Array:
    """For each candidate row of balls, the share that is in frame and over open ground."""
    across, along = np.meshgrid(np.linspace(-1, 1, 13) * ROW_HALF_WIDTH, [-2, -1, 0, 1, 2])
    offsets = np.stack([across, along, 0 * along], -1).reshape(-1, 3).astype(np.float32)
    floor = feet[:, None] + radii[:, None, None] * offsets - geometry.capture_point
    ground, inset = geometry.camera.warp(geometry.plate_ground, floor)
    tops = floor + radii[:, None, None] * np.array([0, 0, 2.2], np.float32)
    in_frame = (inset > 0) & (geometry.camera.inset(*geometry.camera.project(tops)) > 0)
    return (ground * in_frame).mean(1)


def _without_ground(geometry: Geometry, to_angle: float) -> Placement:
    """On whatever lies below the horizon, such as scrub; or else in mid-air, in front of it all."""
    camera, depths = geometry.camera, np.minimum(geometry.plate_depth, 8 * geometry.camera_height)
    ray = camera.unproject(*np.multiply(FAVOURITE, (camera.width, camera.height))[:, None])[0]
    if ray[2] < -0.05:
        depth = np.percentile(depths[int(FAVOURITE[1] * len(depths))], 20)
    else:
        depth = 0.6 * np.percentile(depths, 20)
    x, y, z = (ray * depth + geometry.capture_point).tolist()
    apparent_radius = min(APPARENT_RADII[1] * to_angle, camera.width / camera.focal / 9)
    return Placement((x, y, z), float(apparent_radius * depth))


def choose_placement(geometry: Geometry) -> Placement:
    """Open ground, low in the middle of the frame."""
    camera, height = geometry.camera, geometry.camera_height
    to_angle = np.sqrt(camera.width * camera.height) / camera.focal
    u, v, size = np.meshgrid(
        np.linspace(0.15, 0.85, 15), np.linspace(0.1, 0.96, 44), APPARENT_RADII
    )
    u, v, size = u.ravel(), v.ravel(), size.ravel()
    rays = camera.unproject(u * camera.width, v * camera.height)
    depths = height / np.maximum(-rays[:, 2], 0.02)
    radii = np.minimum(size * to_angle * depths, LARGEST_RADIUS * height)
    feet = rays * depths[:, None] * [1, 1, 0]
    apparent = np.log(radii / depths / to_angle / APPARENT_RADII[0])
    clear = _clear_ground(geometry, feet, radii) * (rays[:, 2] < -0.02) * (apparent > -1.3)
    best = (4 * clear**3 + 0.6 * apparent - np.hypot(u - FAVOURITE[0], v - FAVOURITE[1])).argmax()
    if clear[best] > 0.5:
        return Placement((float(feet[best, 0]), float(feet[best, 1]), 0.0), float(radii[best]))
    return _without_ground(geometry, to_angle)

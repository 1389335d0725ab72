"""Choosing where in the picture to stand objects, and at what size.

An apparent radius is a ball's radius in the picture, as a share of the root of the frame's area.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..depth.geometry import Geometry
from ..depth.ground import drops
from ..geometry.camera import Camera
from ..options import PROBE_SPACING

# The room that a row of three balls needs, in radii.
ROW_HALF_WIDTH = PROBE_SPACING + 1.1
ROW_HALF_DEPTH = 2
ROW_HEIGHT = 2.2
ROW_SAMPLES = (13, 5)  # points across and along it at which the ground is tested

# The candidates: shares of the frame's width and height, and apparent radii, best first.
COLUMNS = np.linspace(0.15, 0.85, 15)
ROWS = np.linspace(0.1, 0.96, 44)
APPARENT_RADII = (0.085, 0.07, 0.055, 0.04)
FAVOURITE = (0.5, 0.8)
LARGEST_RADIUS = 0.22  # camera heights
SMALLEST_APPARENT_RADIUS = 0.023  # of a distant ball that `LARGEST_RADIUS` has shrunk
LEAST_DIP = 0.02  # the slope of a ray that meets the ground short of the horizon

# A candidate's score, against a cost of 1 for each frame's width or height from `FAVOURITE`.
CLEAR_WEIGHT = 4
CLEAR_POWER = 3  # so that even a small obstacle costs much
SIZE_WEIGHT = 0.6  # on the logarithm of the apparent radius
LEAST_CLEAR = 0.5

# Where there is no open ground.
FARTHEST = 8  # camera heights
NEAR_PERCENTILE = 20  # of the depths: the foreground, without its outliers
LEAST_DIP_TO_STAND = 0.05
MID_AIR = 0.6  # of the way to the foreground
RADII_ACROSS_FRAME = 9  # at least, so that the row fits an upright photo


@dataclass(frozen=True)
class Placement:
    foot: tuple[float, float, float]  # where the middle object touches down
    radius: float


def _frame_size(camera: Camera) -> float:
    """The root of the frame's area, at a depth of 1."""
    return float(np.sqrt(camera.width * camera.height) / camera.focal)


def _clear_ground(geometry: Geometry, feet: Array, radii: Array) -> Array:
    """For each candidate row of balls, the share that is in sight and over open ground."""
    camera = geometry.camera
    across, along = np.meshgrid(
        np.linspace(-ROW_HALF_WIDTH, ROW_HALF_WIDTH, ROW_SAMPLES[0]),
        np.linspace(-ROW_HALF_DEPTH, ROW_HALF_DEPTH, ROW_SAMPLES[1]),
    )
    offsets = np.stack([across, along, np.zeros_like(along)], -1).reshape(-1, 3).astype(np.float32)
    floor = feet[:, None] + radii[:, None, None] * offsets - geometry.capture_point
    tops = floor + radii[:, None, None] * np.array([0, 0, ROW_HEIGHT], np.float32)
    ground, inset = camera.warp(geometry.plate_ground, floor)
    in_frame = (inset > 0) & (camera.inset(*camera.project(tops)) > 0)
    nearness, _ = camera.warp((1 / geometry.plate_depth).astype(np.float32), tops)
    is_in_sight = camera.depth(tops) * nearness < 1
    return (ground * in_frame * is_in_sight).mean(1)


def _without_ground(geometry: Geometry) -> Placement:
    """On whatever lies below the horizon, such as scrub; or else in mid-air, in front of it all."""
    camera = geometry.camera
    depths = np.minimum(geometry.plate_depth, FARTHEST * geometry.camera_height)
    ray = camera.unproject(*np.multiply(FAVOURITE, (camera.width, camera.height))[:, None])[0]
    if -ray[2] > LEAST_DIP_TO_STAND:
        favourite_row = depths[int(FAVOURITE[1] * len(depths))]
        depth = np.percentile(favourite_row, NEAR_PERCENTILE)
    else:
        depth = MID_AIR * np.percentile(depths, NEAR_PERCENTILE)
    x, y, z = (ray * depth + geometry.capture_point).tolist()
    wanted = APPARENT_RADII[1] * _frame_size(camera)
    widest = camera.width / camera.focal / RADII_ACROSS_FRAME
    return Placement((x, y, z), float(min(wanted, widest) * depth))


def choose_placement(geometry: Geometry) -> Placement:
    """Open ground, low in the middle of the frame."""
    camera = geometry.camera
    u, v, wanted = (axis.ravel() for axis in np.meshgrid(COLUMNS, ROWS, APPARENT_RADII))
    rays = camera.unproject(u * camera.width, v * camera.height)
    dips = drops(rays, geometry.slope)
    depths = geometry.camera_height / np.maximum(dips, LEAST_DIP)
    feet = np.nan_to_num(geometry.onto_ground(rays))
    frame_sizes = _frame_size(camera) * depths
    radii = np.minimum(wanted * frame_sizes, LARGEST_RADIUS * geometry.camera_height)
    apparent = radii / frame_sizes

    is_usable = (dips > LEAST_DIP) & (apparent > SMALLEST_APPARENT_RADIUS)
    clear = _clear_ground(geometry, feet, radii) * is_usable
    offset = np.hypot(u - FAVOURITE[0], v - FAVOURITE[1])
    best = (CLEAR_WEIGHT * clear**CLEAR_POWER + SIZE_WEIGHT * np.log(apparent) - offset).argmax()
    if clear[best] > LEAST_CLEAR:
        x, y, z = feet[best].tolist()
        return Placement((x, y, z), float(radii[best]))
    return _without_ground(geometry)

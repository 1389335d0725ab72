"""Unfolding a plate round the sphere by reflections, which neither smear it nor leave seams.

The result is the generator's hint. The horizon stays in place; the plate's top strip repeats up to
the zenith, and its bottom strip down to the nadir.
"""

import math

import numpy as np
from scipy.interpolate import CubicSpline

from .. import sphere
from ..camera import Camera
from ..colour import Array

STRIP_SHARE = 0.3  # of the plate's height
STEEPEST = math.radians(80)
FLOOR = 0.03  # radiance below which the encoding turns linear
OFFSET = 1.5
CLIPPED = 0.95  # an 8-bit plate says only "at least this" where every channel is brighter
WHITE = math.log(CLIPPED + FLOOR) + OFFSET  # the same, encoded


def encode(radiance: Array) -> Array:
    """The generator's working space: log radiance, near zero for a mid-grey."""
    return np.log(radiance + np.float32(FLOOR)) + np.float32(OFFSET)


def decode(encoded: Array) -> Array:
    return np.maximum(np.exp(np.minimum(encoded, 8) - np.float32(OFFSET)) - np.float32(FLOOR), 0)


def key_cue(direction: Array, share: float) -> Array:
    """How the generator is told of the key light, given its share of all light."""
    return np.array([*direction, math.sqrt(share)], np.float32)


def _bounce(x: Array, length: float) -> Array:
    """The triangle wave between 0 and `length`."""
    phase = x * np.float32(0.5 / length)
    return np.abs(phase - np.rint(phase)) * np.float32(2 * length)


def _fold_longitudes(longitudes: Array, half: float, rng: np.random.Generator) -> Array:
    """Sweep to and fro across the plate, turning at random places so that it has no period."""
    travel, turns = 2 * (math.pi - half), [half, -half]
    while np.abs(np.diff(turns)).sum() + 1.3 * half < travel:
        turns[-1:] = [-half * rng.uniform(0.2, 1), half * rng.uniform(0.2, 1), -half]
    distances = np.append(0, np.abs(np.diff(turns)).cumsum())
    knots = half + distances * travel / distances[-1]
    return np.interp(longitudes, knots, turns, period=2 * math.pi).astype(np.float32)


def _nearness(longitudes: Array, half: float, rng: np.random.Generator) -> Array:
    """A smooth zoom about the horizon, 1 across the plate, so that no two reflections match."""
    knots = np.linspace(half, 2 * math.pi - half, 9)
    zooms = np.pad(rng.uniform(-0.45, 0.45, len(knots) - 2), 1)
    curve = CubicSpline(knots, zooms, bc_type="clamped")
    return np.exp(curve(np.clip(longitudes % (2 * math.pi), *knots[[0, -1]]))).astype(np.float32)


def _strip(edge: float, far_edge: float) -> float:
    """The angle to repeat beyond an edge. It stops short of the horizon: no ground in the sky."""
    strip = STRIP_SHARE * (edge - far_edge)
    return max(min(strip, 0.55 * edge) if edge > 0.03 else strip, 0.01)


def unfold(camera: Camera, height: int, seed: int) -> tuple[Array, Array, Array]:
    """For each panorama pixel, the position (x, y) in the plate to show, and the `Camera.inset`."""
    centre_x, centre_y = camera.principal_point
    pitch = math.radians(camera.pitch_deg)
    rises = np.arctan([(centre_y - camera.height) / camera.focal, centre_y / camera.focal])
    low, high = np.clip(pitch + rises, -STEEPEST, STEEPEST).tolist()
    reach = max(min(centre_x, camera.width - centre_x), camera.width / 8) / camera.focal
    half = min(math.atan2(reach, math.cos(pitch)), 1.3)

    rng, longitudes = np.random.default_rng(seed), sphere.longitudes(height)
    folded, nearness = _fold_longitudes(longitudes, half, rng), _nearness(longitudes, half, rng)
    latitudes = np.arctan(np.tan(sphere.latitudes(height))[:, None] / nearness)
    x, y, z = np.moveaxis(sphere.to_direction(folded, latitudes), -1, 0)
    rise, radius = np.arctan2(z, y), np.sqrt(y * y + z * z)
    within = np.clip(rise, low, high)
    above, below = np.maximum(rise - high, 0), np.maximum(low - rise, 0)
    rise = within - _bounce(above, _strip(high, low)) + _bounce(below, _strip(-low, -high))
    column, row = camera.project(np.stack([x, radius * np.cos(rise), radius * np.sin(rise)], -1))

    true_column, true_row = camera.project(sphere.directions(height))
    inset = camera.inset(true_column, true_row)
    return (
        np.where(inset > 0, true_column, _bounce(column, camera.width)),
        np.where(inset > 0, true_row, _bounce(row, camera.height)),
        inset,
    )

"""Unfolding a plate round the sphere by reflections, which neither smear it nor leave seams.

The result is the generator's hint. The horizon stays in place; the plate's top strip repeats up to
the zenith, and its bottom strip down to the nadir.
"""

import math

import numpy as np
from scipy.special import ndtr

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera

STRIP_SHARE = 0.3  # of the plate's height
ZOOMS = 7  # independent ones, round the horizon
LARGEST_ZOOM = 0.45  # log units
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


def _panels(longitudes: Array, half: float, dice: Array) -> tuple[Array, Array]:
    """For each longitude, the level ray (x, y) of the plate to show. A longer ray enlarges it.

    The rays sweep to and fro across the plate, turning at random places so that there is no
    period. Between two turns the map is linear, so straight lines stay straight.
    """
    pairs = max(1, round((math.pi - 2 * half) / (1.3 * half)))
    reaches = (0.3 + 0.7 * np.resize(dice[ZOOMS:], (pairs, 2))) * (-1, 1)
    turns = half * np.array([1, *reaches.flat, -1, 1])
    travel = np.append(0, np.abs(np.diff(turns[:-1])).cumsum())
    knots = np.append(travel / travel[-1] * 2 * (math.pi - half), 2 * math.pi)
    zooms = np.pad(LARGEST_ZOOM * (2 * dice[:ZOOMS] - 1), 1)
    zooms = np.interp(knots, np.linspace(0, knots[-2], len(zooms)), zooms)
    rays = np.exp(zooms) * (np.sin(turns), np.cos(turns))

    angles = (longitudes - half) % (2 * math.pi)
    after = np.searchsorted(knots[:-1], angles, "right")
    start, end = knots[after - 1], knots[after]
    mixed = rays[:, after - 1] * np.sin(end - angles) + rays[:, after] * np.sin(angles - start)
    x, y = (mixed / np.sin(end - start)).astype(np.float32)
    return x, y


def _strip(edge: float, far_edge: float) -> float:
    """The angle to repeat beyond an edge. It stops short of the horizon: no ground in the sky."""
    strip = STRIP_SHARE * (edge - far_edge)
    return max(min(strip, 0.55 * edge) if edge > 0.03 else strip, 0.01)


def unfold(camera: Camera, height: int, latent: Array) -> tuple[Array, Array, Array]:
    """For each panorama pixel, the position (x, y) in the plate to show, and the `Camera.inset`.

    The folds move smoothly with `latent`, which is standard normal.
    """
    centre_x, centre_y = camera.principal_point
    pitch = math.radians(camera.pitch_deg)
    rises = np.arctan([(centre_y - camera.height) / camera.focal, centre_y / camera.focal])
    low, high = np.clip(pitch + rises, -STEEPEST, STEEPEST).tolist()
    reach = max(min(centre_x, camera.width - centre_x), camera.width / 8) / camera.focal
    half = min(math.atan2(reach, math.cos(pitch)), 1.3)

    x, y = _panels(sphere.longitudes(height), half, ndtr(latent))
    z = np.tan(sphere.latitudes(height))[:, None]
    rise, radius = np.arctan2(z, y), np.sqrt(y * y + z * z)
    above, below = np.maximum(rise - high, 0), np.maximum(low - rise, 0)
    rise = np.clip(rise, low, high) - _bounce(above, _strip(high, low))
    rise += _bounce(below, _strip(-low, -high))
    ahead = np.where(above > 0, y, radius * np.cos(rise))  # walls stay upright; ground is unrolled
    column, row = camera.project(np.stack(np.broadcast_arrays(x, ahead, ahead * np.tan(rise)), -1))

    true_column, true_row = camera.project(sphere.directions(height))
    inset = camera.inset(true_column, true_row)
    return (
        np.where(inset > 0, true_column, _bounce(column, camera.width)),
        np.where(inset > 0, true_row, _bounce(row, camera.height)),
        inset,
    )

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
STRIP_REACH = 0.55  # the most of the way from an edge to the horizon that its strip covers
AT_HORIZON = 0.03  # radians; an edge any lower has no sky of its own to keep to
THINNEST_STRIP = 0.01  # radians
STEEPEST = math.radians(80)
WIDEST_HALF = 1.3  # radians from the plate's middle to its side
NARROWEST_REACH = 1 / 8  # of the plate's width, however far its principal point is off centre
SHORTEST_SWEEP = 0.3  # a ray turns back at least this far from the middle, as a share of `half`
MEAN_SWEEP = 1 + SHORTEST_SWEEP  # from one turn to the next, likewise
ZOOMS = 7  # independent ones, round the horizon
LARGEST_ZOOM = 0.45  # log units
FLOOR = 0.03  # radiance below which the encoding turns linear
OFFSET = 1.5  # puts a mid-grey near zero
BRIGHTEST = 8  # encoded; about 660 times white
CLIPPED = 0.95  # an 8-bit plate says only "at least this" where every channel is brighter
WHITE = math.log(CLIPPED + FLOOR) + OFFSET  # the same, encoded


def encode(radiance: Array) -> Array:
    """The generator's working space: log radiance, near zero for a mid-grey."""
    return np.log(radiance + np.float32(FLOOR)) + np.float32(OFFSET)


def decode(encoded: Array) -> Array:
    lifted = np.exp(np.minimum(encoded, BRIGHTEST) - np.float32(OFFSET))
    return np.maximum(lifted - np.float32(FLOOR), 0)


def key_cue(direction: Array, share: float) -> Array:
    """How the generator is told of the key light, given its share of all light."""
    return np.array([*direction, math.sqrt(share)], np.float32)


def bounce(x: Array, length: float) -> Array:
    """The triangle wave between 0 and `length`."""
    phase = x * np.float32(0.5 / length)
    return np.abs(phase - np.rint(phase)) * np.float32(2 * length)


def _panels(longitudes: Array, half: float, dice: Array) -> tuple[Array, Array]:
    r"""For each longitude, the level ray (x, y) of the plate to show. A longer ray enlarges it.

    The plate spans `half` radians to each side. Going round the horizon from its right edge, the
    rays sweep to and fro across it, turning at random places so that there is no period:

        heading in the plate
        +half  o                             o    o is a knot: `turns` up, `knots` across
                \       o                   /
                 \     / \     o           /      Each slope is one flat panel. Those
            0     \   /   \   / \         /       that fall show the plate mirrored.
                   \ /     \ /   \       /
                    o       o     \     /
                                   \   /
                                    \ /
        -half                        o
               |----- invented ------|-plate-|    longitude, one whole turn

    Across a panel the ray is a linear mix of its two knots' rays, so straight lines stay straight.
    `dice` is uniform in 0..1: the first `ZOOMS` set the knots' zooms, and the rest their turns.
    """
    pairs = max(1, round((math.pi - 2 * half) / (MEAN_SWEEP * half)))
    sweeps = SHORTEST_SWEEP + (1 - SHORTEST_SWEEP) * np.resize(dice[ZOOMS:], (pairs, 2))
    turns = half * np.array([1, *(sweeps * (-1, 1)).flat, -1, 1])
    travel = np.append(0, np.abs(np.diff(turns[:-1])).cumsum())
    knots = np.append(travel / travel[-1] * 2 * (math.pi - half), 2 * math.pi)
    zooms = np.pad(LARGEST_ZOOM * (2 * dice[:ZOOMS] - 1), 1)  # none at the plate's own edges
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
    if edge > AT_HORIZON:
        strip = min(strip, STRIP_REACH * edge)
    return max(strip, THINNEST_STRIP)


def unfold(camera: Camera, height: int, latent: Array) -> tuple[Array, Array, Array]:
    """For each panorama pixel, the position (x, y) in the plate to show, and the `Camera.inset`.

    The folds move smoothly with `latent`, which is standard normal.
    """
    centre_x, centre_y = camera.principal_point
    pitch = math.radians(camera.pitch_deg)
    rises = np.arctan([(centre_y - camera.height) / camera.focal, centre_y / camera.focal])
    low, high = np.clip(pitch + rises, -STEEPEST, STEEPEST).tolist()
    reach = max(min(centre_x, camera.width - centre_x), NARROWEST_REACH * camera.width)
    half = min(math.atan2(reach / camera.focal, math.cos(pitch)), WIDEST_HALF)

    x, y = _panels(sphere.longitudes(height), half, ndtr(latent))
    z = np.tan(sphere.latitudes(height))[:, None]
    rise, radius = np.arctan2(z, y), np.sqrt(y * y + z * z)
    above, below = np.maximum(rise - high, 0), np.maximum(low - rise, 0)
    rise = np.clip(rise, low, high) - bounce(above, _strip(high, low))
    rise += bounce(below, _strip(-low, -high))
    ahead = np.where(above > 0, y, radius * np.cos(rise))  # walls stay upright; ground is unrolled
    column, row = camera.project(np.stack(np.broadcast_arrays(x, ahead, ahead * np.tan(rise)), -1))

    true_column, true_row = camera.project(sphere.directions(height))
    inset = camera.inset(true_column, true_row)
    return (
        np.where(inset > 0, true_column, bounce(column, camera.width)),
        np.where(inset > 0, true_row, bounce(row, camera.height)),
        inset,
    )

"""Giving poles, trunks and people the depth of their feet, all the way up.

A network draws a thin thing towards its background, most where that is far. At its foot the
background is the ground that it stands on, so there the depth is right. Nearness is measured
level here, so that it is even up an upright thing. It is 0 in the sky.
"""

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera

THIN = 1 / 20  # of the picture's longer side
NEIGHBOURS = np.ones((1, 3), np.uint8)

# Anything thin that the network sees, however faintly.
LEAST_RELIEF = 0.08  # the share of its nearness by which it stands out
MOST_GAIN = 3  # on that relief
BREAK = 0.4  # a step in sRGB up it, which may be where another thing begins
LEAN = 0.002  # the nearness that it may lose with each row

# Poles, which the network may lose altogether. Lengths are in pixels of the map.
STEEPEST = np.radians(70)  # nearer the zenith or the nadir, no upright is long in the picture
POLE_RELIEF = 0.05
FAINT_RELIEF = 0.03
SHORTEST_POLE = 10  # that the network has seen
SAME_COLOUR = 0.05  # sRGB
COLOUR_DRIFT = 0.15  # how quickly a pole's colour follows its pixels'
SIDE = 7  # how far to each side its background is looked for
LONGEST_GAP = 6  # over which it may look like that background


def _behind(nearness: Array, longer_side: int) -> Array:
    """The map without its thin things."""
    window = np.ones((1, round(THIN * longer_side) | 1), np.uint8)
    return cv2.morphologyEx(nearness, cv2.MORPH_OPEN, window)


def _with_relief_restored(nearness: Array, srgb: Array) -> Array:
    behind = _behind(nearness, max(nearness.shape))
    relief = nearness - behind
    is_thin = relief > LEAST_RELIEF * nearness
    nearest = np.where(is_thin, behind + MOST_GAIN * relief, nearness)
    steps = np.square(np.diff(cv2.blur(srgb, (3, 3)), axis=0)).sum(2)
    carried_share = np.exp(-LEAN - steps / BREAK**2)
    result = nearness.copy()
    for row in reversed(np.flatnonzero(is_thin[:-1].any(1))):
        below = cv2.dilate((result[row + 1] * is_thin[row + 1])[None], NEIGHBOURS)[0]
        result[row] = np.clip(below * carried_share[row], result[row], nearest[row])
    return result


def _difference(first: Array, second: Array) -> Array:
    """Of colours, whose channels come first."""
    return np.abs(first - second).max(0)


def _climb(nearness: Array, srgb: Array, longer_side: int) -> Array:
    """The nearness of poles, in maps whose columns are upright; 0 elsewhere.

    A pole goes on for as long as its colour holds, and differs from that on both its sides.
    """
    relief = (nearness - _behind(nearness, longer_side)) / (nearness + 1e-9)
    colours = np.stack(cv2.split(cv2.blur(srgb, (1, 3))))
    left, right = (_difference(colours, np.roll(colours, side, 2)) for side in (SIDE, -SIDE))
    stands_out = (np.minimum(left, right) > SAME_COLOUR) | (relief > FAINT_RELIEF)
    is_seen = relief > POLE_RELIEF
    poles = np.zeros_like(nearness)
    colour = colours[:, -1]
    carried, length, gap = np.zeros((3, nearness.shape[1]), np.float32)
    for row in reversed(range(len(nearness))):
        here = colours[:, row]
        gap = (gap + 1) * ~stands_out[row]
        goes_on = (_difference(here, colour) < SAME_COLOUR) & (gap <= LONGEST_GAP)
        length = (length + is_seen[row]) * goes_on
        carried = np.maximum(carried * goes_on * (1 - LEAN / 2), nearness[row] * is_seen[row])
        colour = here + (colour - here) * goes_on * np.float32(1 - COLOUR_DRIFT)
        poles[row] = carried * (length >= SHORTEST_POLE)
    return poles


def _poles(nearness: Array, srgb: Array, camera: Camera) -> Array:
    """They lean in a tilted camera's picture, so they are followed in longitude and latitude."""
    longitude, latitude = sphere.to_angles(camera.rays(nearness.shape))
    if np.abs(latitude).max() > STEEPEST:
        return np.zeros_like(nearness)
    step = max(np.ptp(longitude), np.ptp(latitude)) / max(nearness.shape)
    across = np.arange(longitude.min(), longitude.max() + step, step, np.float32)
    down = np.arange(latitude.max(), latitude.min() - step, -step, np.float32)
    x, y = camera.project(sphere.to_direction(across, down[:, None]))
    rows, columns = nearness.shape
    cells = x * (columns / camera.width) - 0.5, y * (rows / camera.height) - 0.5
    upright = cv2.remap(nearness, *cells, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    poles = _climb(upright, camera.look_up(srgb, x, y), max(nearness.shape))
    back = (longitude - across[0]) / step, (down[0] - latitude) / step
    return cv2.remap(poles, *back, cv2.INTER_NEAREST)


def stood_upright(inverse_depth: Array, srgb: Array, camera: Camera) -> Array:
    """Inverse depth, which is 0 in the sky, with thin things brought nearer."""
    rays = camera.rays(inverse_depth.shape)
    run = np.hypot(rays[..., 0], rays[..., 1]) + 1e-3
    nearness = _with_relief_restored(inverse_depth / run, srgb)
    return np.maximum(nearness, _poles(nearness, srgb, camera)) * run

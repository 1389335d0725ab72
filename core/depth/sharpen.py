"""Enlarging a network's coarse maps, so that depth jumps where the picture has an edge.

Averaging would put the rim of each thing halfway to its background, where an object that passes
between the two would cut it off. So near an edge each pixel takes the maps of one coarse cell.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from .view import DepthView

LEAST_BEND = 0.015  # of a cell's nearness, from its neighbours' mean, for it to lie at an edge
RADIUS = 2  # cells round a pixel that have a vote
DISTANCE_SIGMA = 1.3  # cells
COLOUR_SIGMA = 0.1  # sRGB
LEAST_LIKENESS = 0.005  # so that distance decides for a pixel that is like no cell
NEIGHBOURS = np.ones((3, 3), np.uint8)

THIN = 1 / 20  # of the picture's longer side: a pole, a trunk or a person
LEAST_RELIEF = 0.08  # the share of its nearness by which a thin thing stands out
MOST_GAIN = 3  # on that relief
BREAK = 0.4  # a step in sRGB up a thin thing, which may be where another begins
LEAN = 0.002  # the nearness that it may lose with each row


def _at_edges(nearness: Array, size: tuple[int, int]) -> Mask:
    """A plane's nearness is linear across the picture, however steep, so it has no edge."""
    mean = cv2.blur(nearness, (3, 3))
    is_bent = np.abs(nearness - mean) > LEAST_BEND * mean
    grown = cv2.dilate(is_bent.astype(np.uint8), NEIGHBOURS)
    return cv2.resize(grown, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0


def _median_cells(nearness: Array, srgb: Array, chosen: Mask) -> NDArray[np.intp]:
    """For each chosen pixel, the cell of median nearness among those nearby that look like it."""
    rows, columns = nearness.shape
    y, x = np.nonzero(chosen)
    down = ((y + 0.5) * rows / chosen.shape[0]).astype(np.float32)
    across = ((x + 0.5) * columns / chosen.shape[1]).astype(np.float32)
    # Each cell's window is put in order once, for all the pixels in it.
    centres, window_of = np.unique(down.astype(int) * columns + across.astype(int), False, True)
    offset_y, offset_x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].reshape(2, -1)
    windows = np.clip(centres[:, None] // columns + offset_y, 0, rows - 1) * columns
    windows += np.clip(centres[:, None] % columns + offset_x, 0, columns - 1)
    cells = np.take_along_axis(windows, nearness.take(windows).argsort(1), 1)[window_of]

    colours = cv2.resize(srgb, (columns, rows), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    unlike = colours.take(cells, 0) - srgb[chosen][:, None]
    likeness = np.exp(np.einsum("ijk,ijk->ij", unlike, unlike) / (-2 * COLOUR_SIGMA**2))
    cell_y, cell_x = np.indices(nearness.shape, np.float32) + 0.5
    squares = (cell_y.take(cells) - down[:, None]) ** 2 + (
        cell_x.take(cells) - across[:, None]
    ) ** 2
    votes = ((likeness + LEAST_LIKENESS) * np.exp(squares / (-2 * DISTANCE_SIGMA**2))).cumsum(1)
    return cells[np.arange(len(cells)), (votes < votes[:, -1:] / 2).sum(1)]


def _with_thin_things_upright(nearness: Array, srgb: Array) -> Array:
    """A network draws a thin thing towards its background, most where that is far.

    At its foot the background is the ground that it stands on, so there the depth is right. That
    is carried up it, row by row. `nearness` is measured level, so it is even up an upright thing.
    """
    window = np.ones((1, round(THIN * max(nearness.shape)) | 1), np.uint8)
    behind = cv2.morphologyEx(nearness, cv2.MORPH_OPEN, window)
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


def sharpen(view: DepthView, srgb: Array) -> DepthView:
    """The maps at the size of a picture of the view."""
    size = srgb.shape[1], srgb.shape[0]
    coarse = np.dstack([np.exp(-view.log_depth), view.sky, view.level])
    nearness = coarse[..., 0] * (view.sky < 0.5)
    maps = cv2.resize(coarse, size)
    at_edges = _at_edges(nearness, size)
    maps[at_edges] = coarse.reshape(-1, 3)[_median_cells(nearness, srgb, at_edges)]
    nearness, sky, level = cv2.split(cv2.medianBlur(maps, 3))

    rays = view.camera.rays(sky.shape)
    run = np.hypot(rays[..., 0], rays[..., 1]) + 1e-3
    lifted = _with_thin_things_upright(nearness * (sky < 0.5) / run, srgb) * run
    return DepthView(view.camera, -np.log(np.maximum(nearness, lifted)), sky, level)

"""Enlarging a network's coarse maps, so that depth jumps where the picture has an edge.

Averaging would put the rim of each thing halfway to its background, where an object that passes
between the two would cut it off. So near an edge each pixel takes the maps of one coarse cell.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from .uprights import stood_upright
from .view import DepthView

LEAST_BEND = 0.015  # of a cell's nearness, from its neighbours' mean, for it to lie at an edge
RADIUS = 2  # cells round a pixel that have a vote
DISTANCE_SIGMA = 1.3  # cells
COLOUR_SIGMA = 0.1  # sRGB
LEAST_LIKENESS = 0.005  # so that distance decides for a pixel that is like no cell
NEIGHBOURS = np.ones((3, 3), np.uint8)
BROUGHT_FORWARD = 1.2  # times nearer; a pixel that is so much was no ground, nor sky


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


def sharpen(view: DepthView, srgb: Array) -> DepthView:
    """The maps at the size of a picture of the view."""
    size = srgb.shape[1], srgb.shape[0]
    coarse = np.dstack([np.exp(-view.log_depth), view.sky, view.level])
    nearness = coarse[..., 0] * (view.sky < 0.5)
    maps = cv2.resize(coarse, size)
    at_edges = _at_edges(nearness, size)
    maps[at_edges] = coarse.reshape(-1, 3)[_median_cells(nearness, srgb, at_edges)]
    nearness, sky, level = cv2.split(cv2.medianBlur(maps, 3))

    solid = nearness * (sky < 0.5)
    lifted = stood_upright(solid, srgb, view.camera)
    is_kept = lifted <= BROUGHT_FORWARD * solid
    nearness = np.where(lifted > 0, lifted, nearness)
    return DepthView(view.camera, -np.log(nearness), sky * is_kept, level * is_kept)

"""Correcting a network's depth by the points that parallax has placed."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from ..arrays import Array
from ..depth.ground import fit_ground
from ..depth.view import DepthView

# A correction spreads over the picture, but only to surfaces at about the same depth.
CELLS = 24  # across the picture's longer side
DEPTH_STEP = 0.12  # log units
SPREAD = (1.5, 1.5, 1.0)  # cells
PRIOR_WEIGHT = 0.003  # a tenth of one point's, where it is
FEWEST_POINTS = 8
WILDEST = 0.9  # log units from the median correction: past that, a point is on another surface
NEAREST = 0.05  # camera heights


def corrected_depth(view: DepthView, points: Array) -> DepthView:
    """In camera heights, as `points` (N, 3) are. The ground is level, or objects would slide."""
    log_depth, ground = fit_ground(view.log_depth, view.level, view.camera.rays(view.sky.shape))
    grounded = replace(view, log_depth=log_depth, level=ground)
    return replace(view, log_depth=log_depth + (1 - ground) * _correction(grounded, points))


def _correction(grounded: DepthView, points: Array) -> Array:
    camera = grounded.camera
    points = points[camera.inset(*camera.project(points)) > 0]
    x, y = camera.project(points)
    rows, columns = grounded.sky.shape
    at = (y * rows / camera.height).astype(int), (x * columns / camera.width).astype(int)
    is_upright = (grounded.level[at] < 0.5) & (grounded.sky[at] < 0.5)
    if is_upright.sum() < FEWEST_POINTS:
        return np.zeros_like(grounded.log_depth)
    misses = np.log(np.maximum(camera.depth(points), NEAREST)) - grounded.log_depth[at]
    typical = np.median(misses[is_upright])
    is_used = is_upright & (np.abs(misses - typical) < WILDEST)

    row, column = np.indices((rows, columns), np.float32) * (CELLS / max(rows, columns))
    layer = (grounded.log_depth - grounded.log_depth.min()) / DEPTH_STEP
    places = np.stack([row, column, layer])
    cells = tuple(np.rint(places[:, *at][:, is_used]).astype(int))
    totals, weights = np.zeros((2, *(places.max((1, 2)).astype(int) + 2)))
    np.add.at(totals, cells, misses[is_used] - typical)
    np.add.at(weights, cells, 1)
    local = gaussian_filter(totals, SPREAD) / (gaussian_filter(weights, SPREAD) + PRIOR_WEIGHT)
    return (typical + map_coordinates(local, places, order=1)).astype(np.float32)

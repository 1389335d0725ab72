"""Telling a 360° picture from a photo. No camera that we can solve sees the whole sphere."""

import numpy as np

from ..arrays import Array
from ..plate import Plate

HEIGHT = 128
ASPECT_SLACK = 0.02
MOST_SEAM_OVER_OPPOSITE = 0.6  # a plain picture's columns all match, so its sides say nothing
MOST_SEAM_OVER_NEIGHBOURS = 2.5
MOST_POLE_DETAIL = 0.5  # of that near the horizon


def _difference(first: Array, second: Array) -> float:
    return float(np.abs(first - second).mean())


def is_whole_sphere(plate: Plate) -> bool:
    """It is 2:1, its sides join as neighbouring columns do, and its end rows are smeared poles."""
    width, height = plate.size
    if abs(width - 2 * height) > ASPECT_SLACK * width:
        return False
    srgb = plate.srgb((2 * HEIGHT, HEIGHT))
    seam = _difference(srgb[:, 0], srgb[:, -1])
    neighbours = _difference(srgb[:, [0, -1]], srgb[:, [1, -2]])
    opposite = _difference(srgb, np.roll(srgb, HEIGHT, 1))
    detail = np.abs(np.diff(srgb, axis=1)).mean((1, 2))  # of each row
    near_horizon = detail[HEIGHT // 4 : -HEIGHT // 4].mean()
    return bool(
        seam < MOST_SEAM_OVER_OPPOSITE * opposite
        and seam <= MOST_SEAM_OVER_NEIGHBOURS * neighbours
        and detail[[0, -1]].max() < MOST_POLE_DETAIL * near_horizon
    )

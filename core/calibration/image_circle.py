"""Telling a circular fisheye by its black surround. Nearly all of them see 180° across."""

import math

import numpy as np

from ..geometry.camera import field_of_view
from ..geometry.lens import EQUIDISTANT
from ..plate import Plate

SIDE = 192
BLACK_BELOW = 0.06  # sRGB
RIM_QUANTILE = 0.998  # of the lit pixels' radii, which leaves room for a logo or a flare
RIM_BAND = (0.93, 0.98)  # of the radius
LEAST_LIT_RIM = 0.7  # a subject on a black ground does not end in a circle
SMALLEST_RADIUS = 0.43  # of the shorter side
LEAST_SURROUND = 0.05  # of the frame


def circular_fisheye(plate: Plate) -> dict[str, float] | None:
    """Its lens, as fields of `Camera`; None if the picture is not a centred disc on black."""
    width, height = size = plate.size_within(SIDE)
    is_lit = plate.srgb(size).max(2) > BLACK_BELOW
    if not is_lit.any():
        return None
    y, x = np.mgrid[:height, :width] + 0.5
    radii = np.hypot(x - width / 2, y - height / 2)
    rim = float(np.quantile(radii[is_lit], RIM_QUANTILE))
    if rim < SMALLEST_RADIUS * min(size) or (radii > rim).mean() < LEAST_SURROUND:
        return None
    band = is_lit[(radii > RIM_BAND[0] * rim) & (radii < RIM_BAND[1] * rim)]
    if band.sum() <= LEAST_LIT_RIM * band.size:
        return None
    hfov_deg = field_of_view(width, focal=rim / (math.pi / 2))
    return {"hfov_deg": hfov_deg, "distortion": EQUIDISTANT, "shift_x": 0.0, "shift_y": 0.0}

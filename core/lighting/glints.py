"""Drawing a room's estimated lamps into its panorama, so that they look like part of the room."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..imaging.colour import smoothstep
from .key import KeyLight, add_key

BLOWN_OUT = (0.8, 1.0)  # of white, between which a pixel comes to count as a window or a fitting
REACH_DEG = 16  # the deviation of the bell round a lamp, within which those take its light
FITTING_RADIUS_DEG = 2.5  # of the disc that is drawn for a lamp with none of them near
FITTING_AREA = math.pi * math.radians(FITTING_RADIUS_DEG) ** 2


def add_lamps(dome: Array, lamps: Sequence[KeyLight], white: float) -> Array:
    """Each lamp's power goes to the blown-out pixels near it, which look the same for it."""
    if not lamps:
        return dome
    height = len(dome)
    rows, columns = np.nonzero(dome[..., 1] > BLOWN_OUT[0] * white)
    blown = smoothstep(*BLOWN_OUT, dome[rows, columns].min(1) / white)
    rays = sphere.pixel_directions(height, rows, columns)
    areas = sphere.solid_angles(height)[rows, 0]
    lit = dome.copy()
    for lamp in lamps:
        weights = blown * np.exp((rays @ lamp.direction - 1) / math.radians(REACH_DEG) ** 2)
        area = float(weights @ areas)
        taken = float(smoothstep(0, FITTING_AREA, np.array(area)))
        lit[rows, columns] += weights[:, None] * (taken / (area + 1e-12) * lamp.irradiance)
        if taken < 1:
            rest = (1 - taken) * lamp.irradiance
            lit = add_key(lit, replace(lamp, radius_deg=FITTING_RADIUS_DEG, irradiance=rest))
    return lit

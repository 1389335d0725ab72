"""A whole place, sketched from the plate's own materials. It holds none of the plate's subjects."""

import numpy as np

from ..arrays import Array
from ..lighting.key import KeyLight
from .exterior import draw_exterior
from .interior import draw_interior
from .surfaces import Surfaces
from .tiles import spread

PLAIN_GROUND = np.array([0.16, 0.14, 0.12], np.float32)  # for a plate that shows none


def carpet(surfaces: Surfaces, height: int, rng: np.random.Generator) -> Array:
    """A panorama of the plate's ground alone."""
    colour = PLAIN_GROUND if surfaces.ground_colour is None else surfaces.ground_colour
    panorama = np.full((height, 2 * height, 3), colour, np.float32)
    offset = rng.random(2)
    if surfaces.ground_tile:
        panorama[height // 2 :] *= spread(surfaces.ground_tile, height, offset)[::-1]
    return panorama


def sketch(
    surfaces: Surfaces, sources: tuple[KeyLight, ...], rng: np.random.Generator, height: int
) -> Array:
    """Linear, with white at 1. Its layout is the same at every height."""
    panorama = carpet(surfaces, height, rng)
    if surfaces.is_indoors:
        draw_interior(surfaces, panorama, sources, rng)
    else:
        draw_exterior(surfaces, panorama, rng)
    return np.maximum(panorama, 0, out=panorama)

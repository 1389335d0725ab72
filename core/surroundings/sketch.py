"""A whole place, sketched from the plate's own materials. It holds none of the plate's subjects."""

import numpy as np

from ..arrays import Array
from ..gan.extrapolate import Conditioning
from ..geometry import sphere
from ..imaging.colour import luminance, smoothstep
from .exterior import draw_exterior
from .interior import draw_interior
from .pieces import backdrop_pieces
from .surfaces import DARKEST, Surfaces
from .tiles import spread

LEAST_SKY = 0.08  # of the plate; with less, it does not show where its trees end
RELIEF_DEG = 2
OUTSTANDING = 3  # times the usual variance
UNDERFOOT_DEG = -30
RELIEF_FADE_DEG = (-3, -12)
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
    surfaces: Surfaces, conditioning: Conditioning, rng: np.random.Generator, height: int
) -> Array:
    """Linear, with white at 1. Its layout is the same at every height."""
    panorama = carpet(surfaces, height, rng)
    if surfaces.is_indoors:
        draw_interior(surfaces, panorama, conditioning.light.sources, conditioning.latent, rng)
    else:
        draw_exterior(surfaces, panorama, rng)
    return np.maximum(panorama, 0, out=panorama)


def can_stand_alone(surfaces: Surfaces) -> bool:
    """Whether the plate shows enough for the sketch to be shown, and not only be a hint."""
    pieces = backdrop_pieces(surfaces)
    if not pieces:
        return surfaces.is_indoors  # round a tabletop, the generator would paint open country
    has_walls = any(piece.is_wall for piece in pieces)
    return surfaces.is_sharp and (has_walls or surfaces.sky.mean() > LEAST_SKY)


def ground_relief(painted: Array) -> Array:
    """As a gain: the tufts, stones and cracks of a generated ground, without its broad ruts.

    A plate sees its ground from the side, and so cannot show how that looks underfoot.
    """
    logs = np.log(luminance(painted) + DARKEST)
    relief = logs - sphere.blur(logs, RELIEF_DEG)
    degrees = np.degrees(sphere.latitudes(len(logs)))
    # What stands out from the ground underfoot is a half-painted thing, and is left out.
    energy = sphere.blur(np.square(relief), RELIEF_DEG) + 1e-6
    relief *= np.minimum(OUTSTANDING * np.median(energy[degrees < UNDERFOOT_DEG]) / energy, 1)
    is_near = smoothstep(*RELIEF_FADE_DEG, degrees)[:, None]
    return np.dstack([np.exp(relief * is_near)] * 3)

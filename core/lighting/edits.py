"""The artist's corrections to the key light, applied to the panorama."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..options import Options
from .panorama import Panorama


def with_sun_options(panorama: Panorama, options: Options, direction: Array | None) -> Panorama:
    """Each option that is given replaces that part of the key light, and leaves the rest."""
    given = (direction, options.sun_strength, options.sun_colour, options.sun_softness)
    if all(value is None for value in given):
        return panorama
    key = panorama.key
    if direction is not None:
        key = replace(key, direction=direction)
    if options.sun_softness is not None:
        key = replace(key, radius_deg=options.sun_softness / 2)
    strength = float(key.irradiance.max())
    colour = key.irradiance / strength if strength else np.ones(3, np.float32)
    if options.sun_strength is not None:
        strength = options.sun_strength
        # A stated strength goes into the panorama whole, for the artist who wants a sun there.
        panorama = replace(panorama, key_reach=1)
    if options.sun_colour is not None:
        colour = np.array(options.sun_colour, np.float32)
    # The source's own pixels are left behind, as they show the light as it was.
    return replace(panorama, key=replace(key, irradiance=strength * colour), source=None)

"""Joining an invented dome to the light that was read from the plate."""

from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import luminance, smoothstep
from .estimate import LightEstimate
from .key import ground_irradiance, total_light
from .panorama import Panorama
from .reading import Kind

HEIGHT = 64  # the gain is smooth
FADE_DEG = 35  # from the plate's frame, over which the gain sets in
LEVEL_TRUST = 0.75  # in the level that was read, against the generator's own
TINT_TRUST = 0.6
# Light runs from blue to orange. A reading of green or magenta is the plate's paint or its lawn.
WARMER = np.array([1, 0, -1]) / np.sqrt(2)
SOURCE_RETINT = 0.4  # of what is left of the dome's tint; all of it would dye sunlit objects
LARGEST_GAIN = 3.0
PAINTED_LAMP_CONTRAST = 3.5  # times the average radiance: the brightest that a painted lamp stays
DIMMEST_PAINTED_LAMP = 1.3  # of white, so that it still looks lit


def _away_from_plate(camera: Camera) -> Array:
    """0 in the plate's frame, rising to 1 outside it."""
    outside = camera.inset(*camera.project(sphere.directions(HEIGHT))) < 0
    pixels = cv2.distanceTransform(outside.astype(np.uint8), cv2.DIST_L2, 5)
    return smoothstep(1, FADE_DEG / 180 * HEIGHT, pixels)


def _without_painted_lamps(dome: Array, camera: Camera, white: float) -> Array:
    """An invented room's lamps are guesses, and would light the room a second time."""
    average = total_light(sphere.resize(dome, HEIGHT)) / (4 * np.pi)
    brightest = max(PAINTED_LAMP_CONTRAST * average, DIMMEST_PAINTED_LAMP * white)
    levels = luminance(dome)
    rows, columns = np.nonzero(levels > brightest)
    rays = sphere.pixel_directions(len(dome), rows, columns)
    unseen = camera.inset(*camera.project(rays)) < 0
    rows, columns = rows[unseen], columns[unseen]
    dome[rows, columns] *= (brightest / levels[rows, columns])[:, None]
    return dome


def _gain_towards(fill: Array, dome: Array, camera: Camera, strength: float) -> Array:
    """A small panorama of gains that leaves the plate alone, and mostly the ground too."""
    small = sphere.resize(dome, HEIGHT)
    rise = sphere.directions(HEIGHT)[..., 2]
    reach = (_away_from_plate(camera) * smoothstep(-0.3, 0.1, rise))[..., None]
    present = ground_irradiance(small) + 1e-9
    miss = np.log(fill / present)
    warmth = (miss @ WARMER) * WARMER
    wanted = present * np.exp(strength * (LEVEL_TRUST * miss.mean() + TINT_TRUST * warmth))
    gain = 1 + (wanted - present) / (ground_irradiance(small * reach) + 1e-9)
    return (1 + reach * (gain.clip(1 / LARGEST_GAIN, LARGEST_GAIN) - 1)).astype(np.float32)


def balanced(dome: Array, light: LightEstimate, camera: Camera, strength: float) -> Panorama:
    """Draw the dome's level and colour to the estimate's, and add the sources in proportion.

    `strength` is 1 for the plate's own surroundings, and 0 for a label's, which keep their light.
    It changes `dome`.
    """
    if light.kind == Kind.LAMPS and strength:
        dome = _without_painted_lamps(dome, camera, light.white)
    if strength:
        dome *= sphere.resize(_gain_towards(light.fill, dome, camera, strength), len(dome))
    # In proportion, so that a shadow is as deep as the plate's own, and nearly as blue.
    gain = ground_irradiance(sphere.resize(dome, HEIGHT)) / light.fill + 1e-9
    level = luminance(gain)
    gain = level * (gain / level) ** SOURCE_RETINT
    sources = tuple(
        replace(source, irradiance=(source.irradiance * gain).astype(np.float32))
        for source in light.sources
    )
    if light.kind == Kind.SUN:
        return Panorama(dome, sources[0], key_reach=light.reach)
    lamps = sources if light.kind == Kind.LAMPS else ()
    unlit = replace(sources[0], irradiance=np.zeros(3, np.float32))
    return Panorama(dome, unlit, lamps=lamps, white=light.white)

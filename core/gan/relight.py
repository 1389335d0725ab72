"""Drawing a painted panorama's broad light towards what the plate leads one to expect."""

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..networks.spec import RELIGHT_HEIGHT
from .unfold import WHITE, encode

HEIGHT = RELIGHT_HEIGHT
GAMMA = 2.4  # averages are taken in this encoding, so that one lamp does not outweigh a wall
BLUR_DEG = 17  # any less irons out the painted windows and shade
LARGEST_CHANGE = 1.5  # log units
POLAR_POWER = 16  # near a pole a row is given one gain, or the zenith would be pinched
GAIN_HEIGHT = 64  # the gain is blurred again at this size, so that its cells do not show
GAIN_BLUR_DEG = 4


def broad_light(encoded: Array) -> Array:
    """The average in each cell of a small panorama, still encoded."""
    return GAMMA * np.log(sphere.resize(np.exp(encoded / GAMMA), HEIGHT))


def plate_map(hint: Array, mask: Array) -> Array:
    """The unfolded plate's broad light, its mask, and the share of it that is clipped."""
    shares = np.dstack([mask, hint[..., 2] > WHITE]).astype(np.float32)
    return np.dstack([broad_light(hint), sphere.resize(shares, HEIGHT)])


def gain_towards(expected: Array, radiance: Array, strength: float, tint: float) -> Array:
    """A small, smooth gain. An offset in the encoding would lift the blacks into a haze.

    `strength` is how far each part's brightness is drawn to the expected, and `tint` its colour.
    The whole picture's level is drawn all the way.
    """
    change = expected - broad_light(encode(sphere.resize(radiance, 2 * GAIN_HEIGHT)))
    change = sphere.blur(change, BLUR_DEG)
    polar = np.sin(sphere.latitudes(HEIGHT))[:, None, None] ** POLAR_POWER
    change += polar * (change.mean(1, keepdims=True) - change)
    brightness = change.mean(2, keepdims=True)
    level = sphere.integrate(brightness) / (4 * np.pi)
    local = np.clip(brightness - level, -LARGEST_CHANGE, LARGEST_CHANGE)
    gain = np.exp(level + strength * local + tint * (change - brightness)).astype(np.float32)
    return sphere.blur(sphere.resize(gain, GAIN_HEIGHT), GAIN_BLUR_DEG)

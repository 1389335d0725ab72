"""Two panoramas in one: a blend from one to the other, or a region made afresh."""

from pathlib import Path

import numpy as np

from ..arrays import Array
from ..gan.hdri import read_panorama
from ..geometry import sphere
from ..imaging.colour import luminance, smoothstep

HEIGHT = 64  # of the broad light, and of the weights
BROAD_DEG = 14
FRONTS = 3  # places round the horizon at which a blend's second picture starts to show
LARGEST_LEAD = 0.6  # of the blend, that one sector is ahead of the average
GAMMA = 2.2
DARKEST = 0.02
MASK_HEIGHT = 256
MASK_FEATHER_DEG = 2.5


def _mixed(start: Array, end: Array, shares: Array) -> Array:
    """`shares` is a small map of how much of `end` to take."""
    shares = sphere.resize(shares.astype(np.float32), len(start))[..., None]
    return start + shares * (end - start)


def _displayed(radiance: Array) -> Array:
    """Under 1, much as a screen shows it, so that the brighter picture does not take over."""
    return (radiance / (1 + radiance)) ** (1 / GAMMA)


def dissolve(start: Array, end: Array, share: float) -> Array:
    """The picture changes in proportion to `share`.

    The broad light fades everywhere at once. Detail switches a sector at a time, so that most of
    the sphere shows one sharp place, and not two ghosts.
    """
    start, end = _displayed(start), _displayed(end)
    when = np.abs((sphere.longitudes(HEIGHT) * FRONTS / (2 * np.pi)) % 1 * 2 - 1)
    # Sectors run ahead or behind, but not at the poles, where they all meet.
    lead = LARGEST_LEAD * 2 * min(share, 1 - share) * np.sqrt(np.cos(sphere.latitudes(HEIGHT)))
    shares = np.clip(share + lead[:, None] * (1 - 2 * when), 0, 1)
    first, second = (sphere.blur(sphere.resize(x, HEIGHT), BROAD_DEG) for x in (start, end))
    even = first + share * (second - first)
    gain = (even + DARKEST) / (_mixed(first, second, shares) + DARKEST)
    mixed = _mixed(start, end, shares) * sphere.resize(gain, len(start))
    mixed = np.minimum(mixed, np.maximum(start, end)) ** GAMMA
    return mixed / np.maximum(1 - mixed, 1e-6)


def read_region(path: Path) -> Array:
    """A small map of a 2:1 mask: 1 where it is white."""
    return smoothstep(0.05, 0.4, luminance(sphere.resize(read_panorama(path), MASK_HEIGHT)))


def repainted(dome: Array, fresh: Array, region: Array) -> Array:
    """The edge is feathered inwards, so that nothing changes outside the region."""
    return _mixed(
        dome, fresh, region * smoothstep(0.5, 0.95, sphere.blur(region, MASK_FEATHER_DEG))
    )

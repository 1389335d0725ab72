"""Finding the ground, scaling by the camera's height above it, and making it flat."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Array
from ..imaging.blending import push_pull_fill
from ..imaging.colour import smoothstep

SHALLOWEST = 0.015  # the sine of the least angle below the horizon at which ground is believed
LEAST_GROUND = 0.01  # of the map; with less, the network's own scale stands
HEIGHT_TOLERANCE = 0.17  # log units
PITCH_TOLERANCE = 0.012  # radians; it matters more, the nearer the horizon
SURE_DROP = 0.1  # nearer the horizon, the ground's error says little of what stands on it


def fit_ground(log_depth: Array, level: Array, rays: Array) -> tuple[Array, Array]:
    """Log depth in camera heights with the ground exactly flat, and the ground's mask in 0..1.

    The ground is the level surface that fills most of the map: a floor, or a table's top.
    """
    drop = np.maximum(-rays[..., 2], SHALLOWEST)
    flat = -np.log(drop)
    level = level * (drop > SHALLOWEST)
    log_heights = log_depth - flat
    votes = level * (level > 0.5) * np.minimum(drop / 0.2, 1)
    if votes.mean() < LEAST_GROUND:
        return log_depth, np.zeros_like(level)
    counts, edges = np.histogram(log_heights, 400, (-4, 4), weights=votes)
    peak = gaussian_filter1d(counts, 4).argmax()
    above = log_heights - np.float32(edges[peak : peak + 2].mean())
    tolerance = HEIGHT_TOLERANCE + PITCH_TOLERANCE / drop
    ground = smoothstep(0.35, 0.6, level) * smoothstep(1.5, 1, np.abs(above) / tolerance)
    # Whatever stands on the ground moves with it.
    evidence = ground * smoothstep(0, SURE_DROP, drop)
    correction = push_pull_fill(above, evidence, round(math.log2(max(min(level.shape), 8) / 4)))
    return flat + (1 - ground) * (above - correction), ground

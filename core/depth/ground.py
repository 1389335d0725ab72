"""Finding the ground, scaling by the camera's height above it, and making it an exact plane.

The ground passes through the point below the camera. It is level, z = 0, unless it clearly slopes.
"""

import math

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Array
from ..imaging.blending import push_pull_fill
from ..imaging.colour import smoothstep

Slope = tuple[float, float]  # the ground's rise for each unit along x, and along y
LEVEL: Slope = (0.0, 0.0)

SHALLOWEST = 0.015  # the sine of the least angle below the horizon at which ground is believed
LEAST_GROUND = 0.01  # of the map; with less, the network's own scale stands
HEIGHT_TOLERANCE = 0.17  # log units
PITCH_TOLERANCE = 0.012  # radians; it matters more, the nearer the horizon
SURE_DROP = 0.1  # nearer the horizon, the ground's error says little of what stands on it
WIDEST_MARKING = 0.08  # of the map's longer side
MARKING_RELIEF = (0.08, 0.05)  # log units

SLOPES_DEG = (4, 18)  # a gentler one may be the network's error, and a steeper one is no road
LEAST_SLOPING = 0.1  # of the map
LEAST_LENGTH = 4  # times its nearest depth; a floor or a table is shorter, and never slopes
SLOPE_SAMPLES = 3000
SLOPE_ROUNDS = 10
SLOPE_TOLERANCE = 0.04  # of a point's nearness
LEAST_ON_SLOPE = 0.8  # of all the level surfaces: steps and tables do not lie in one plane


def drops(rays: Array, slope: Slope = LEVEL) -> Array:
    """How far each ray gets towards the ground, in its own length."""
    return rays @ np.array([*slope, -1], np.float32)


def find_slope(log_depth: Array, level: Array, rays: Array) -> Slope:
    """A plane's nearness is linear in the ray, so it is fitted by reweighted least squares."""
    is_level = level > 0.5
    if is_level.mean() < LEAST_SLOPING:
        return LEVEL
    step = 1 + is_level.sum() // SLOPE_SAMPLES
    rays = rays[is_level][::step]
    nearness = np.exp(-log_depth[is_level][::step])
    if np.percentile(nearness, 98) < LEAST_LENGTH * np.percentile(nearness, 2):
        return LEVEL
    tolerance = SLOPE_TOLERANCE * (nearness + np.median(nearness))
    misses = np.zeros_like(nearness)
    for _ in range(SLOPE_ROUNDS):
        weights = 1 / (tolerance * np.sqrt(1 + misses**2))
        plane = np.linalg.lstsq(rays * weights[:, None], nearness * weights, rcond=None)[0]
        misses = (rays @ plane - nearness) / tolerance
    degrees = math.degrees(math.atan2(math.hypot(*plane[:2]), -plane[2]))
    if (np.abs(misses) < 1).mean() < LEAST_ON_SLOPE or not SLOPES_DEG[0] < degrees < SLOPES_DEG[1]:
        return LEVEL
    return float(plane[0] / -plane[2]), float(plane[1] / -plane[2])


def fit_ground(
    log_depth: Array, level: Array, rays: Array, slope: Slope = LEVEL
) -> tuple[Array, Array]:
    """Log depth in camera heights with the ground exactly flat, and the ground's mask in 0..1.

    The ground is the level surface that fills most of the map: a floor, or a table's top.
    """
    drop = np.maximum(drops(rays, slope), SHALLOWEST)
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
    evidence = ground * smoothstep(0, SURE_DROP, drop)
    relief = above - carried_along(above, evidence)
    ground = np.maximum(ground, _markings(ground, relief))
    return flat + (1 - ground) * relief, ground


def _markings(ground: Array, relief: Array) -> Array:
    """Joints, paint and reflections: gaps in the ground's mask that hardly rise from it."""
    side = round(WIDEST_MARKING * max(ground.shape)) | 1
    closed = cv2.morphologyEx(ground, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    return closed * smoothstep(*MARKING_RELIEF, np.abs(relief))


def tilt_ground(log_depth: Array, ground: Array, rays: Array, slope: Slope) -> tuple[Array, Array]:
    """What `fit_ground` made level, given a slope. Downhill, ground sinks out of sight."""
    if slope == LEVEL:
        return log_depth, ground
    level, sloping = (np.maximum(drops(rays, each), SHALLOWEST) for each in (LEVEL, slope))
    ground = ground * (sloping > SHALLOWEST)
    return log_depth + carried_along(np.log(level / sloping), ground), ground


def carried_along(errors: Array, surface: Array) -> Array:
    """A surface's errors in depth, spread to whatever stands on it, which must move with it."""
    return push_pull_fill(errors, surface, round(math.log2(max(min(surface.shape), 8) / 4)))

"""Line segments, and how well a camera explains them.

A segment is vertical in the world, or runs along one of two level directions at right angles, or
is clutter. Its likelihood is the mixture of those four.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from ..plate import Plate

SEARCH_SIDE = 800
SHORTEST = 0.025  # of the picture's longer side
MOST_SEGMENTS = 300
END_ERROR = 0.5  # pixels at the search size
CROOKEDNESS = math.radians(0.4)  # of real edges, and from lens distortion
SHARES = np.array([0.2, 0.2, 0.25])[:, None]  # two level directions, then the vertical
CLUTTER = 0.35 / math.pi
INDEPENDENT_SEGMENTS = 25  # neighbours share their errors, so more than this add no evidence


@dataclass(frozen=True)
class Segments:
    """In picture widths, from the top left corner."""

    middles: Array  # (N, 2)
    directions: Array  # (N, 2), unit
    errors: Array  # (N,), radians
    weights: Array  # (N,)


def find_segments(plate: Plate) -> Segments:
    size = plate.size_within(SEARCH_SIDE)
    grey = cv2.convertScaleAbs(cv2.cvtColor(plate.srgb(size), cv2.COLOR_RGB2GRAY), alpha=255)
    found = cv2.createLineSegmentDetector().detect(grey)[0] if min(size) >= 32 else None
    ends = np.zeros((0, 2, 2), np.float32) if found is None else found.reshape(-1, 2, 2) + 0.5
    spans, middles = ends[:, 1] - ends[:, 0], ends.mean(1)
    lengths = np.linalg.norm(spans, axis=1)
    off_border = (np.minimum(middles, size - middles) > 4).all(1)
    usable = np.flatnonzero((lengths > SHORTEST * max(size)) & off_border)
    best = usable[np.argsort(-lengths[usable], kind="stable")[:MOST_SEGMENTS]]
    weights = np.minimum(lengths[best] / (0.12 * max(size)), 1)
    return Segments(
        middles[best] / size[0],
        spans[best] / lengths[best, None],
        np.hypot(END_ERROR / lengths[best], CROOKEDNESS),
        weights / math.sqrt(max(1, weights.sum() / INDEPENDENT_SEGMENTS)),
    )


def line_cost(segments: Segments, camera: Camera, slack: float) -> float:
    """The negative log likelihood. The camera's yaw turns the level directions.

    `slack`, in radians, widens every segment's error, which smooths the cost for a first search.
    """
    right, forward, up = camera.axes.astype(np.float64)[:, :, None]
    offsets = segments.middles - np.divide(camera.principal_point, camera.width)
    focal = camera.focal / camera.width
    towards_x = focal * right - offsets[:, 0] * forward
    towards_y = -focal * up - offsets[:, 1] * forward
    sines = segments.directions[:, 0] * towards_y - segments.directions[:, 1] * towards_x
    errors = np.hypot(segments.errors, slack)
    deviations = sines / (np.hypot(towards_x, towards_y) + 1e-9) / errors
    densities = SHARES * 0.354 / errors * (1 + deviations**2 / 2) ** -1.5  # Student's t, v = 2
    return float(-segments.weights @ np.log1p(densities.sum(0) / CLUTTER))

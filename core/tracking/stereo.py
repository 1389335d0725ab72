"""Telling a passer-by from a post when the camera travels, by sweeping through depths.

Both leave their pixels. But at the post's own depth, the later frames show it again. For a
passer-by there is no such depth, and there is one at which they agree on what stood behind.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..geometry.camera import Camera
from ..imaging.colour import to_srgb

SIDE = 320  # pixels, at which the depths are tried
NEAREST = 0.8  # the most by which a thing's nearness, in camera heights, exceeds the ground's
STEP = 2.0  # pixels of parallax from one depth to the next
MOST_DEPTHS = 48
SOFTNESS = 1.0  # pixels, so that a depth between two steps still matches
# Pixels that are compared together.
MATCH_WINDOW = (3, 3)
AGREEMENT_WINDOW = (15, 15)
SMALLEST = (5, 5)  # pixels: a glint or a dot may match nowhere, and is no passer-by
# In sRGB.
MATCHES_WITHIN = 0.04
AGREES_WITHIN = 0.03


@dataclass(frozen=True)
class LaterFrame:
    camera: Camera
    offset: Array  # from its position to the first frame's
    light: Array  # linear

    def along(self, rays: Array, nearness: Array) -> Array:
        """What it shows at these places on rays from the first frame; inf outside it."""
        reach = rays + nearness[..., None] * self.offset.astype(np.float32)
        seen, inset = self.camera.warp(self.light, reach)
        seen[inset <= 0] = np.inf
        return seen


def median(samples: Array) -> Array:
    """Along the last axis, of those that are not inf."""
    counts = np.isfinite(samples).sum(-1, keepdims=True)
    return np.take_along_axis(np.sort(samples), (counts - 1) // 2, -1)[..., 0]


def ground_nearness(rays: Array) -> Array:
    """Nothing lies farther. It is 0 above the horizon."""
    return np.maximum(-rays[..., 2], 0)


def _soft_grey(light: Array, size: tuple[int, int], exposure: float) -> Array:
    green = cv2.resize(light[..., 1], size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(to_srgb(green * exposure), (0, 0), SOFTNESS)


def _typical_difference(samples: Array, picture: Array, window: tuple[int, int]) -> Array:
    """Where most of the frames show nothing, it is as large as can be."""
    differences = np.abs(samples - picture[..., None].clip(max=1)).clip(max=1)
    return cv2.blur(median(differences), window)


def behind_passers_by(
    camera: Camera, first: Array, later: Sequence[LaterFrame], exposure: float
) -> tuple[Array, Mask]:
    """The nearness at which the later frames agree best, and where the first may be hiding that.

    Both have the first picture's size. `exposure` brings the light to a display's range.
    """
    rows, columns = first.shape[:2]
    scale = min(1, SIDE / max(rows, columns))
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    rays = camera.rays(size[::-1])
    grey = _soft_grey(first, size, exposure)
    greys = [replace(each, light=_soft_grey(each.light, size, exposure)) for each in later]
    baseline = max(np.linalg.norm(each.offset) for each in later)
    parallax = NEAREST * baseline * camera.resized(*size).focal
    count = min(math.ceil(parallax / STEP) + 1, MOST_DEPTHS)
    rises = np.linspace(0, NEAREST, count, dtype=np.float32)
    mismatches = []
    disagreements = []
    for rise in rises:
        nearness = ground_nearness(rays) + rise
        samples = np.dstack([each.along(rays, nearness) for each in greys])
        mismatches.append(_typical_difference(samples, grey, MATCH_WINDOW))
        disagreements.append(_typical_difference(samples, median(samples), AGREEMENT_WINDOW))
    is_hidden = np.min(mismatches, 0) > MATCHES_WITHIN
    is_hidden &= np.min(disagreements, 0) < AGREES_WITHIN
    is_hidden = cv2.morphologyEx(is_hidden.astype(np.uint8), cv2.MORPH_OPEN, np.ones(SMALLEST))
    nearness = ground_nearness(rays) + rises[np.argmin(disagreements, 0)]
    return (
        cv2.resize(nearness, (columns, rows)),
        cv2.resize(is_hidden, (columns, rows)) > 0,
    )

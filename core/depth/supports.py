"""Level surfaces other than the ground, such as tables and steps. Each gets a plane of its own."""

from collections.abc import Iterator

import cv2
import numpy as np

from ..arrays import Array, Mask
from .ground import carried_along, drops

LEAST_DROP = 0.05  # nearer the horizon, a surface's height cannot be told
LEAST_AREA = 0.0025  # of the map
# Heights are measured down from the camera, in log units.
BRINK = 0.05  # between neighbouring cells, where one surface ends and a lower one shows behind it
LOWEST_STEP = 0.07
STEP_DROP = 0.15  # only so near the camera is a step told from an error in the ground's depth
UNEVENNESS = 0.25  # that the network may give a level surface
NEIGHBOURS = np.ones((3, 3), np.uint8)


def _log_heights(log_depth: Array, rays: Array) -> Array:
    return log_depth + np.log(np.maximum(drops(rays), LEAST_DROP))


def _patches(log_heights: Array, is_level: Mask) -> Iterator[Mask]:
    is_brink = cv2.morphologyEx(log_heights, cv2.MORPH_GRADIENT, NEIGHBOURS) > BRINK
    inner = (is_level & ~is_brink).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(inner, connectivity=4)
    for label in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > LEAST_AREA * inner.size):
        yield labels == label


def find_supports(log_depth: Array, level: Array, ground: Array, rays: Array) -> list[Mask]:
    """`ground` is a first guess, which may have taken in low steps."""
    heights = _log_heights(log_depth, rays)
    drop = drops(rays)
    is_level = (level > 0.5) & (drop > LEAST_DROP)
    patches = list(_patches(heights, is_level))
    if not patches:
        return []
    floor = max(patches, key=lambda patch: float(ground[patch].sum()))
    errors = heights - np.median(heights[floor])
    rises = carried_along(errors, floor) - errors

    def is_support(patch: Mask) -> bool:
        is_step = np.median(rises[patch]) > LOWEST_STEP and np.median(drop[patch]) > STEP_DROP
        return bool(is_step or ground[patch].mean() < 0.5)

    def with_its_brink(patch: Mask) -> Mask:
        grown = cv2.dilate(patch.astype(np.uint8), NEIGHBOURS) > 0
        return grown & is_level & (np.abs(heights - np.median(heights[patch])) < UNEVENNESS)

    return [with_its_brink(patch) for patch in filter(is_support, patches)]


def flatten_supports(log_depth: Array, supports: list[Mask], rays: Array) -> Array:
    """Log depth with each exactly level. Whatever stands on one moves with it."""
    if not supports:
        return log_depth
    heights = _log_heights(log_depth, rays)
    errors = np.zeros_like(heights)
    for support in supports:
        errors[support] = heights[support] - np.median(heights[support])
    return log_depth - carried_along(errors, np.any(supports, 0))

"""Fusing views of unknown scale into one distance panorama."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from .view import DepthView


@dataclass(frozen=True)
class DepthSphere:
    """Equirectangular maps, as those of a `DepthView` are."""

    log_distance: Array
    sky: Array
    level: Array


def solve_scales(log_distances: Array, weights: Array) -> Array:
    """The log scales, summing to zero, under which views (V, N) agree best where they overlap."""
    overlap = (weights @ weights.T).astype(np.float64)
    disagreement = (weights * log_distances) @ weights.T
    laplacian = np.diag(overlap.sum(1)) - overlap
    return np.linalg.lstsq(laplacian, (disagreement.T - disagreement).sum(1), rcond=1e-9)[0]


def fuse(views: Sequence[DepthView], height: int) -> DepthSphere:
    """Scale all views at once, then average them, weighted by the distance from their borders."""
    warps = [view.camera.warp(view.maps(radial=True), sphere.directions(height)) for view in views]
    log_distances, sky, level = np.moveaxis(np.stack([maps for maps, _ in warps]), -1, 0)
    weights = np.maximum(np.stack([inset for _, inset in warps]), 0)
    weights /= weights.sum(0)
    solid = weights * (1 - sky)
    evidence = solid * (sky < 0.5) * np.sqrt(sphere.solid_angles(height))
    scales = solve_scales(log_distances.reshape(len(views), -1), evidence.reshape(len(views), -1))
    scaled = log_distances + scales.astype(np.float32)[:, None, None]
    solid += 1e-4 * weights
    fused = (scaled * solid).sum(0) / solid.sum(0)
    return DepthSphere(fused, (sky * weights).sum(0), (level * weights).sum(0))

"""Cameras, the points that they see, and how far each sighting is from where it should be.

A point is a direction and a nearness (an inverse distance) from an anchor, where the camera stood
that first saw it. That holds the far distance, and a camera that has hardly moved, with no special
case. Lengths are about in camera heights.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from ..geometry import lens

# A camera's parameters, in the order of its Jacobian.
TURN = slice(0, 3)
MOVE = slice(3, 6)
LOG_FOCAL = 6
DISTORTION = 7
READOUT = 8
CAMERA_PARAMETERS = 9
RAY_STEP = 1e-6  # for derivatives
DISTORTION_STEP = 1e-3


class Sightings(NamedTuple):
    cameras: NDArray[np.intp]
    points: NDArray[np.intp]
    places: Array  # (N, 2): right of and above the optical axis, in the pixels that were tracked
    # (N, 2): how far a rolling shutter has moved each, if it takes a whole frame over the picture.
    skews: Array
    weights: Array

    @classmethod
    def joined(cls, parts: Iterable["Sightings"]) -> "Sightings":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, chosen: Mask) -> "Sightings":
        return Sightings(*(column[chosen] for column in self))


@dataclass
class Cameras:
    axes: Array  # (K, 3, 3): rows right, forward and up
    positions: Array  # (K, 3)
    log_focals: Array  # (K,): all the same, unless a zoom is being tried
    distortion: float
    readout: float = 0.0  # frames from the first line of the picture to its last


@dataclass
class Points:
    anchors: Array  # (P, 3)
    directions: Array  # (P, 3), of unit length
    nearness: Array  # (P,)
    expected: Array  # (P,): the nearness that it keeps until there is parallax
    trust: Array  # (P,) in 0..1: low for those that seem to move

    @classmethod
    def unplaced(cls, count: int) -> "Points":
        return cls(
            anchors=np.zeros((count, 3)),
            directions=np.tile([0.0, 1.0, 0.0], (count, 1)),
            nearness=np.zeros(count),
            expected=np.zeros(count),
            trust=np.zeros(count),
        )

    def __len__(self) -> int:
        return len(self.nearness)

    def only(self, chosen: Array) -> "Points":
        return Points(**{name: values[chosen] for name, values in vars(self).items()})

    def tangents(self) -> Array:
        """(P, 3, 2): the two ways in which a direction can turn."""
        unlike = np.eye(3)[np.abs(self.directions).argmin(1)]
        first = unit(np.cross(self.directions, unlike))
        return np.stack([first, np.cross(self.directions, first)], -1)

    def seen_from(self, chosen: Array, positions: Array) -> Array:
        """Rays to some of the points, from one position or from one for each."""
        offsets = self.anchors[chosen] - positions
        return self.directions[chosen] + self.nearness[chosen, None] * offsets


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _through_lens(rays: Array, distortion: float) -> Array:
    """Where rays (N, 3) in a camera's axes land, in focal lengths."""
    right, forward, up = rays.T
    if distortion:
        aside = np.sqrt(right * right + up * up) + 1e-12
        scale = lens.radius_at(np.arctan2(aside, forward), distortion) / aside
    else:
        scale = 1 / np.maximum(forward, 1e-3)
    return np.stack([right * scale, up * scale], 1)


def rays_through(places: Array, cameras: Cameras, index: int) -> Array:
    """Unit rays in the world."""
    across, above = places.T / np.exp(cameras.log_focals[index])
    return np.stack(lens.directions(across, above, cameras.distortion), 1) @ cameras.axes[index]


def _in_camera(cameras: Cameras, points: Points, seen: Sightings) -> Array:
    rays = points.seen_from(seen.points, cameras.positions[seen.cameras])
    return np.einsum("nij,nj->ni", cameras.axes[seen.cameras], rays)


def project(cameras: Cameras, points: Points, seen: Sightings) -> Array:
    """(N, 2): where each sighting's camera has its point, but for a rolling shutter."""
    focals = np.exp(cameras.log_focals)[seen.cameras, None]
    return focals * _through_lens(_in_camera(cameras, points, seen), cameras.distortion)


def misses(cameras: Cameras, points: Points, seen: Sightings) -> Array:
    """(N, 2): from each sighting to where it should be."""
    return project(cameras, points, seen) + cameras.readout * seen.skews - seen.places


def jacobians(cameras: Cameras, points: Points, seen: Sightings) -> tuple[Array, Array]:
    """Of the misses: (N, 2, 9) by a camera's parameters, and (N, 2, 3) by a point's."""
    focals = np.exp(cameras.log_focals)[seen.cameras, None]
    rays = _in_camera(cameras, points, seen)

    def projected(rays: Array, distortion: float = cameras.distortion) -> Array:
        return focals * _through_lens(rays, distortion)

    places = projected(rays)
    nudged = [projected(rays + step) - places for step in RAY_STEP * np.eye(3)]
    by_ray = np.stack(nudged, -1) / RAY_STEP
    by_world_ray = by_ray @ cameras.axes[seen.cameras]
    by_camera = np.empty((len(rays), 2, CAMERA_PARAMETERS))
    by_camera[..., TURN] = np.cross(rays[:, None], by_ray)
    by_camera[..., MOVE] = -points.nearness[seen.points, None, None] * by_world_ray
    by_camera[..., LOG_FOCAL] = places
    bent = projected(rays, cameras.distortion + DISTORTION_STEP)
    by_camera[..., DISTORTION] = (bent - places) / DISTORTION_STEP
    by_camera[..., READOUT] = seen.skews
    baselines = points.anchors[seen.points] - cameras.positions[seen.cameras]
    ways = np.concatenate([points.tangents()[seen.points], baselines[..., None]], -1)
    return by_camera, by_world_ray @ ways


def mean_by_point(values: Array, seen: Sightings, count: int) -> Array:
    """0 for a point that is not sighted."""
    sightings = np.bincount(seen.points, minlength=count)
    return np.bincount(seen.points, values, count) / np.maximum(sightings, 1)

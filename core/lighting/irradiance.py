"""The light that falls on the ground, by which the panorama is divided to get its albedo."""

import numpy as np

from ..arrays import Array
from ..depth.geometry import Geometry
from ..geometry import sphere
from .panorama import Panorama

HEIGHT = 24  # irradiance is smooth
SKY_DISTANCE = 1e4
MOST_GRAZING = 0.3  # the cosine below which a surface's slant is not believed


def _patches(geometry: Geometry, distance: Array) -> tuple[Array, Array]:
    """Each cell above the ground as a flat patch: its centre, and its normal times its area."""
    rays = sphere.directions(HEIGHT)
    points = rays * distance[..., None]
    around = np.roll(points, -1, 1) - np.roll(points, 1, 1)
    normals = np.cross(around, np.gradient(points, axis=0))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
    slant = (normals * rays).sum(-1, keepdims=True)
    believed = np.abs(slant) > MOST_GRAZING
    normals = np.where(believed, normals / np.where(believed, slant, 1), rays)
    areas = sphere.solid_angles(HEIGHT) * distance**2 * (1 - sphere.resize(geometry.ground, HEIGHT))
    return (points + geometry.capture_point).reshape(-1, 3), (normals * areas[..., None]).reshape(
        -1, 3
    )


def ground_light(panorama: Panorama, geometry: Geometry) -> Array:
    """What a white floor would look like from the camera, as a small panorama."""
    distance = 1 / np.maximum(sphere.resize(1 / geometry.distance, HEIGHT), 1 / SKY_DISTANCE)
    sources, faces = _patches(geometry, distance)
    below = sphere.directions(HEIGHT)[HEIGHT // 2 :]
    reach = np.minimum(geometry.camera_height / -below[..., 2], 0.97 * distance[HEIGHT // 2 :])
    spots = (below * reach[..., None]).reshape(-1, 3) * np.array([1, 1, 0], np.float32)

    squares = sum(np.square(spots[:, axis, None] - sources[:, axis]) for axis in range(3))
    facing = np.maximum((sources * faces).sum(1) - spots @ faces.T, 0)
    softened = squares + np.linalg.norm(faces, axis=1) / np.pi + 1e-9
    weights = facing * np.maximum(sources[:, 2], 0) / (np.pi * softened**2) + 1e-12
    radiance = sphere.resize(panorama.dome, HEIGHT).reshape(-1, 3)
    cover = weights.sum(1, keepdims=True)
    # Beside a wall the patches leave some of the sky uncovered. That part is wall, not lamp.
    typical = np.exp(weights @ np.log(radiance + 1e-9) / cover)
    dome = weights @ radiance / np.maximum(cover, 1) + np.maximum(1 - cover, 0) * typical

    lit = dome.reshape(below.shape) + sum(
        source.irradiance * max(source.direction[2], 0) / np.pi
        for source in (panorama.key, *panorama.lamps)
    )
    return np.maximum(np.concatenate([lit[::-1], lit]), 1e-6).astype(np.float32)

"""The light that falls on the ground, by which the panorama is divided to get its albedo."""

import numpy as np

from .. import sphere
from ..colour import Array
from ..depth.estimate import Geometry
from ..panorama import Panorama

HEIGHT = 24  # irradiance is smooth
SKY_DISTANCE = 1e4


def ground_light(panorama: Panorama, geometry: Geometry) -> Array:
    """What a white floor would look like from the camera, as a small panorama."""
    rays, areas = sphere.directions(HEIGHT), sphere.solid_angles(HEIGHT)
    distance = 1 / np.maximum(sphere.resize(1 / geometry.distance, HEIGHT), 1 / SKY_DISTANCE)
    sources = (rays * distance[..., None] + geometry.capture_point).reshape(-1, 3)
    sizes = (areas * distance**2 * (1 - sphere.resize(geometry.ground, HEIGHT))).ravel()

    below = rays[HEIGHT // 2 :]
    reach = np.minimum(geometry.camera_height / -below[..., 2], 0.9 * distance[HEIGHT // 2 :])
    spots = (below * reach[..., None]).reshape(-1, 3)[:, :2]
    squares = np.square(spots[:, :1] - sources[:, 0]) + np.square(spots[:, 1:] - sources[:, 1])
    heights = np.maximum(sources[:, 2], 0)
    weights = sizes * heights / (squares + heights**2 + sizes + 1e-9) ** 1.5 + 1e-12
    radiance = sphere.resize(panorama.ambient, HEIGHT).reshape(-1, 3)
    ambient = (weights @ radiance / weights.sum(1, keepdims=True)).reshape(below.shape)

    key = panorama.key
    lit = ambient + key.irradiance * max(key.direction[2], 0) / np.pi
    return np.maximum(np.concatenate([lit[::-1], lit]), 1e-6).astype(np.float32)

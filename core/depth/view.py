"""Depth in one pinhole view, and the twelve views that cover the sphere."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..camera import Camera
from ..colour import Array

VIEW_SIZE = 128
VIEW_FOV_DEG = 100
VIEW_PITCHES_DEG = (-45, 0, 45)


@dataclass(frozen=True)
class DepthView:
    """Maps of one size, which need not be the camera's."""

    camera: Camera
    log_depth: Array  # of z-depth; in camera heights as far as the network can tell
    sky: Array  # probability
    level: Array  # probability of a surface that could hold an object

    @classmethod
    def from_network(cls, camera: Camera, output: Array) -> "DepthView":
        return cls(camera, output[..., 0], expit(output[..., 1]), expit(output[..., 2]))

    def maps(self, radial: bool = False) -> Array:
        """The three maps as channels. `radial` turns z-depth into distance from the camera."""
        stretch = np.linalg.norm(self.camera.rays(self.sky.shape), axis=-1) if radial else 1
        return np.dstack([self.log_depth + np.log(np.float32(stretch)), self.sky, self.level])


def sphere_cameras(size: int = VIEW_SIZE) -> list[Camera]:
    return [
        Camera(size, size, VIEW_FOV_DEG, pitch, yaw_deg=yaw)
        for pitch in VIEW_PITCHES_DEG
        for yaw in (0, 90, 180, 270)
    ]


def ray_cues(camera: Camera, grid: tuple[int, ...]) -> Array:
    """(rows, columns, 4): each ray's slopes in the frame, its rise, and a floor's log depth."""
    rays, (right, _, up) = camera.rays(grid), camera.axes
    rise = rays[..., 2] / np.linalg.norm(rays, axis=-1)
    floor = -np.log(np.maximum(-rays[..., 2], 0.03))
    return np.stack([rays @ right, rays @ up, rise, floor / 3], -1)

"""Depth in one pinhole view, the twelve views that cover the sphere, and the networks' cues."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..networks.spec import LOGIT_UNIT, VIEW_SIZE

VIEW_FOV_DEG = 100
VIEW_PITCHES_DEG = (-45, 0, 45)
PRIOR_HEIGHT = 224  # of the whole panorama, as the backbone sees it
PRIOR_MARK = 2.0  # in place of a frame's vertical slope, which never gets so steep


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


def _cues(across: Array, above: Array, rays: Array) -> Array:
    rise = rays[..., 2] / np.linalg.norm(rays, axis=-1)
    floor = -np.log(np.maximum(-rays[..., 2], 0.03))
    return np.stack(np.broadcast_arrays(across, above, rise, floor / 3), -1)


def ray_cues(camera: Camera, grid: tuple[int, ...]) -> Array:
    """(rows, columns, 4): each ray's slopes in the frame, its rise, and a floor's log depth."""
    rays = camera.rays(grid)
    right, _, up = camera.axes
    return _cues(rays @ right, rays @ up, rays)


def sphere_cues(height: int) -> Array:
    """`ray_cues` of a whole panorama."""
    mark = np.array(PRIOR_MARK, np.float32)
    return _cues(sphere.longitudes(height) / 2, mark, sphere.directions(height))


def prior_along(prior: Array, rays: Array) -> Array:
    """A network's maps of the sphere, looked up along rays, with depth in those rays' lengths."""
    seen = sphere.sample(prior, rays)
    seen[..., 0] -= np.log(np.linalg.norm(rays, axis=-1))
    return seen


def with_prior(cues: Array, seen: Array | None) -> Array:
    """The SegFormer's cues: `ray_cues`, three maps to improve on, and whether they are a prior.

    Without one it starts from a bare floor.
    """
    if seen is None:
        nothing = np.zeros_like(cues[..., :3])
        return np.dstack([cues, np.minimum(3 * cues[..., 3], 1.5), nothing])
    logits = np.clip(seen[..., 1:] / LOGIT_UNIT, -2, 2)
    return np.dstack([cues, seen[..., 0], logits, np.ones_like(seen[..., 0])])

"""The plate's depth and the panorama's, joined into one set in metres."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.blending import push_pull_fill
from .fusion import DepthSphere
from .ground import fit_ground
from .view import DepthView

SPHERE_HEIGHT = 256
FARTHEST = 150  # camera heights


@dataclass(frozen=True)
class Geometry:
    """Depth in metres, with the sky at inf; and masks in 0..1 of the ground, which is z = 0."""

    camera: Camera
    camera_height: float
    plate_depth: Array  # z-depth in the plate's frame
    plate_ground: Array
    distance: Array  # radial, on the sphere
    ground: Array

    @property
    def capture_point(self) -> Array:
        return np.array([0, 0, self.camera_height], np.float32)


def _metres(log_depth: Array, sky: Array, camera_height: float) -> Array:
    return np.where(sky > 0.5, np.inf, np.minimum(np.exp(log_depth), FARTHEST) * camera_height)


def stand_on_ground(view: DepthView) -> DepthView:
    """With its depth in camera heights, and with the one ground as its level surface."""
    log_depth, ground = fit_ground(view.log_depth, view.level, view.camera.rays(view.sky.shape))
    return DepthView(view.camera, log_depth, view.sky * (1 - ground), ground)


def join(plate: DepthView, around: DepthSphere, camera_height: float) -> Geometry:
    """Stand both on one ground, and bend the surroundings to meet the plate's edges."""
    plate = stand_on_ground(plate)
    camera = plate.camera
    rays = sphere.directions(SPHERE_HEIGHT)
    seen, inset = camera.warp(plate.maps(radial=True), rays)
    inside = inset > 0

    smooth = sphere.blur(np.dstack([around.log_distance, around.sky, around.level]), degrees=1.5)
    log_distance, sky, level = cv2.split(sphere.resize(smooth, SPHERE_HEIGHT))
    log_distance, ground = fit_ground(log_distance, level, rays)
    both_solid = inside & (seen[..., 1] < 0.5) & (sky < 0.5)
    log_distance += (1 - ground) * push_pull_fill(seen[..., 0] - log_distance, both_solid, levels=5)
    joined = np.where(
        inside[..., None], seen, np.dstack([log_distance, sky * (1 - ground), ground])
    )
    return Geometry(
        camera,
        camera_height,
        _metres(plate.log_depth, plate.sky, camera_height),
        plate.level,
        _metres(joined[..., 0], joined[..., 1], camera_height),
        joined[..., 2],
    )

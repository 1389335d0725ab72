"""The plate's depth and the panorama's, joined into one set in metres."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.blending import push_pull_fill
from .fusion import DepthSphere
from .ground import LEVEL, Slope, drops, find_slope, fit_ground, tilt_ground
from .supports import find_supports, flatten_supports
from .view import DepthView

SPHERE_HEIGHT = 256
FARTHEST = 150  # camera heights
LEAST_DROP = 0.01  # of a ray that meets the ground short of its horizon


@dataclass(frozen=True)
class Geometry:
    """Depth in metres, with the sky at inf; and masks in 0..1 of the ground.

    The ground is z = 0, or a slope through the origin.
    """

    camera: Camera
    camera_height: float
    plate_depth: Array  # z-depth in the plate's frame
    plate_ground: Array
    distance: Array  # radial, on the sphere
    ground: Array
    slope: Slope = LEVEL
    plate_supports: Mask | None = None  # tables, steps and other level surfaces off the ground

    @property
    def capture_point(self) -> Array:
        return np.array([0, 0, self.camera_height], np.float32)

    def onto_ground(self, rays: Array) -> Array:
        """Where rays from the camera meet the ground's plane; NaN for those that miss it."""
        drop = drops(rays, self.slope)[..., None]
        reach = self.camera_height / np.where(drop > LEAST_DROP, drop, np.nan)
        points = rays * reach + self.capture_point
        points[..., 2] = points[..., :2] @ np.array(
            self.slope, np.float32
        )  # so that level is exactly 0
        return points


@dataclass(frozen=True)
class Grounded:
    view: DepthView  # in camera heights, with the one ground as its level surface
    slope: Slope
    supports: Mask  # other level surfaces
    drop: float  # from the camera down to the ground, in the unit of the depth as it was read


def _metres(log_depth: Array, sky: Array, camera_height: float) -> Array:
    return np.where(sky > 0.5, np.inf, np.minimum(np.exp(log_depth), FARTHEST) * camera_height)


def settle(view: DepthView, may_slope: bool = True) -> Grounded:
    """Make each level surface an exact plane. Without `may_slope`, the ground is z = 0."""
    rays = view.camera.rays(view.sky.shape)
    slope = find_slope(view.log_depth, view.level, rays) if may_slope else LEVEL
    log_depth, ground = fit_ground(view.log_depth, view.level, rays, slope)
    # Beside a slope, a surface that faces up need not be level.
    supports = find_supports(view.log_depth, view.level, ground, rays) if slope == LEVEL else []
    is_support = np.any([np.zeros(ground.shape, bool), *supports], 0)
    if ground[is_support].any():
        log_depth, ground = fit_ground(view.log_depth, view.level * ~is_support, rays)
    log_depth = log_depth + (1 - ground) * (flatten_supports(log_depth, supports, rays) - log_depth)
    settled = replace(view, log_depth=log_depth, sky=view.sky * (1 - ground), level=ground)
    is_solid = settled.sky < 0.5
    drop = np.exp(np.median((view.log_depth - log_depth)[is_solid])) if is_solid.any() else 1
    return Grounded(settled, slope, is_support, float(drop))


def stand_on_ground(view: DepthView, may_slope: bool = True) -> DepthView:
    return settle(view, may_slope).view


def join(grounded: Grounded, around: DepthSphere, camera_height: float) -> Geometry:
    """Stand the surroundings on the plate's ground, and bend them to meet its edges."""
    plate = grounded.view
    slope = grounded.slope
    camera = plate.camera
    rays = sphere.directions(SPHERE_HEIGHT)
    seen, inset = camera.warp(plate.maps(radial=True), rays)
    inside = inset > 0

    smooth = sphere.blur(np.dstack([around.log_distance, around.sky, around.level]), degrees=1.5)
    log_distance, sky, level = cv2.split(sphere.resize(smooth, SPHERE_HEIGHT))
    log_distance, ground = tilt_ground(*fit_ground(log_distance, level, rays), rays, slope)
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
        slope,
        grounded.supports,
    )

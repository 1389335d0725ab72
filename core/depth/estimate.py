"""Depth for the plate and for the panorama, joined into one set in metres."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from .. import sphere
from ..blending import guided_upsample, spread
from ..camera import Camera
from ..colour import Array, auto_exposure, to_srgb
from ..plate import Plate
from ..runtime import Runtime
from .fusion import DepthSphere, fuse
from .ground import settle
from .view import DepthView, ray_cues, sphere_cameras

FUSION_HEIGHT = 128
SPHERE_HEIGHT = 256
PLATE_SIDE = 512
FARTHEST = 150  # camera heights
Refiner = Callable[[DepthView, Array], DepthView]  # improves a view, given its sRGB picture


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


def view_depth(srgb: Array, camera: Camera, tokens: Array, runtime: Runtime) -> DepthView:
    """The stronger network's reading of one picture, from its backbone tokens."""
    grid = 4 * tokens.shape[0], 4 * tokens.shape[1]
    small = cv2.resize(srgb, grid[::-1], interpolation=cv2.INTER_AREA)
    (output,) = runtime.run("plate_depth", tokens, small, ray_cues(camera, grid))
    return DepthView.from_network(camera, output)


def estimate_plate(
    plate: Plate, camera: Camera, tokens: Array, runtime: Runtime, refine: Refiner | None = None
) -> DepthView:
    """The plate's own depth, with edges that follow the picture."""
    longest = max(plate.size)
    width, height = (max(8, round(side * PLATE_SIDE / longest)) for side in plate.size)
    srgb = plate.srgb((width, height))
    view = view_depth(srgb, camera, tokens, runtime)
    view = refine(view, srgb) if refine else view
    return DepthView(camera, *cv2.split(guided_upsample(view.maps(), srgb)))


def estimate_sphere(
    panorama: Array, runtime: Runtime, refine: Refiner | None = None
) -> DepthSphere:
    """The SegFormer's reading of twelve views, fused."""
    small, views = sphere.resize(panorama, SPHERE_HEIGHT), []
    gain = auto_exposure(small[::4, ::4])
    for camera in sphere_cameras():
        srgb = to_srgb(camera.view(small) * gain)
        (output,) = runtime.run("view_depth", srgb, ray_cues(camera, srgb.shape[:2]))
        view = DepthView.from_network(camera, output)
        if refine:
            view = refine(view, to_srgb(camera.resized(512).view(panorama) * gain))
        views.append(view)
    return fuse(views, FUSION_HEIGHT)


def _metres(log_depth: Array, sky: Array, camera_height: float) -> Array:
    return np.where(sky > 0.5, np.inf, np.minimum(np.exp(log_depth), FARTHEST) * camera_height)


def join(plate: DepthView, around: DepthSphere, camera_height: float) -> Geometry:
    """Stand both on one ground, and bend the surroundings to meet the plate's edges."""
    camera, rays = plate.camera, sphere.directions(SPHERE_HEIGHT)
    log_depth, plate_ground = settle(plate.log_depth, plate.level, camera.rays(plate.sky.shape))
    plate = DepthView(camera, log_depth, plate.sky * (1 - plate_ground), plate_ground)
    seen, inset = camera.warp(plate.maps(radial=True), rays)
    inside = inset > 0

    smooth = sphere.blur(np.dstack([around.log_distance, around.sky, around.level]), degrees=1.5)
    log_distance, sky, level = cv2.split(sphere.resize(smooth, SPHERE_HEIGHT))
    log_distance, ground = settle(log_distance, level, rays)
    both_solid = inside & (seen[..., 1] < 0.5) & (sky < 0.5)
    log_distance += (1 - ground) * spread(seen[..., 0] - log_distance, both_solid, levels=5)
    joined = np.where(
        inside[..., None], seen, np.dstack([log_distance, sky * (1 - ground), ground])
    )
    return Geometry(
        camera,
        camera_height,
        _metres(log_depth, plate.sky, camera_height),
        plate_ground,
        _metres(joined[..., 0], joined[..., 1], camera_height),
        joined[..., 2],
    )

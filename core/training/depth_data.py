"""What the depth networks learn from, and the SegFormer's batches."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..depth.view import (
    prior_along,
    ray_cues,
    sphere_cameras,
    with_prior,
)
from ..errors import PanoError
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure
from ..io.files import read_exr
from ..networks.spec import VIEW_SIZE
from ..plate import read_plate
from .features import channels_first
from .feed import Source, Tensors
from .photos import Photo, as_calibrated, develop

FARTHEST = 120  # camera heights
LEVEL_COSINE = 0.95  # a surface is level if its normal is this near to upright
NADIR_DEG = -90.0
NADIR_SHARE = 1 / 6  # of a panorama's rows, in which the floor is looked for
FLOOR_PERCENTILE = 90  # of the drops seen there; furniture makes the smaller ones
SCENE_HEIGHT = 256
BRIGHTEST = 2  # of white; a look may darken a picture, but not by more
DULLEST_SKY = 0.2  # of the blue in its brightest parts
DULLEST_BLUE = 0.05  # the same, where it is plainly blue
BLUENESS = 1.35
GREENNESS = 1.05
SKY_GRAIN = 0.1  # log units of detail in its blue; no cloud has more
SKY_WINDOW = (11, 11)
MOST_DOUBT = 0.12  # the share of that window which may look like land
SKY_STEP = 2  # pixels between those at which it is judged
PRIOR_ERROR_GRID = (4, 4)
RING_CHOICES = (0, 1, 1, 2)  # of fusion's three rings of views; the middle one has half of them
VIEWS_PER_SCENE = 12
LARGEST_STRETCH = 0.3  # log units
NO_PRIOR_SHARE = 0.15
PRIOR_ERROR = 0.05  # log units; a prior is better on training scenes than it will be in use


def _tangents(points: Array, axis: int) -> Array:
    """The shorter step to a neighbour, as beside an outline the other one jumps across it."""
    steps = np.moveaxis(np.diff(points, axis=axis), axis, 0)
    steps = np.concatenate([steps[:1], steps, steps[-1:]])
    lengths = np.einsum("ijk,ijk->ij", steps, steps)[..., None]
    return np.moveaxis(np.where(lengths[:-1] < lengths[1:], steps[:-1], steps[1:]), 0, axis)


def only_open_sky(depth: Array, linear: Array) -> Array:
    """A rendered sky is a real panorama, whose trees and houses are made unknown here."""
    is_sky = np.isinf(depth)
    sky = is_sky[::SKY_STEP, ::SKY_STEP].astype(np.uint8)
    if not sky.any():
        return depth
    red, green, blue = np.moveaxis(linear[::SKY_STEP, ::SKY_STEP], -1, 0)
    brightest = min(float(np.percentile(blue[sky > 0], 90)), 1)
    level = np.log(np.clip(blue, 0, 1) + DULLEST_BLUE * brightest + 1e-6).astype(np.float32)
    is_inner = cv2.erode(sky, np.ones((5, 5), np.uint8)) > 0
    is_busy = is_inner & (np.abs(level - cv2.blur(level, (3, 3))) > SKY_GRAIN)
    is_blue = (blue > BLUENESS * green) & (blue > BLUENESS * red)
    is_dull = blue < np.where(is_blue, DULLEST_BLUE, DULLEST_SKY) * brightest
    is_land = is_dull | (green > GREENNESS * np.maximum(red, blue))
    doubts = cv2.blur((is_busy | (is_inner & is_land)).astype(np.float32), SKY_WINDOW)
    doubts -= MOST_DOUBT * cv2.blur(is_inner.astype(np.float32), SKY_WINDOW)
    doubts = np.where(is_land, np.float32(1), doubts)
    is_doubted = cv2.resize(doubts, depth.shape[::-1], interpolation=cv2.INTER_NEAREST) > 1e-3
    return np.where(is_sky & is_doubted, np.float32(0), depth)


def depth_target(depth: Array, rays: Array) -> Array:
    """(H, W, 4): log depth, sky, level surface, and whether the depth is known."""
    sky = np.isinf(depth)
    known = np.isfinite(depth) & (depth > 0)
    depth = np.where(known, np.minimum(depth, FARTHEST), np.float32(FARTHEST))
    points = rays * depth[..., None]
    normals = np.cross(_tangents(points, 0), _tangents(points, 1))
    level = np.abs(normals[..., 2]) > LEVEL_COSINE * np.linalg.norm(normals, axis=-1)
    return np.stack([np.log(depth), sky, level & known & (rays[..., 2] < 0), known], -1)


@dataclass(frozen=True)
class Surroundings:
    """A panorama, a `depth_target` of radial distance on the sphere, and perhaps a prior of it."""

    panorama: Array
    target: Array
    prior: Array | None = None
    camera_height: float = math.nan  # metres
    lowest_deg: float = NADIR_DEG  # below it, the panorama shows what carried the camera

    @classmethod
    def read(cls, panorama: Path, distance: Path) -> "Surroundings":
        return cls.measured(read_plate(panorama).linear(), read_exr(distance))

    @classmethod
    def measured(cls, panorama: Array, metres: Array) -> "Surroundings":
        rays = sphere.directions(len(metres))
        nadir = slice(-math.ceil(NADIR_SHARE * len(metres)), None)
        camera_height = np.percentile(metres[nadir] * -rays[nadir, :, 2], FLOOR_PERCENTILE)
        scene = cls.of(panorama, depth_target(metres / camera_height, rays))
        return replace(scene, camera_height=float(camera_height))

    @classmethod
    def of(cls, panorama: Array, target: Array) -> "Surroundings":
        small = sphere.resize(panorama, SCENE_HEIGHT)
        return cls(np.minimum(small * auto_exposure(small), BRIGHTEST), target.astype(np.float16))

    def target_along(self, rays: Array) -> Array:
        target = sphere.nearest(self.target, rays).astype(np.float32)
        target[..., 0] -= np.log(np.linalg.norm(rays, axis=-1))
        return target


@dataclass(frozen=True)
class Labelled:
    """A real panorama at its own sharpness, and a teacher's reading of it."""

    panorama: Array
    is_hdr: bool
    scene: Surroundings


def restaged(rng: random.Random, *ray_maps: Array) -> list[Array]:
    """Rays that see the scene turned, mirrored, and with another width, length and headroom.

    Planes stay planes, and depth along the new rays is exact, so each scene serves as many.
    """
    x, y, headroom = (np.exp(rng.uniform(-1, 1) * LARGEST_STRETCH) for _ in range(3))
    turn = Camera(1, 1, 90, yaw_deg=rng.uniform(0, 360)).axes
    matrix = (turn * [x * rng.choice([1, -1]), y, 1]).astype(np.float32)
    moved = [cv2.transform(rays, matrix.T) for rays in ray_maps]
    for rays in moved:
        rays[..., 2] += (headroom - 1) * np.maximum(rays[..., 2], 0)
    return moved


def _photo_target(photo: Photo, grid: tuple[int, int]) -> Array:
    target = depth_target(photo.depth, photo.camera.rays(photo.depth.shape))
    return cv2.resize(target, grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


class Views(Source):
    """Batches for the SegFormer: the views that fusion uses, and photos stretched to a square."""

    def __init__(self, scenes: list[Surroundings], photos: Iterable[Photo]) -> None:
        super().__init__()
        self.scenes = scenes
        self.photos = [self._squared(photo) for photo in photos]
        if not (self.scenes or self.photos):
            raise PanoError("there are no usable views to train on")
        self.frames = [
            (ray_cues(camera, (VIEW_SIZE,) * 2), camera.rays(), camera.rays((VIEW_SIZE // 2,) * 2))
            for camera in sphere_cameras()
            if camera.yaw_deg == 0
        ]

    def _of_scene(self) -> tuple[Array, Array, Array]:
        scene = self.random.choice(self.scenes)
        cues, *ray_maps = self.frames[self.random.choice(RING_CHOICES)]
        fine, coarse = restaged(self.random, *ray_maps)
        seen = None
        if scene.prior is not None and self.random.random() > NO_PRIOR_SHARE:
            seen = prior_along(scene.prior, fine)
            errors = self.rng.normal(0, PRIOR_ERROR, PRIOR_ERROR_GRID)
            seen[..., 0] += cv2.resize(errors, seen.shape[:2]) * (seen[..., 2] < 0)
        srgb = develop(sphere.sample(scene.panorama, fine), self.random)
        return srgb, with_prior(cues, seen), scene.target_along(coarse)

    @staticmethod
    def _squared(photo: Photo) -> tuple[Array, Camera, Array]:
        linear = cv2.resize(photo.linear, (VIEW_SIZE, VIEW_SIZE), interpolation=cv2.INTER_AREA)
        return linear, photo.camera, _photo_target(photo, (VIEW_SIZE // 2, VIEW_SIZE // 2))

    def _of_photo(self) -> tuple[Array, Array, Array]:
        linear, camera, target = self.random.choice(self.photos)
        if self.random.random() < 0.5:
            linear, target = linear[:, ::-1], target[:, ::-1]
            camera = replace(camera, roll_deg=-camera.roll_deg)
        cues = ray_cues(as_calibrated(camera, self.random), (VIEW_SIZE, VIEW_SIZE))
        return develop(linear, self.random), with_prior(cues, None), target

    def draw(self, size: int) -> Tensors:
        counts = VIEWS_PER_SCENE * len(self.scenes), len(self.photos)
        makers = self.random.choices((self._of_scene, self._of_photo), counts, k=size)
        columns = zip(*(make() for make in makers), strict=True)
        tensors = (channels_first(list(column)) for column in columns)
        return dict(zip(("srgb", "cues", "target"), tensors, strict=True))

"""Examples for both depth networks."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..depth.view import (
    PRIOR_HEIGHT,
    prior_along,
    ray_cues,
    sphere_cameras,
    sphere_cues,
    with_prior,
)
from ..errors import PanoError
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure
from ..io.files import read_exr
from ..networks.spec import PATCH, VIEW_SIZE
from ..plate import read_plate
from .features import channels_first
from .feed import Source, Tensors
from .photos import Photo, as_calibrated, develop
from .shards import Example

FARTHEST = 120  # camera heights
LEVEL_COSINE = 0.95  # a surface is level if its normal is this near to upright
NADIR_SHARE = 1 / 6  # of a panorama's rows, in which the floor is looked for
FLOOR_PERCENTILE = 90  # of the drops seen there; furniture makes the smaller ones
SCENE_HEIGHT = 256
BRIGHTEST = 2  # of white; `develop` may darken a view, but not by more
CELLS_PER_PATCH = 4  # along each side of the depth that is read from tokens
PRIOR_ERROR_GRID = (4, 4)
RING_CHOICES = (0, 1, 1, 2)  # of fusion's three rings of views; the middle one has half of them
VIEWS_PER_SCENE = 12
LARGEST_STRETCH = 0.3  # log units
NO_PRIOR_SHARE = 0.15
PRIOR_ERROR = 0.05  # log units; a prior is better on training scenes than it will be in use


def depth_target(depth: Array, rays: Array) -> Array:
    """(H, W, 4): log depth, sky, level surface, and whether the depth is known."""
    sky = np.isinf(depth)
    known = np.isfinite(depth) & (depth > 0)
    depth = np.where(known, np.minimum(depth, FARTHEST), np.float32(FARTHEST))
    points = rays * depth[..., None]
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    level = np.abs(normals[..., 2]) > LEVEL_COSINE * np.linalg.norm(normals, axis=-1)
    return np.stack([np.log(depth), sky, level & known & (rays[..., 2] < 0), known], -1)


@dataclass(frozen=True)
class Surroundings:
    """A panorama, a `depth_target` of radial distance on the sphere, and perhaps a prior of it."""

    panorama: Array
    target: Array
    prior: Array | None = None

    @classmethod
    def read(cls, panorama: Path, distance: Path) -> "Surroundings":
        metres = read_exr(distance)
        rays = sphere.directions(len(metres))
        nadir = slice(-math.ceil(NADIR_SHARE * len(metres)), None)
        camera_height = np.percentile(metres[nadir] * -rays[nadir, :, 2], FLOOR_PERCENTILE)
        return cls.of(read_plate(panorama).linear(), depth_target(metres / camera_height, rays))

    @classmethod
    def of(cls, panorama: Array, target: Array) -> "Surroundings":
        small = sphere.resize(panorama, SCENE_HEIGHT)
        return cls(np.minimum(small * auto_exposure(small), BRIGHTEST), target.astype(np.float16))

    def target_along(self, rays: Array) -> Array:
        target = sphere.nearest(self.target, rays).astype(np.float32)
        target[..., 0] -= np.log(np.linalg.norm(rays, axis=-1))
        return target


def _restaged(rng: random.Random, *ray_maps: Array) -> list[Array]:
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


def _example(srgb: Array, cues: Array, target: Array) -> Example:
    small = cv2.resize(srgb, cues.shape[1::-1], interpolation=cv2.INTER_AREA)
    return Example(srgb, {"srgb": small, "cues": cues, "target": target})


def _photo_target(photo: Photo, grid: tuple[int, int]) -> Array:
    target = depth_target(photo.depth, photo.camera.rays(photo.depth.shape))
    return cv2.resize(target, grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def plate_examples(photos: Iterable[Photo], rng: random.Random) -> Iterator[Example]:
    """Each photo and its mirror image."""
    for photo in chain.from_iterable((each, each.mirrored()) for each in photos):
        rows = CELLS_PER_PATCH * photo.camera.height // PATCH
        grid = rows, CELLS_PER_PATCH * photo.camera.width // PATCH
        cues = ray_cues(as_calibrated(photo.camera, rng), grid)
        yield _example(develop(photo.linear, rng), cues, _photo_target(photo, grid))


def sphere_examples(
    scenes: Iterable[Surroundings], repeats: int, rng: random.Random
) -> Iterator[Example]:
    rows = CELLS_PER_PATCH * PRIOR_HEIGHT // PATCH
    for scene in scenes:
        for _ in range(repeats):
            fine, coarse = _restaged(rng, sphere.directions(PRIOR_HEIGHT), sphere.directions(rows))
            srgb = develop(sphere.sample(scene.panorama, fine), rng)
            yield _example(srgb, sphere_cues(rows), scene.target_along(coarse))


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
        fine, coarse = _restaged(self.random, *ray_maps)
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

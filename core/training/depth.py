"""Examples and losses for both depth networks."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import sphere
from ..camera import Camera
from ..colour import Array, auto_exposure
from ..depth.view import VIEW_FOV_DEG, VIEW_PITCHES_DEG, VIEW_SIZE, ray_cues
from ..files import read_exr
from ..plate import read_plate
from ..views import PATCH
from .features import channels_first
from .photos import Photo, develop
from .shards import Example, Tensors
from .supervised import weighted_mean

SPACINGS = (1, 2, 4, 8, 16)
FARTHEST = 120  # camera heights


def depth_target(depth: Array, rays: Array) -> Array:
    """(H, W, 4): log depth, sky, level surface, and whether the depth is known."""
    sky, known = np.isinf(depth), np.isfinite(depth) & (depth > 0)
    depth = np.where(known, np.minimum(depth, FARTHEST), np.float32(FARTHEST))
    points = rays * depth[..., None]
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    level = np.abs(normals[..., 2]) > 0.95 * np.linalg.norm(normals, axis=-1)
    return np.stack([np.log(depth), sky, level & known & (rays[..., 2] < 0), known], -1)


def plate_examples(photos: Iterable[Photo], rng: random.Random) -> Iterator[Example]:
    """Each photo and its mirror image, with a camera as wrong as calibration leaves it."""
    for photo in chain.from_iterable((each, each.mirrored()) for each in photos):
        camera, srgb = photo.camera, develop(photo.linear, rng)
        size = 4 * camera.width // PATCH, 4 * camera.height // PATCH
        guessed = replace(
            camera,
            hfov_deg=camera.hfov_deg * rng.uniform(0.88, 1.12),
            pitch_deg=camera.pitch_deg + rng.gauss(0, 2),
            roll_deg=camera.roll_deg + rng.gauss(0, 1),
        )
        target = depth_target(photo.depth, camera.rays())
        targets = {
            "srgb": cv2.resize(srgb, size, interpolation=cv2.INTER_AREA),
            "cues": ray_cues(guessed, size[::-1]),
            "target": cv2.resize(target, size, interpolation=cv2.INTER_NEAREST_EXACT),
        }
        yield Example(srgb, targets)


@dataclass(frozen=True)
class Surroundings:
    """A panorama, and a `depth_target` of radial distance on the sphere."""

    panorama: Array
    target: Array

    @classmethod
    def read(cls, panorama: Path, distance: Path) -> "Surroundings":
        metres = read_exr(distance)
        camera_height = np.percentile(metres[-len(metres) // 6 :], 60)
        target = depth_target(metres / camera_height, sphere.directions(len(metres)))
        return cls.of(read_plate(panorama).linear(), target)

    @classmethod
    def of(cls, panorama: Array, target: Array) -> "Surroundings":
        small = sphere.resize(panorama, 256)
        return cls(np.minimum(small * auto_exposure(small), 2), target.astype(np.float32))


class SphereViews:
    """Batches of the views that fusion uses, at random headings."""

    def __init__(self, scenes: list[Surroundings]) -> None:
        self.scenes, self.random = scenes, random.Random()
        self.cameras = [Camera(VIEW_SIZE, VIEW_SIZE, VIEW_FOV_DEG, p) for p in VIEW_PITCHES_DEG]
        self.cues = [ray_cues(camera, (VIEW_SIZE, VIEW_SIZE)) for camera in self.cameras]

    def _sample(self) -> tuple[Array, Array, Array]:
        scene, index = self.random.choice(self.scenes), self.random.choice([0, 1, 1, 2])
        camera = replace(self.cameras[index], yaw_deg=self.random.uniform(0, 360))
        rays, step = camera.resized(VIEW_SIZE // 2).rays(), self.random.choice([1, -1])
        columns, rows = sphere.to_pixels(rays, len(scene.target))
        target = scene.target[rows.astype(int), columns.astype(int) % scene.target.shape[1]]
        target[..., 0] -= np.log(np.linalg.norm(rays, axis=-1))
        srgb = develop(camera.view(scene.panorama), self.random)
        return srgb[:, ::step], self.cues[index], target[:, ::step]

    def draw(self, size: int, device: torch.device) -> Tensors:
        columns = zip(*(self._sample() for _ in range(size)), strict=True)
        tensors = (channels_first(list(column)).to(device) for column in columns)
        return dict(zip(("srgb", "cues", "target"), tensors, strict=True))


def gradient_loss(log_depth: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """DeMoN's scale-invariant gradient loss, on maps (B, H, W).

    For inverse depths a and b, (b - a) / (b + a) is tanh of half their log ratio.
    """
    total = log_depth.new_zeros(())
    for spacing in (spacing for spacing in SPACINGS if spacing < min(known.shape[1:])):
        here, below = slice(None, -spacing), slice(spacing, None)
        squares = [
            (
                ((log_depth[:, here, here] - log_depth[there]) / 2).tanh()
                - ((truth[:, here, here] - truth[there]) / 2).tanh()
            ).square()
            * known[there]
            for there in ((..., below, here), (..., here, below))
        ]
        total = total + weighted_mean((sum(squares) + 1e-8) ** 0.5, known[:, here, here])
    return total


def depth_losses(network: nn.Module, batch: Tensors) -> Tensors:
    inputs = [batch[name] for name in ("tokens", "srgb", "cues") if name in batch]
    log_depth, sky, level = network(*inputs).contiguous().unbind(1)
    truth, is_sky, is_level, known = batch["target"].contiguous().unbind(1)
    error = log_depth - truth
    scale = (error * known).sum((1, 2), keepdim=True) / (known.sum((1, 2), keepdim=True) + 1)
    entropy = functional.binary_cross_entropy_with_logits
    return {
        "gradient": gradient_loss(log_depth, truth, known),
        "shape": weighted_mean((error - scale).abs(), known),
        "scale": 0.2 * scale.abs().mean(),
        "sky": entropy(sky, is_sky, known + is_sky),
        "level": 0.5 * entropy(level, is_level, known + is_sky),
    }

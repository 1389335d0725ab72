"""Examples and losses for the survey network."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from ..arrays import Array
from ..calibration.field import perspective_field
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import LUMINANCE
from ..inference.views import (
    SURVEY_BLURS,
    SURVEY_PIXELS,
    frame_size,
    log_focal,
    patch_places,
    random_frame,
)
from ..io.files import read_exr
from ..lighting.key import split_key, total_light
from ..networks.spec import MAP_HEIGHT, PATCH
from .feed import Tensors
from .gan.scenes import exposure
from .library import Entry, readable
from .photos import Photo, develop
from .shards import Example
from .supervised import weighted_mean

TALLEST = 1024
SOFTEST = 0.85  # no view has less detail than this share of its pixels
KEY_HEIGHT = 256  # of the panorama in which the key light is found
BRIGHTEST = 2  # of white; `develop` may darken a view, but not by more
TRIMS = (0.08, 0.2)  # the least and the most that a crop takes from each side
KEY_CONCENTRATION = 30  # of the lobe that stands for the key light's true direction
WEIGHTS = {"field": 4, "focal": 1.5, "key_direction": 0.1, "key_share": 0.5, "key_looks": 0.2}


@dataclass(frozen=True)
class KeyTarget:
    direction: Array
    values: Array  # 1 if known, then the share, the log radius and the log tint


UNKNOWN_KEY = KeyTarget(np.zeros(3, np.float32), np.zeros(6, np.float32))


def _key_target(panorama: Array) -> KeyTarget:
    dome, key = split_key(panorama)
    ratio = (key.irradiance + 1e-9) / sphere.integrate(dome)
    tint = np.log(ratio / (ratio @ LUMINANCE)).clip(-1, 1)
    share = key.power / total_light(panorama)
    return KeyTarget(key.direction, np.array([1, share, math.log(key.radius_deg), *tint]))


@lru_cache(maxsize=4)
def _key_of_file(path: Path | None) -> KeyTarget:
    return _key_target(read_exr(path)) if path and path.exists() else UNKNOWN_KEY


def _example(linear: Array, camera: Camera, key: KeyTarget, rng: random.Random) -> Example:
    size = frame_size(camera.width / camera.height, SURVEY_PIXELS)
    srgb = develop(cv2.resize(linear, size, interpolation=cv2.INTER_AREA), rng)
    srgb = cv2.GaussianBlur(srgb, (0, 0), rng.uniform(SURVEY_BLURS[0], SURVEY_BLURS[2]))
    field = perspective_field(camera, (size[1] // PATCH, size[0] // PATCH))
    direction = Camera(1, 1, 90, yaw_deg=camera.yaw_deg).axes @ key.direction
    if rng.random() < 0.5:
        srgb = srgb[:, ::-1]
        field = field[:, ::-1] * [-1, 1]
        direction[0] *= -1
    focal = np.array(log_focal(camera))
    return Example(srgb, {"field": field, "focal": focal, "towards": direction, "key": key.values})


def from_photos(photos: Iterable[Photo], rng: random.Random) -> Iterator[Example]:
    """Each photo, and a crop of it as a longer lens would give."""
    for photo in (photo for photo in photos if photo.is_calibrated):
        key = _key_of_file(photo.panorama)
        camera = photo.camera
        yield _example(photo.linear, camera, key, rng)
        trim = rng.uniform(*TRIMS)
        top, left = round(trim * camera.height), round(trim * camera.width)
        zoomed = camera.cropped(left, top, camera.width - left, camera.height - top)
        yield _example(photo.linear[top:-top, left:-left], zoomed, key, rng)


def from_panoramas(entries: list[Entry], count: int, rng: random.Random) -> Iterator[Example]:
    """Up to `count` views, each from a panorama that is sharp enough for its lens."""
    heights = {entry: len(panorama) for entry, panorama in readable(entries, TALLEST)}
    shots = defaultdict[Entry, list[Camera]](list)
    for camera in (random_frame(rng, SURVEY_PIXELS) for _ in range(count)):
        if sharp := [
            entry for entry, height in heights.items() if height > math.pi * SOFTEST * camera.focal
        ]:
            shots[rng.choice(sharp)].append(camera)
    for entry, panorama in readable(shots, TALLEST):
        key = _key_target(sphere.resize(panorama, KEY_HEIGHT)) if entry.is_hdr else UNKNOWN_KEY
        for camera in shots[entry]:
            view = camera.resized(2 * camera.width).view(panorama)
            exposed = np.minimum(view * exposure(view[::8, ::8], entry.is_hdr), BRIGHTEST)
            yield _example(exposed, camera, key, rng)


def _laplace(error: Tensor, log_scale: Tensor) -> Tensor:
    """The negative log likelihood, scaled so that the hard examples still count."""
    return ((error.abs() / log_scale.exp() + log_scale) * (log_scale.detach() / 2).exp()).mean()


def survey_losses(network: nn.Module, batch: Tensors) -> Tensors:
    tokens = batch["tokens"]
    places = tokens.new_tensor(patch_places(*tokens.shape[2:])).permute(2, 0, 1)[None]
    field, lens, key, key_map = network(tokens, places)
    known = batch["key"][:, 0]
    share = batch["key"][:, 1]
    looks = batch["key"][:, 2:]
    bins = tokens.new_tensor(sphere.directions(MAP_HEIGHT)).flatten(0, 1)
    towards = (KEY_CONCENTRATION * (batch["towards"][:, None] * bins).sum(2)).softmax(1)
    surprise = functional.cross_entropy(key_map, towards, reduction="none")
    wrong_share = functional.binary_cross_entropy_with_logits(key[:, 0], share, reduction="none")
    losses = {
        "field": _laplace(field[:, :2] - batch["field"], field[:, 2:]),
        "focal": _laplace(lens[:, 0] - batch["focal"], lens[:, 1]),
        "key_direction": weighted_mean(surprise, share),
        "key_share": weighted_mean(wrong_share, known),
        "key_looks": weighted_mean((key[:, 1:] - looks).abs(), share[:, None]),
    }
    return {name: WEIGHTS[name] * loss for name, loss in losses.items()}

"""Frames as the backbone sees them, and the cameras that training views are drawn from."""

import math
import random

import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from ..networks.spec import PATCH

BACKBONE_PIXELS = 224 * 224
# The survey sees pictures small and soft. Narrow views of training panoramas are blurrier than
# wide ones, and at any finer detail it would read the lens from that, and misread every photo.
SURVEY_PIXELS = 140 * 140
SURVEY_BLURS = (0.5, 0.7, 1.0)  # pixels: the least in training, in use, the most in training
ASPECTS = (4 / 3, 4 / 3, 4 / 3, 3 / 2, 3 / 2, 16 / 9, 1.0, 3 / 4, 2 / 3, 3.2)


def frame_size(aspect: float, pixels: int) -> tuple[int, int]:
    """The width and height, in whole patches, nearest to an aspect ratio and an area."""
    aspect = min(max(aspect, 1 / 6), 6)
    rows = math.sqrt(pixels / aspect) / PATCH
    return round(rows * aspect) * PATCH, round(rows) * PATCH


def random_frame(rng: random.Random, pixels: int) -> Camera:
    """A hand-held camera."""
    width, height = frame_size(rng.choice(ASPECTS), pixels)
    long_side = math.radians(rng.triangular(15, 110, 55))
    hfov = 2 * math.degrees(math.atan(math.tan(long_side / 2) * width / max(width, height)))
    wild = rng.random() < 0.3
    pitch = rng.uniform(-50, 35) if wild else rng.gauss(-4, 12 * min(1, height / width * 1.4))
    roll = rng.gauss(0, 10 if rng.random() < 0.5 else 2.5)
    return Camera(width, height, hfov, pitch, roll, rng.uniform(-180, 180))


def patch_places(rows: int, columns: int) -> Array:
    """Each patch's centre (x, y) from the picture's, in units of the root of its area."""
    x, y = (np.arange(count, dtype=np.float32) + 0.5 - count / 2 for count in (columns, rows))
    return np.stack(np.meshgrid(x, y), -1) / np.float32(math.sqrt(rows * columns))


def log_focal(camera: Camera) -> float:
    """The focal length, in the units of `patch_places`."""
    return math.log(camera.focal / math.sqrt(camera.width * camera.height))

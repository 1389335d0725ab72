"""The cameras that photographers use, as a distribution to draw training views from."""

import math
import random

from .camera import Camera

PATCH = 14  # the backbone's; frames are whole numbers of patches
ASPECTS = (4 / 3, 4 / 3, 4 / 3, 3 / 2, 3 / 2, 16 / 9, 1.0, 3 / 4, 2 / 3, 3.2)


def frame_size(aspect: float, pixels: int) -> tuple[int, int]:
    """The width and height, in whole patches, nearest to an aspect ratio and an area."""
    aspect = min(max(aspect, 1 / 6), 6)
    rows = math.sqrt(pixels / aspect) / PATCH
    return round(rows * aspect) * PATCH, round(rows) * PATCH


def random_frame(rng: random.Random, pixels: int, narrowest: float = 20) -> Camera:
    """A hand-held camera. `narrowest` limits the field of view along the longer side."""
    width, height = frame_size(rng.choice(ASPECTS), pixels)
    long_side = math.radians(rng.triangular(narrowest, 115, max(narrowest, 62)))
    hfov = 2 * math.degrees(math.atan(math.tan(long_side / 2) * width / max(width, height)))
    wild = rng.random() < 0.3
    pitch = rng.uniform(-50, 35) if wild else rng.gauss(-4, 12 * min(1, height / width * 1.4))
    roll = rng.gauss(0, 10 if rng.random() < 0.5 else 2.5)
    return Camera(width, height, hfov, pitch, roll, rng.uniform(-180, 180))

"""Training photos: read from RGB-D pairs, and made to look as varied as real ones."""

import json
import logging
import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ..camera import Camera
from ..colour import Array, to_srgb
from ..errors import PanoError
from ..files import read_exr
from ..plate import read_plate
from ..views import BACKBONE_PIXELS, frame_size

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photo:
    linear: Array
    depth: Array  # z-depth in camera heights; inf is sky, and 0 is unknown
    camera: Camera
    panorama: Path | None  # of the same light

    def mirrored(self) -> "Photo":
        camera = replace(self.camera, roll_deg=-self.camera.roll_deg)
        return Photo(self.linear[:, ::-1], self.depth[:, ::-1], camera, self.panorama)


def read_photos(folders: Iterable[Path]) -> Iterator[Photo]:
    """Each NAME.jpg that has NAME.exr (metres) and NAME.json (its camera) beside it."""
    for path in sorted(path for folder in folders for path in folder.glob("[!.]*.json")):
        try:
            record = json.loads(path.read_text(encoding="utf-8"))
            camera = Camera(**record["camera"])
            size = frame_size(camera.width / camera.height, BACKBONE_PIXELS)
            depth = read_exr(path.with_suffix(".exr")) / record["camera_height"]
            linear = read_plate(path.with_suffix(".jpg")).linear()
        except (PanoError, OSError, RuntimeError, KeyError, TypeError, ValueError) as error:
            log.warning("Skipped %s: %s", path, error)
            continue
        yield Photo(
            cv2.resize(linear, size, interpolation=cv2.INTER_AREA),
            cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT),
            camera.resized(*size),
            path.parent / record["panorama"] if record.get("panorama") else None,
        )


def develop(linear: Array, rng: random.Random) -> Array:
    """sRGB as some camera might give it: exposure, white balance, contrast, sharpening, grain."""
    warmth, stops = rng.gauss(0, 0.08), rng.uniform(-0.8, 0.6)
    gain = np.array([math.exp(warmth), 1, math.exp(-warmth)], np.float32) * 2**stops
    srgb = to_srgb(linear * gain)
    srgb += rng.uniform(0, 0.7) * (srgb * srgb * (3 - 2 * srgb) - srgb)
    srgb += rng.uniform(-0.3, 0.9) * (srgb - cv2.GaussianBlur(srgb, (0, 0), 0.8))
    grain = np.random.default_rng(rng.getrandbits(32)).standard_normal(srgb.shape[:2], np.float32)
    return np.clip(srgb + rng.uniform(0, 0.012) * grain[..., None], 0, 1)

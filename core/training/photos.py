"""Training photos: read from RGB-D pairs, and made to look as varied as real ones."""

import logging
import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..arrays import Array
from ..errors import PanoError
from ..geometry.camera import Camera
from ..imaging.colour import luminance, to_srgb
from ..inference.runtime import Runtime
from ..inference.views import BACKBONE_PIXELS, frame_size
from ..io.files import read_exr, read_json
from ..options import Options
from ..pipeline import Shot
from ..plate import read_plate
from .library import PICTURE_SUFFIXES

DEPTH_ENDINGS = (".exr", "_depth.exr", "_depth.png", ".depth.png")
STYLED_SHARE = 0.7  # of pictures, which get a camera maker's look
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photo:
    linear: Array
    depth: Array  # z-depth in camera heights; inf is sky, and 0 is unknown
    camera: Camera
    is_calibrated: bool  # whether the camera is known, not estimated
    panorama: Path | None  # of the same light

    def mirrored(self) -> "Photo":
        camera = replace(self.camera, roll_deg=-self.camera.roll_deg)
        return replace(self, linear=self.linear[:, ::-1], depth=self.depth[:, ::-1], camera=camera)


def _depth_file(picture: Path) -> Path | None:
    beside = [picture.with_name(picture.stem + end) for end in DEPTH_ENDINGS]
    apart = [picture.parent.parent / "depth" / (picture.stem + end) for end in (".exr", ".png")]
    return next((path for path in beside + apart if path != picture and path.exists()), None)


def _read_depth(path: Path) -> Array:
    depth = read_exr(path) if path.suffix == ".exr" else np.asarray(Image.open(path), np.float32)
    if depth.ndim == 3 and (depth[..., :1] != depth).any():
        raise PanoError(f"{path.name} is a colour picture, not a depth map")
    depth = np.nan_to_num(np.atleast_3d(depth)[..., 0], posinf=np.inf)
    if not (np.isfinite(depth) & (depth > 0)).any():
        raise PanoError(f"{path.name} holds no depth")
    return depth


def _read_sidecar(path: Path) -> dict[str, Any]:
    record = read_json(path)
    for name, value in {**record["camera"], "camera_height": record["camera_height"]}.items():
        if not (isinstance(value, int | float) and math.isfinite(value)):
            raise PanoError(f"{path.name}: {name} must be a finite number, not {value!r}")
    return record


def _read_photo(picture: Path, depth_file: Path, runtime: Runtime) -> Photo:
    """Without a record of its camera, our own models give that, and the depth's unit."""
    plate = read_plate(picture)
    sidecar = picture.with_suffix(".json")
    size = frame_size(plate.size[0] / plate.size[1], BACKBONE_PIXELS)
    depth = cv2.resize(_read_depth(depth_file), size, interpolation=cv2.INTER_NEAREST_EXACT)
    linear = plate.linear(size)
    if sidecar.exists():
        record = _read_sidecar(sidecar)
        camera = Camera(**record["camera"]).resized(*size)
        panorama = picture.parent / record["panorama"] if record.get("panorama") else None
        return Photo(linear, depth / record["camera_height"], camera, True, panorama)
    shot = Shot(plate, Options(), runtime)
    known = np.isfinite(depth) & (depth > 0)
    ours = np.exp(cv2.resize(shot.plate_view.log_depth, size))
    unit = np.median(depth[known] / ours[known])
    return Photo(linear, depth / unit, shot.camera.resized(*size), False, None)


def read_photos(folders: Iterable[Path]) -> Iterator[Photo]:
    """Each picture under the folders that has a depth map. Unusable pairs are named and skipped."""
    runtime = Runtime()
    for path in sorted(path for folder in folders for path in folder.rglob("[!.]*")):
        is_picture = path.suffix.lower() in PICTURE_SUFFIXES and path.parent.name != "depth"
        if is_picture and (depth_file := _depth_file(path)):
            try:
                yield _read_photo(path, depth_file, runtime)
            except (PanoError, OSError, RuntimeError, KeyError, TypeError, ValueError) as error:
                log.warning("Skipped %s: %s", path, error)


def as_calibrated(camera: Camera, rng: random.Random) -> Camera:
    """As wrong as calibration leaves it."""
    return replace(
        camera,
        hfov_deg=camera.hfov_deg * rng.uniform(0.88, 1.12),
        pitch_deg=camera.pitch_deg + rng.gauss(0, 2),
        roll_deg=camera.roll_deg + rng.gauss(0, 1),
    )


def random_gain(rng: random.Random) -> Array:
    """Some camera's exposure and white balance, for each channel."""
    warmth = rng.gauss(0, 0.08)
    stops = rng.uniform(-0.7, 0.9)
    return np.array([math.exp(warmth), 1, math.exp(-warmth)], np.float32) * 2**stops


def tone(linear: Array, rng: random.Random) -> Array:
    """sRGB as some camera might give it: lifted shadows, contrast, colour, sharpening, grain."""
    srgb = to_srgb(linear)
    if rng.random() < STYLED_SHARE:
        srgb += rng.uniform(0, 0.5) * srgb * (1 - srgb) ** 3
        srgb += rng.uniform(0, 0.6) * (srgb * srgb * (3 - 2 * srgb) - srgb)
        srgb += rng.uniform(-0.2, 0.35) * (srgb - luminance(srgb)[..., None])
        haze = rng.uniform(0, 0.25) ** 2
        srgb += haze * (1 - srgb)
    srgb += rng.uniform(-0.3, 0.9) * (srgb - cv2.GaussianBlur(srgb, (0, 0), 0.8))
    grain = np.random.default_rng(rng.getrandbits(32)).standard_normal(srgb.shape[:2], np.float32)
    return np.clip(srgb + rng.uniform(0, 0.012) * grain[..., None], 0, 1)


def develop(linear: Array, rng: random.Random) -> Array:
    return tone(linear * random_gain(rng), rng)

"""The artist's own panorama, in place of an invented one."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import luminance
from ..io.files import stamp
from ..lighting.panorama import Panorama
from ..options import RANGES
from ..plate import Plate, read_plate
from .paste import paste

METER_SIZE = 64
ASPECT_SLACK = 0.02  # how far from 2:1 a panorama may be
TALLEST = int(RANGES["width"][1]) // 2


def check_panorama_size(path: Path, width: int, height: int) -> None:
    if abs(width - 2 * height) > ASPECT_SLACK * width:
        raise PanoError(f"{path}: {width}x{height} is not a 2:1 panorama")


def read_panorama(path: Path) -> Array:
    pixels = read_plate(path).linear()
    height, width = pixels.shape[:2]
    check_panorama_size(path, width, height)
    return pixels if width == 2 * height else sphere.resize(pixels, height)


@lru_cache(1)
def _remembered(path: Path, _stamp: object) -> Array:
    pixels = read_panorama(path)
    return sphere.resize(pixels, TALLEST) if len(pixels) > TALLEST else pixels


def own_hdri(path: Path) -> Array:
    """Decoded once for a whole batch, or a drag of the Turn slider; again if the file changes."""
    return _remembered(path.absolute(), stamp(path))


def around_plate(
    hdri: Array, turn_deg: float, plate: Plate, camera: Camera, width: int
) -> Panorama:
    """Turned, exposed to match the plate, and with the plate pasted in."""
    turned = np.roll(sphere.resize(hdri, width // 2), round(turn_deg / 360 * width), 1)
    behind = sphere.sample(sphere.resize(turned, 4 * METER_SIZE), camera.rays((METER_SIZE,) * 2))
    ours, theirs = (np.median(luminance(x)) for x in (plate.linear((METER_SIZE,) * 2), behind))
    panorama = Panorama.split(turned * np.float32(ours / theirs if ours and theirs else 1))
    paste(panorama.dome, plate, camera)
    return panorama

"""What the index keeps of one panorama: enough to choose it and turn it, without opening it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..arrays import Array
from ..errors import PanoError
from ..gan.hdri import check_panorama_size, read_panorama
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure, smoothstep, to_bytes, to_srgb
from ..inference.runtime import Runtime
from ..lighting.key import split_key, total_light

HEADINGS = 6
VIEW = (168, 126)  # pixels; half of what a plate gets, which halves the time to index
VIEW_HFOV_DEG = 70
SOURCE_HEIGHT = 256
THUMBNAIL_HEIGHT = 96
NEARLY_WHITE = 0.8  # in a picture that is clipped, what passes this was probably brighter
CLIPPED_GAIN = 3.0
CLIPPED_BLUR_DEG = 1.5  # so that a window's middle is brighter than its rim, and a speck is not


@dataclass(frozen=True)
class Description:
    views: Array  # (HEADINGS, S): each level view's class token, from straight ahead to the right
    sun: Array  # its strongest source's direction, and that source's share of all light
    thumbnail: NDArray[np.uint8]  # sRGB


def read_radiance(path: Path, tallest: int) -> Array:
    """At most this tall. Clipped highlights are given a likely brightness."""
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as header:
        check_panorama_size(path, *header.size)  # asset folders are full of large textures
    pixels = read_panorama(path)
    pixels = sphere.resize(pixels, min(len(pixels), tallest))
    if not pixels.any():
        raise PanoError(f"{path}: it is all black")
    if pixels.max() > 1:
        return pixels
    small = sphere.resize(pixels, min(len(pixels), SOURCE_HEIGHT))
    clipped = sphere.blur(smoothstep(NEARLY_WHITE, 1, small.min(2)), CLIPPED_BLUR_DEG)
    gain = sphere.resize(clipped**2, len(pixels))[..., None]
    return pixels * (1 + CLIPPED_GAIN * gain * pixels)


def describe(radiance: Array, runtime: Runtime) -> Description:
    views = []
    for heading in np.linspace(0, 360, HEADINGS, endpoint=False):
        view = Camera(*VIEW, VIEW_HFOV_DEG, yaw_deg=heading).view(radiance)
        class_token, _ = runtime.run("backbone", to_srgb(view * auto_exposure(view)))
        views.append(class_token)
    small = sphere.resize(radiance, THUMBNAIL_HEIGHT)
    _, key = split_key(small)
    sun = np.array([*key.direction, key.power / total_light(small)], np.float32)
    return Description(np.stack(views), sun, to_bytes(small * auto_exposure(small)))

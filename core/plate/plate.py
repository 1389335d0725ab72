"""The upright photo that every stage starts from."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure, to_linear, to_srgb
from ..imaging.encoding import LINEAR, SRGB, Encoding
from ..imaging.picture import Picture
from ..io.files import write_exr
from ..io.png import write_png
from .bars import Bars
from .clip import Clip
from .solar import ExifSun

WORKING_SIDE = 1536  # the stages read a copy of at most this size
GAMUT_TOLERANCE = 0.01  # of linear light, outside 0..1
WIDE_GAMUT_SHARE = 0.001  # of the pixels
MOST_WIDE_GAMUT_PIXELS = 51_000_000  # Blender takes six times the memory for a float picture


@dataclass(frozen=True)
class Plate:
    """`pixels` are the scene, as the stages read it: in Rec. 709, and without any bars.

    `original` is the whole frame as its file holds it, which the composite is laid over.
    """

    pixels: NDArray[Any]  # (H, W, 3): 8-bit or 16-bit sRGB codes, or float32 linear light
    exif_hfov_deg: float | None = None
    camera: Camera | None = None  # when the file holds a solved one
    camera_height: float | None = None  # metres, likewise
    exif_sun: ExifSun | None = None
    original: Picture | None = None
    bars: Bars = field(default_factory=Bars)
    notes: tuple[str, ...] = ()  # for the user: what the file holds that could not be used
    clip: Clip | None = None  # if it is the first of several frames

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def is_linear(self) -> bool:
        return self.pixels.dtype.kind == "f"

    @property
    def encoding(self) -> Encoding:
        """Of `pixels`."""
        return LINEAR if self.is_linear else SRGB

    @property
    def frame(self) -> Picture:
        return self.original or Picture(self.pixels, self.encoding)

    def size_within(self, longest: float) -> tuple[int, int]:
        width, height = self.size
        scale = min(1, longest / max(width, height))
        return max(1, round(width * scale)), max(1, round(height * scale))

    @cached_property
    def _working_copy(self) -> NDArray[Any]:
        return _resized(self.pixels, self.size_within(WORKING_SIDE))

    def linear(self, size: tuple[int, int] | None = None) -> Array:
        small = size is not None and max(size) <= WORKING_SIDE
        pixels = _resized(self._working_copy if small else self.pixels, size or self.size)
        return pixels if self.is_linear else to_linear(pixels)

    @cached_property
    def exposure(self) -> float:
        """The gain that makes a linear plate, whose scale is arbitrary, look like a photo."""
        return auto_exposure(self.linear((64, 64))) if self.is_linear else 1.0

    @property
    def white(self) -> float:
        """The radiance that the plate shows as white."""
        return 1 / self.exposure

    def exposed(self, size: tuple[int, int] | None = None) -> Array:
        """Linear light with white at 1."""
        return self.linear(size) * self.exposure

    def srgb(self, size: tuple[int, int]) -> Array:
        """As the networks see it, in 0..1."""
        return to_srgb(self.exposed(size))

    def write(self, path: Path) -> None:
        """Save `pixels`, without tags: as EXR if they are linear, else as PNG."""
        _write(path, self.pixels)

    def write_copy(self, folder: Path) -> Path:
        """Save the whole frame for a renderer, in Rec. 709. Bars have an alpha of 0."""
        frame = self.frame
        if self.is_linear:
            pixels = frame.converted(LINEAR, np.float32).pixels
        elif self._exceeds_srgb():
            pixels = frame.converted(LINEAR, np.float16).pixels
        elif any(self.bars):
            pixels = frame.converted(SRGB, self.pixels.dtype).pixels
        else:
            pixels = self.pixels
        is_float = pixels.dtype.kind == "f"
        if any(self.bars):
            alpha = np.zeros_like(pixels[..., 0])
            alpha[self.bars.window(pixels)] = 1 if is_float else np.iinfo(pixels.dtype).max
            pixels = np.dstack([pixels, alpha])
        path = folder / ("plate.exr" if is_float else "plate.png")
        _write(path, pixels)
        return path

    def _exceeds_srgb(self) -> bool:
        width, height = self.size
        if width * height > MOST_WIDE_GAMUT_PIXELS:
            return False
        outside = np.abs(self.frame.sample() - 0.5).max(2) > 0.5 + GAMUT_TOLERANCE
        return bool(outside.mean() > WIDE_GAMUT_SHARE)


def _write(path: Path, pixels: NDArray[Any]) -> None:
    if pixels.dtype.kind == "f":
        write_exr(path, pixels)
    else:
        write_png(path, pixels)


def _resized(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    shrinks = size[0] <= pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)

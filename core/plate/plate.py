"""The upright photo that every stage starts from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from ..arrays import Array
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure, to_linear, to_srgb
from ..io.files import atomic, write_exr

WORKING_SIDE = 1536  # the stages read a copy of at most this size


@dataclass(frozen=True)
class Plate:
    pixels: NDArray[Any]  # (H, W, 3): 8-bit or 16-bit sRGB codes, or float32 linear light
    exif_hfov_deg: float | None = None
    camera: Camera | None = None  # when the file holds a solved one
    camera_height: float | None = None  # metres, likewise

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def is_linear(self) -> bool:
        return self.pixels.dtype.kind == "f"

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

    def srgb(self, size: tuple[int, int]) -> Array:
        """As the networks see it, in 0..1."""
        return to_srgb(self.linear(size) * self.exposure)

    def write(self, path: Path) -> None:
        """Save it whole, upright and without tags: as EXR if it is linear, else as PNG."""
        if self.is_linear:
            write_exr(path, self.pixels)
        else:
            with atomic(path) as draft:
                draft.write_bytes(
                    cv2.imencode(".png", cv2.cvtColor(self.pixels, cv2.COLOR_RGB2BGR))[1]
                )

    def write_copy(self, folder: Path) -> Path:
        path = folder / ("plate.exr" if self.is_linear else "plate.png")
        self.write(path)
        return path


def _resized(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    shrinks = size[0] <= pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)

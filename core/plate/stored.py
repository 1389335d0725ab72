"""What a decoder finds in a file, and the picture that this stands for."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..errors import PanoError
from ..imaging.encoding import Encoding
from ..imaging.icc import apply_profile
from ..imaging.picture import Picture
from .tags import Tags

MOST_PIXELS = 201_000_000  # 200 megapixels, as phone sensors round it
BRIGHTEST = 1e6
PLAUSIBLE_PIXEL_ASPECTS = (0.25, 4)
# For each EXIF orientation: whether to swap rows with columns, then the step down and across.
TO_UPRIGHT = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise PanoError(f"{width}x{height} is past the limit of 200 megapixels")


def split_alpha(pixels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Grey or RGB pixels, apart from the alpha that may follow them as a last channel."""
    channels = np.atleast_3d(pixels)
    count = channels.shape[2]
    colour = channels[..., :3] if count >= 3 else channels[..., 0]
    return colour, channels[..., -1] if count in (2, 4) else None


@dataclass(frozen=True)
class Stored:
    pixels: NDArray[Any]  # grey (H, W), RGB (H, W, 3) or CMYK (H, W, 4); uint8, uint16 or float32
    encoding: Encoding | None = None  # if a tag names it; that outranks the profile
    profile: bytes | None = None  # ICC
    orientation: int = 1
    pixel_aspect: float = 1.0  # a pixel's width over its height
    tags: Tags = field(default_factory=Tags)
    alpha: NDArray[Any] | None = None  # (H, W); a photo ignores it, and a mask does not

    def picture(self) -> Picture:
        """Upright RGB with square pixels, all of them finite."""
        pixels = self.pixels if self.pixels.ndim == 3 else np.dstack([self.pixels] * 3)
        if pixels.dtype.kind == "f":
            pixels = np.clip(np.nan_to_num(pixels, copy=False), -BRIGHTEST, BRIGHTEST)
        encoding = self.encoding
        if encoding is None:
            pixels, encoding = apply_profile(pixels, self.profile)
        return Picture(self._upright(self._squared(pixels)), encoding)

    def _squared(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """The squeezed side is stretched, so that no detail is lost."""
        aspect = self.pixel_aspect
        least, most = PLAUSIBLE_PIXEL_ASPECTS
        if not least <= aspect <= most or abs(aspect - 1) < 0.005:
            return pixels
        height, width = pixels.shape[:2]
        size = round(width * max(aspect, 1)), round(height / min(aspect, 1))
        check_size(*size)
        return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)

    def _upright(self, pixels: NDArray[Any]) -> NDArray[Any]:
        swaps, down, across = TO_UPRIGHT.get(self.orientation, TO_UPRIGHT[1])
        return np.ascontiguousarray((cv2.transpose(pixels) if swaps else pixels)[::down, ::across])

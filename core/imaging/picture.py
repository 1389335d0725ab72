"""A picture in its file's own encoding, at its file's own depth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays import Array
from .encoding import Encoding

BAND_PIXELS = 1_000_000  # a 200-megapixel picture would take 2.4 GB as floats, so work in bands
SAMPLE_SIDE = 512


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[Any]  # (H, W, 3): 8-bit or 16-bit codes, or float32 linear light
    encoding: Encoding

    @property
    def is_hdr(self) -> bool:
        """Whether its format can hold light above white."""
        return self.pixels.dtype.kind == "f" or self.encoding.is_hdr

    def sample(self) -> Array:
        """An even scatter of its pixels, in linear Rec. 709."""
        step = 1 + max(self.pixels.shape) // SAMPLE_SIDE
        return self.encoding.decode(np.ascontiguousarray(self.pixels[::step, ::step]))

    def bands(self) -> Iterator[tuple[slice, Array]]:
        """Its rows, a few at a time, with their light in linear Rec. 709."""
        height, width = self.pixels.shape[:2]
        step = max(1, BAND_PIXELS // width)
        for start in range(0, height, step):
            rows = slice(start, min(start + step, height))
            yield rows, self.encoding.decode(self.pixels[rows])

    def converted(
        self,
        encoding: Encoding,
        dtype: DTypeLike,
        change: Callable[[slice, Array], Array] | None = None,
    ) -> "Picture":
        """In another encoding or depth. `change` is given each of `bands`, and returns new light.

        If only the light changes, each pixel that it leaves alone keeps its exact numbers.
        """
        result = np.empty(self.pixels.shape, dtype)
        is_same_format = encoding is self.encoding and result.dtype == self.pixels.dtype
        for rows, light in self.bands():
            changed = change(rows, light) if change else light
            result[rows] = encoding.encode(changed, dtype)
            if is_same_format:
                red, green, blue = np.moveaxis(changed == light, -1, 0)
                np.copyto(result[rows], self.pixels[rows], where=(red & green & blue)[..., None])
        return Picture(result, encoding)

"""How a file's numbers stand for light: a transfer curve, and primaries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays import Array
from .colour import REC_709, matrix_to_rec_709, srgb_curve

Curve = Callable[[Array], Array]  # from a signal in 0..1 to linear light, where diffuse white is 1

TABLE_STEPS = 65536
HALF_AN_8_BIT_CODE = 0.5 / 255
MATRIX_TOLERANCE = 2e-3  # profiles round their primaries to about this


def linear_curve(signal: Array) -> Array:
    return signal


@dataclass(frozen=True, eq=False)
class Encoding:
    """`png_chunks` and `exr_header` declare it in a file, so that a composite can be saved in it.

    Floating-point pixels are always linear: the curves are for integer codes.
    """

    curves: tuple[Curve, Curve, Curve] = (srgb_curve,) * 3
    to_rec_709: Array = field(default_factory=lambda: np.eye(3, dtype=np.float32))
    png_chunks: Mapping[bytes, bytes] = field(default_factory=dict)
    exr_header: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        curve: Curve,
        primaries: Sequence[float] = REC_709,
        png_chunks: Mapping[bytes, bytes] | None = None,
    ) -> "Encoding":
        """`primaries` are x and y of red, green, blue and white."""
        header = {"chromaticities": tuple(primaries)} if tuple(primaries) != REC_709 else {}
        return cls((curve, curve, curve), matrix_to_rec_709(primaries), png_chunks or {}, header)

    @cached_property
    def _light(self) -> Array:
        """(3, TABLE_STEPS): the light that each 16-bit code of each channel stands for."""
        signal = np.linspace(0, 1, TABLE_STEPS)
        return np.array([curve(signal) for curve in self.curves], np.float32)

    @cached_property
    def _signal(self) -> Array:
        """The inverse, by the square root of the light, which gives the shadows enough steps."""
        light = np.linspace(0, 1, TABLE_STEPS) ** 2
        signal = np.linspace(0, 1, TABLE_STEPS)
        return np.array([np.interp(light, channel, signal) for channel in self._light])

    @property
    def is_hdr(self) -> bool:
        """Whether its codes reach well above white."""
        return bool(self._light.max() > 1.5)

    @cached_property
    def has_rec_709_primaries(self) -> bool:
        return np.allclose(self.to_rec_709, np.eye(3), atol=MATRIX_TOLERANCE)

    @cached_property
    def is_srgb(self) -> bool:
        """Whether it is sRGB in effect, as most embedded profiles are."""
        error = np.abs(self._light - SRGB._light).max()
        return self.has_rec_709_primaries and bool(error < HALF_AN_8_BIT_CODE)

    def decode(self, pixels: NDArray[Any]) -> Array:
        """Linear Rec. 709, in which a colour from a wider gamut has a negative channel."""
        if pixels.dtype.kind == "f":
            light = pixels
        else:
            tables = self._light[:, :: (TABLE_STEPS - 1) // np.iinfo(pixels.dtype).max]
            light = _looked_up(tables, pixels)
        return light if self.has_rec_709_primaries else cv2.transform(light, self.to_rec_709)

    def encode(self, linear: Array, dtype: DTypeLike) -> NDArray[Any]:
        """The inverse of `decode`. Integer codes clip at black and white."""
        if not self.has_rec_709_primaries:
            linear = cv2.transform(linear, np.linalg.inv(self.to_rec_709))
        if np.dtype(dtype).kind == "f":
            return linear
        steps = (np.sqrt(np.clip(linear, 0, 1)) * (TABLE_STEPS - 1) + 0.5).astype(np.uint16)
        return _looked_up(np.rint(self._signal * np.iinfo(dtype).max).astype(dtype), steps)


def _looked_up(tables: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
    """Each channel of (H, W, 3) through its own row of the tables."""
    if (tables == tables[0]).all():
        return tables[0].take(indices)
    return np.dstack([table.take(indices[..., index]) for index, table in enumerate(tables)])


SRGB = Encoding()
LINEAR = Encoding.of(linear_curve)

"""Linear Rec. 709 light and its sRGB encoding."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
REC_709 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, 0.3127, 0.3290)
MIDDLE_EXPOSURE = 0.25


def luminance(linear: Array) -> Array:
    return (linear.reshape(-1, 3) @ LUMINANCE).reshape(linear.shape[:-1])


def to_srgb(linear: Array) -> Array:
    """Clip to 0..1 and encode."""
    x = np.clip(linear, 0, 1)
    return np.where(x < 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055).astype(np.float32)


@cache
def _byte_table() -> NDArray[np.uint8]:
    return np.round(to_srgb(np.linspace(0, 1, 65536)) * 255).astype(np.uint8)


def to_bytes(linear: Array) -> NDArray[np.uint8]:
    """8-bit sRGB, through a table, which is several times quicker than `to_srgb`."""
    return _byte_table().take((np.clip(linear, 0, 1) * 65535 + 0.5).astype(np.uint16))


def to_linear(codes: NDArray[np.integer]) -> Array:
    """Decode 8-bit or 16-bit sRGB."""
    x = np.linspace(0, 1, np.iinfo(codes.dtype).max + 1)
    table = np.where(x < 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
    return table.astype(np.float32)[codes]


def auto_exposure(linear: Array) -> float:
    """The gain that a camera would pick for this view: it meters all but the highlights."""
    levels = luminance(linear)
    metered = np.minimum(levels, np.percentile(levels, 95)).mean()
    return MIDDLE_EXPOSURE / max(float(metered), 1e-6)


def smoothstep(low: float, high: float, x: Array) -> Array:
    t = np.clip((x - low) / (high - low), 0, 1)
    return (t * t * (3 - 2 * t)).astype(np.float32)


def _to_xyz(chromaticities: Sequence[float]) -> NDArray[np.float64]:
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])


def from_primaries(linear: Array, chromaticities: Sequence[float]) -> Array:
    """Convert from other primaries and white (x, y of each), such as ACES's. White stays white."""
    matrix = np.linalg.solve(_to_xyz(REC_709), _to_xyz(chromaticities))
    return linear @ (matrix / matrix.sum(1, keepdims=True)).T.astype(np.float32)

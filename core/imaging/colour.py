"""Linear Rec. 709 light and its sRGB encoding."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
REC_709 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, 0.3127, 0.3290)
MIDDLE_EXPOSURE = 0.25
PHOTO_GAINS = (0.25, 16)  # what `auto_exposure` finds in photos, from snow to night
# From XYZ to the cone responses that are scaled to adapt one white to another.
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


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


def srgb_curve(signal: Array) -> Array:
    """Decode an sRGB signal in 0..1."""
    return np.where(signal < 0.04045, signal / 12.92, ((np.abs(signal) + 0.055) / 1.055) ** 2.4)


def to_linear(codes: NDArray[np.integer]) -> Array:
    """Decode 8-bit or 16-bit sRGB."""
    table = srgb_curve(np.linspace(0, 1, np.iinfo(codes.dtype).max + 1))
    return table.astype(np.float32)[codes]


def auto_exposure(linear: Array) -> float:
    """The gain that a camera would pick for this view: it meters all but the highlights."""
    levels = luminance(linear)
    metered = np.minimum(levels, np.percentile(levels, 95)).mean()
    return MIDDLE_EXPOSURE / max(float(metered), 1e-6)


def is_well_exposed(linear: Array) -> bool:
    """Whether it can be shown as it is, with white at 1."""
    least, most = PHOTO_GAINS
    return least <= auto_exposure(linear) <= most


def smoothstep(low: float, high: float, x: Array) -> Array:
    t = np.clip((x - low) / (high - low), 0, 1)
    return (t * t * (3 - 2 * t)).astype(np.float32)


def _to_xyz(chromaticities: Sequence[float]) -> NDArray[np.float64]:
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])


def matrix_to_rec_709(chromaticities: Sequence[float]) -> Array:
    """From other primaries and white (x, y of each), such as ACES's. White stays white."""
    source, target = _to_xyz(chromaticities), _to_xyz(REC_709)
    cone_gains = (BRADFORD @ target.sum(1)) / (BRADFORD @ source.sum(1))
    adapted = np.linalg.solve(BRADFORD, cone_gains[:, None] * BRADFORD @ source)
    return np.linalg.solve(target, adapted).astype(np.float32)

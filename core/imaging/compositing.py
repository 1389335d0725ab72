"""Laying rendered shadows and objects over a plate of any size, a band of rows at a time."""

import numpy as np

from ..arrays import Array
from ..geometry.sphere import remap
from ..plate import Plate
from .colour import to_srgb

BAND_ROWS = 256


def lay_over(plate: Plate, shadows: Array, objects: Array, corner: tuple[int, int]) -> Plate:
    """plate x shadows x (1 - alpha) + objects, as sRGB codes: 8 bits if the plate's are, else 16.

    `shadows` covers the whole frame at any size. `objects` is premultiplied RGBA at the plate's
    scale, with its top left at the pixel `corner` (x, y).
    """
    (width, height), (left, top) = plate.size, corner
    result = np.empty(plate.pixels.shape, np.uint8 if plate.pixels.itemsize == 1 else np.uint16)
    columns = (np.arange(width, dtype=np.float32) + 0.5) * (shadows.shape[1] / width)
    for start in range(0, height, BAND_ROWS):
        band = Plate(plate.pixels[start : start + BAND_ROWS]).linear()
        rows = np.arange(start, start + len(band))
        shade = [
            remap(shadows, part, (rows[:, None] + 0.5) * (len(shadows) / height))
            for part in np.array_split(columns, 1 + width // 30_000)  # OpenCV's limit
        ]
        band = band * np.hstack(shade)
        covered = (rows >= top) & (rows < top + len(objects))
        layer, behind = (
            objects[rows[covered] - top],
            (covered, slice(left, left + objects.shape[1])),
        )
        band[behind] = band[behind] * (1 - layer[..., 3:]) + layer[..., :3]
        result[rows] = np.rint(to_srgb(band) * (256**result.itemsize - 1))
    return Plate(result)

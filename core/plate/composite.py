"""Laying rendered shadows and objects over a plate of any size, in its file's own encoding."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..geometry.sphere import remap
from ..imaging.colour import is_well_exposed
from ..imaging.encoding import LINEAR, SRGB
from ..imaging.formula import Formula, Objects
from ..imaging.picture import Picture
from ..io.files import write_exr
from ..io.png import write_png
from .plate import Plate

WIDEST_REMAP = 30_000  # OpenCV's limit, about


@dataclass(frozen=True)
class Layers:
    """What was rendered of the picture inside a plate's bars."""

    formula: Formula
    shadows: Array  # of the whole picture, at any size
    objects: Objects  # finished, at the plate's scale
    corner: tuple[int, int]  # the pixel (x, y) of the objects' top left
    holdout: NDArray[np.uint8] | None = None  # at the plate's size; 255 keeps the plate in front

    def over(self, band: Array, start: int, size: tuple[int, int]) -> Array:
        """The composite of some rows, from row `start`, of a picture of this size."""
        rows = np.arange(start, start + len(band))
        shade = self._shadows_in(rows, size)
        held = np.zeros((1, 1, 1), np.float32)
        if self.holdout is not None:
            held = self.holdout[rows, :, None] / np.float32(255)
        result = self.formula.over(band, shade, Objects(0, 0), held)
        left, top = self.corner
        height, width = self.objects.alpha.shape[:2]
        covered = (rows >= top) & (rows < top + height)
        behind = covered, slice(left, left + width)
        objects = Objects(*(layer[rows[covered] - top] for layer in self.objects))
        held = np.broadcast_to(held, band.shape)[behind]
        result[behind] = self.formula.over(band[behind], shade[behind], objects, held)
        return result

    def _shadows_in(self, rows: Array, size: tuple[int, int]) -> Array:
        width, height = size
        x = (np.arange(width, dtype=np.float32) + 0.5) * (self.shadows.shape[1] / width)
        y = (rows[:, None] + 0.5) * (len(self.shadows) / height)
        change = self.shadows - 1  # which stays exactly 0 through the interpolation
        parts = np.array_split(x, 1 + width // WIDEST_REMAP)
        return 1 + np.hstack([remap(change, part, y) for part in parts])


def lay_over(plate: Plate, layers: Layers) -> Picture:
    """The whole frame. The bars, and each pixel that no layer touches, keep their exact numbers."""
    frame = plate.frame
    inside, columns = plate.bars.window(frame.pixels)

    def composite(rows: slice, light: Array) -> Array:
        result = light.copy()
        start = max(rows.start, inside.start)
        stop = min(rows.stop, inside.stop)
        if start < stop:
            part = slice(start - rows.start, stop - rows.start), columns
            result[part] = layers.over(light[part], start - inside.start, plate.size)
        return result

    dtype = np.float32 if frame.is_hdr else frame.pixels.dtype
    return frame.converted(frame.encoding, dtype, composite)


def save_composite(composite: Picture, plate: Plate, folder: Path, stem: str = "composite") -> None:
    """Write a PNG; and first an EXR, if the plate's format holds light above white."""
    encoding = composite.encoding
    if composite.is_hdr:
        tagged = composite if encoding.exr_header else composite.converted(LINEAR, np.float32)
        write_exr(folder / f"{stem}.exr", tagged.pixels, tags=encoding.exr_header)
        gain = 1 if is_well_exposed(plate.linear((64, 64))) else plate.exposure
        composite = composite.converted(SRGB, np.uint16, lambda _, light: light * gain)
    elif not (encoding.png_chunks or encoding.is_srgb):  # a PNG could not say what it holds
        composite = composite.converted(SRGB, composite.pixels.dtype)
    write_png(folder / f"{stem}.png", composite.pixels, composite.encoding.png_chunks)

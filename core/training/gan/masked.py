"""Sets of (picture, mask, guide vector), for guided inpainting of anything but panoramas."""

import logging
from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import PanoError
from ...gan.inpaint import masked_hint, stretched
from ...plate import read_plate
from ..library import PICTURE_SUFFIXES
from .batches import GanSource, Sample

MASK_ENDING = ".mask.png"
log = logging.getLogger(__name__)


def find_masks(folders: list[Path]) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob(f"[!.]*{MASK_ENDING}"))


def _read(mask: Path, height: int) -> tuple[Array, Array, Array]:
    stem = mask.name.removesuffix(MASK_ENDING)
    pictures = [mask.with_name(stem + suffix) for suffix in PICTURE_SUFFIXES]
    real = stretched(read_plate(next(filter(Path.exists, pictures), pictures[0])), height)
    guide = np.load(mask.with_name(f"{stem}.npy")).astype(np.float32).ravel()
    if not (guide.size and np.isfinite(guide).all()):
        raise PanoError("its guide is empty or not finite")
    return masked_hint(real, read_plate(mask)), real, guide


class MaskedPictures(GanSource):
    """NAME.png or .jpg; NAME.mask.png, white where the picture is given; and NAME.npy."""

    wraps = False

    def __init__(self, masks: list[Path], height: int) -> None:
        super().__init__()
        self.height = height
        sizes = {}
        for mask in masks:
            try:
                sizes[mask] = len(_read(mask, 4)[2])
            except (PanoError, OSError, EOFError, ValueError) as error:
                log.warning("Skipped %s: %s", mask, error)
        if len(lengths := sorted(set(sizes.values()))) != 1:
            raise PanoError(f"the set needs guides of one length, and has these: {lengths}")
        self.masks = list(sizes)
        self.guide_size = lengths[0]

    def sample(self) -> Sample:
        hint, real, guide = _read(self.random.choice(self.masks), self.height)
        return hint, real, np.zeros(4, np.float32), guide, False, True

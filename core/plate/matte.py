"""An artist's matte of the plate, which may move with it."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ..errors import PanoError
from ..imaging.encoding import SRGB
from ..imaging.picture import Picture
from .clip import frames_named
from .plate import Plate
from .readers import open_clip, read_plate

LARGEST_ASPECT_ERROR = 0.02


def _paired(path: Path, plate: Plate) -> Plate:
    """If both are clips, it has one frame in use for each of the plate's.

    One as long as the clip, or as the part in use, is paired with it in order; any other by number.
    """
    if not (plate.clip and (matte := open_clip(path))):
        return replace(read_plate(path, is_matte=True), clip=None)
    used = plate.clip.numbers
    as_long = (each for each in (plate.clip.whole, used) if len(each) == len(matte.whole))
    shift = matte.whole[0] - next(as_long, matte.whole)[0]
    first, last = used[0] + shift, used[-1] + shift
    if first not in matte.whole or last not in matte.whole:
        has = frames_named(matte.whole[0], matte.whole[-1])
        raise PanoError(f"{path} has {has}, but the plate needs {frames_named(first, last)}")
    return read_plate(path, frames=(first, last), is_matte=True)


def read_matte(path: Path, plate: Plate) -> Plate:
    """It may have any size, but the whole frame's shape."""
    matte = _paired(path, plate)
    shapes = matte.frame.pixels.shape, plate.frame.pixels.shape
    aspect, wanted = (shape[1] / shape[0] for shape in shapes)
    if abs(aspect / wanted - 1) > LARGEST_ASPECT_ERROR:
        given, needed = (f"{shape[1]}x{shape[0]}" for shape in shapes)
        raise PanoError(f"{path}: a mask of {given} does not fit a plate of {needed}")
    return matte


def as_mask(matte: Picture, plate: Plate) -> NDArray[np.uint8]:
    """One frame of a matte, at the plate's size."""
    grey = cv2.cvtColor(matte.converted(SRGB, np.uint8).pixels, cv2.COLOR_RGB2GRAY)
    whole = cv2.resize(grey, plate.frame.pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
    return whole[plate.bars.window(whole)]


def read_mask(path: Path, plate: Plate) -> NDArray[np.uint8]:
    """Of the plate's first frame."""
    return as_mask(read_matte(path, plate).frame, plate)

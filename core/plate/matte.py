"""A matte that moves with the plate."""

from dataclasses import replace
from pathlib import Path

from ..errors import PanoError
from .clip import frames_named
from .plate import Plate
from .readers import open_clip, read_plate


def read_matte(path: Path, plate: Plate) -> Plate:
    """If both are clips, it has one frame in use for each of the plate's.

    One as long as the clip, or as the part in use, is paired with it in order; any other by number.
    """
    if not (plate.clip and (matte := open_clip(path))):
        return replace(read_plate(path), clip=None)
    used = plate.clip.numbers
    as_long = (each for each in (plate.clip.whole, used) if len(each) == len(matte.whole))
    shift = matte.whole[0] - next(as_long, matte.whole)[0]
    first, last = used[0] + shift, used[-1] + shift
    if first not in matte.whole or last not in matte.whole:
        has = frames_named(matte.whole[0], matte.whole[-1])
        raise PanoError(f"{path} has {has}, but the plate needs {frames_named(first, last)}")
    return read_plate(path, frames=(first, last))

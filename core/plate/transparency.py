"""What a picture means as a mask, however the artist's program has saved it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..imaging.encoding import SRGB
from .stored import Stored

NEARLY = 0.1  # how far from 0 or 1 a value still counts as black, white or opaque
TWO_TONE_SHARE = 0.9  # of a drawn mask's opaque pixels; the rest are its soft edges
WHITE_CODE = np.iinfo(np.uint16).max


def _fractions(values: NDArray[Any]) -> Array:
    if values.dtype.kind == "f":
        return np.clip(np.nan_to_num(values), 0, 1)
    return values / np.float32(np.iinfo(values.dtype).max)


def _is_drawn_in_white(grey: Array, alpha: Array) -> bool:
    """As opposed to a cut-out of the photo, or strokes in some other colour."""
    opaque = grey[alpha >= (1 - NEARLY) * alpha.max()]
    white_share = (opaque > 1 - NEARLY).mean()
    return bool(white_share and white_share + (opaque < NEARLY).mean() > TWO_TONE_SHARE)


def as_matte(stored: Stored) -> Stored:
    """What is transparent is black, and floats are coverage, not light."""
    alpha = stored.alpha
    if alpha is not None and alpha.min() < alpha.max():
        cover = _fractions(alpha)
        grey = _fractions(np.atleast_3d(stored.pixels).min(2))
        if _is_drawn_in_white(grey, cover):
            cover = np.minimum(cover, grey)
    elif stored.pixels.dtype.kind == "f":
        cover = _fractions(stored.pixels)
    else:
        return stored
    return replace(stored, pixels=np.rint(cover * WHITE_CODE).astype(np.uint16), encoding=SRGB)

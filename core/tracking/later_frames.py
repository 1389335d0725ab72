"""A clip's later frames, made comparable with its first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array
from ..plate import Plate

UNCLIPPED = (0.01, 0.9)  # the light by which exposures are compared


def later_plates(plate: Plate, indices: Sequence[int], longest: int) -> Iterator[Plate]:
    """By rising index among the frames in use; small, and encoded as the first frame is."""
    assert plate.clip
    size = plate.size_within(longest)
    for picture in plate.clip.pictures([plate.clip.numbers[index] for index in indices]):
        inside = picture.pixels[plate.bars.window(picture.pixels)]
        small = replace(picture, pixels=cv2.resize(inside, size, interpolation=cv2.INTER_AREA))
        if not (small.encoding.is_srgb and small.pixels.dtype == plate.pixels.dtype):
            small = small.converted(plate.encoding, plate.pixels.dtype)
        yield Plate(small.pixels)


def exposure_gain(earlier: Array, later: Array) -> Array:
    """What undoes the camera's own change of exposure and white balance, from pixels (N, 3)."""
    darkest, brightest = UNCLIPPED
    is_fair = (np.minimum(earlier, later) > darkest) & (np.maximum(earlier, later) < brightest)
    fair = is_fair.all(1)
    return np.median(earlier[fair] / later[fair], 0) if fair.any() else np.ones(3, np.float32)

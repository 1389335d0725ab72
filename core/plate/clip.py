"""A run of frames, read one at a time so that memory does not grow with its length."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ..errors import PanoError
from ..imaging.colour import auto_exposure, to_bytes
from ..imaging.picture import Picture
from .stored import Stored

MOST_FRAMES = 10_000

Grey = NDArray[np.uint8]


def frames_named(first: int, last: int) -> str:
    """For a message."""
    return f"frame {first}" if first == last else f"frames {first} to {last}"


@dataclass(frozen=True)
class Clip(ABC):
    """A movie's frames are numbered from 1, and a sequence's as its files are."""

    path: Path  # of the movie, or of the sequence with # for each digit
    whole: range  # the numbers of all its frames
    numbers: range  # of those that are used
    rate: Fraction | None  # frames a second, if it says

    @abstractmethod
    def stored(self, numbers: Sequence[int]) -> Iterator[Stored]:
        """These frames, whose numbers rise."""

    def file_of(self, number: int) -> Path:
        """The one that holds a frame."""
        return self.path

    def pictures(self, numbers: Sequence[int]) -> Iterator[Picture]:
        return (stored.picture() for stored in self.stored(numbers))

    def greys(self, numbers: Sequence[int], size: tuple[int, int]) -> Iterator[Grey]:
        """These frames, upright and at this size."""
        gain = None
        for picture in self.pictures(numbers):
            small = cv2.resize(picture.pixels, size, interpolation=cv2.INTER_AREA)
            light = picture.encoding.decode(small)
            gain = gain or (auto_exposure(light) if picture.is_hdr else 1)
            yield cv2.cvtColor(to_bytes(light * gain), cv2.COLOR_RGB2GRAY)

    def trimmed(self, frames: Sequence[float] | None) -> Self:
        """With only the frames from a first to a last in use, or all."""
        first, last = frames or (self.whole[0], self.whole[-1])
        if not (first in self.whole and last in self.whole and first <= last):
            has = frames_named(self.whole[0], self.whole[-1])
            raise PanoError(f"it has {has}, not {first:.10g} to {last:.10g}")
        if last - first >= MOST_FRAMES:
            raise PanoError(f"it is past the limit of {MOST_FRAMES} frames: pick some (--frames)")
        return replace(self, numbers=range(int(first), int(last) + 1))

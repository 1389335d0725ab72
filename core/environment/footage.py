"""Where a renderer finds the clip. It is linked and not copied, as it can be gigabytes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

if TYPE_CHECKING:
    from ..plate import Plate

CURVE_POINTS = 65


class Decoding(TypedDict):
    """From a file's signal to linear Rec. 709."""

    curve: list[float]  # the light at even steps of the signal, from 0 to 1
    matrix: list[list[float]]


def _decoding(plate: "Plate") -> Decoding | None:
    """Only for HLG and PQ. Blender decodes the rest."""
    from ..imaging.standards import hlg_curve, pq_curve

    encoding = plate.frame.encoding
    if encoding.curves[0] not in (hlg_curve, pq_curve) or plate.frame.pixels.dtype.kind == "f":
        return None
    curve = encoding.curves[0](np.linspace(0, 1, CURVE_POINTS))
    return Decoding(curve=curve.tolist(), matrix=encoding.to_rec_709.tolist())


def _primaries(plate: "Plate") -> str:
    # Blender imports this module as it starts, and these bring OpenCV.
    from ..imaging.colour import matrix_to_rec_709
    from ..imaging.encoding import MATRIX_TOLERANCE
    from ..imaging.standards import INTEROP_PRIMARIES

    matrix = plate.frame.encoding.to_rec_709
    for name, primaries in INTEROP_PRIMARIES.items():
        if np.allclose(matrix_to_rec_709(primaries), matrix, atol=MATRIX_TOLERANCE):
            return name
    return "rec709"


@dataclass(frozen=True)
class ClipLink:
    file: str  # the movie, or the sequence's first picture that is used
    is_movie: bool
    first: int  # frame numbers
    last: int
    rate: float | None  # frames a second
    primaries: str  # as the Color Interop Forum names them
    is_linear: bool
    decoding: Decoding | None
    has_bars: bool

    @classmethod
    def of(cls, plate: "Plate | None") -> "ClipLink | None":
        """None for a still."""
        if not (plate and (clip := plate.clip)):
            return None
        first = clip.numbers[0]
        file = clip.file_of(first)
        return cls(
            file=str(file.absolute()),
            is_movie=file == clip.path,
            first=first,
            last=clip.numbers[-1],
            rate=float(clip.rate) if clip.rate else None,
            primaries=_primaries(plate),
            is_linear=plate.frame.pixels.dtype.kind == "f",
            decoding=_decoding(plate),
            has_bars=any(plate.bars),
        )

    @classmethod
    def from_json(cls, record: dict[str, Any] | None) -> "ClipLink | None":
        return cls(**record) if record else None

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)

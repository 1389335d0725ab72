"""A movie as a clip, through PyAV.

Frames are counted as Blender counts them: at a steady rate, each showing the last picture that is
due by then. A phone's uneven timing would otherwise put the camera out of step with the picture.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from ..errors import PanoError
from ..imaging.encoding import Encoding
from ..imaging.standards import from_cicp
from .clip import Clip, Grey
from .failures import causes_named
from .stored import Stored, check_size

ORIENTATIONS = {0: 1, 90: 8, 180: 3, 270: 6}  # EXIF's, for each turn anticlockwise
UNSPECIFIED = 2  # in a colour tag; some cameras write 0
DEEP_GAIN = 257 / 256  # from YUV, FFmpeg's 16-bit white is 255 times 256
MISSING_AT_END = 3  # frames: a file that declares more than it holds by this many was cut short


@contextmanager
def _video(path: Path, container: str) -> Iterator[Any]:
    """The first video stream. Naming the container keeps FFmpeg from following any playlist."""
    with av.open(str(path.absolute()), format=container) as movie:
        if not movie.streams.video:
            raise PanoError("it holds no video")
        stream = movie.streams.video[0]
        stream.thread_type = "AUTO"
        yield stream


def _time_of(item: Any) -> int | None:
    """Of a packet or a frame, in the stream's ticks. AVI says only when to decode it."""
    return item.dts if item.pts is None else item.pts


def _rgb(frame: Any) -> NDArray[Any]:
    """Through planar RGB, for which FFmpeg interpolates the chroma and does not just repeat it."""
    is_deep = frame.format.components[0].bits > 8
    pixels = frame.to_ndarray(
        format="gbrp16le" if is_deep else "gbrp",
        src_color_range=frame.color_range,
        dst_color_range="JPEG",
    )
    if is_deep and not frame.format.is_rgb:
        return cv2.multiply(pixels, (DEEP_GAIN,) * 4)
    return pixels


def _frame_count(stream: Any, start: int, ticks_per_frame: Fraction) -> int:
    last = None
    end = Fraction(start)
    for packet in stream.container.demux(stream):
        if (time := _time_of(packet)) is not None and not packet.is_discard:
            last = time if last is None else max(last, time)
            end = max(end, time + (packet.duration or ticks_per_frame))
    if last is None:
        raise PanoError("it holds no video")
    count = round((last - start) / ticks_per_frame) + 1
    if start + (stream.duration or 0) - end >= MISSING_AT_END * ticks_per_frame:
        raise PanoError(f"the file is truncated after frame {count}")
    return count


@dataclass(frozen=True)
class Movie(Clip):
    container: str  # FFmpeg's name for it
    start: int  # the first frame's time, in the stream's ticks
    ticks_per_frame: Fraction
    encoding: Encoding
    pixel_aspect: float
    has_matrix: bool  # whether it says how its colours were made from RGB

    @classmethod
    def open(cls, path: Path, frames: Sequence[float] | None, container: str) -> "Movie":
        with _video(path, container) as stream:
            codec = stream.codec_context
            if codec is None:
                raise PanoError("its codec is not known: save it as H.264, HEVC or ProRes")
            check_size(codec.width, codec.height)
            if not (rate := stream.guessed_rate):
                raise PanoError("it has no frame rate")
            start = stream.start_time or 0
            ticks_per_frame = 1 / (rate * stream.time_base)
            whole = range(1, 1 + _frame_count(stream, start, ticks_per_frame))
            primaries = int(codec.color_primaries) or UNSPECIFIED
            transfer = int(codec.color_trc) or UNSPECIFIED
            return cls(
                path,
                whole,
                whole,
                Fraction(rate),
                container,
                start,
                ticks_per_frame,
                encoding=from_cicp(primaries, transfer),
                pixel_aspect=float(stream.sample_aspect_ratio or 1),
                has_matrix=codec.colorspace != UNSPECIFIED,
            ).trimmed(frames)

    def _due(self, number: int) -> int:
        return self.start + int((number - 1) * self.ticks_per_frame + Fraction(1, 2))

    def _decoded(self, numbers: Sequence[int]) -> Iterator[Any]:
        with _video(self.path, self.container) as stream:
            frames = self._from_before(stream, numbers[0])
            shown = upcoming = next(frames, None)
            for number in numbers:
                while upcoming is not None and (_time_of(upcoming) or 0) <= self._due(number):
                    shown = upcoming
                    upcoming = next(frames, None)
                if shown is None or shown.is_corrupt:
                    raise PanoError(f"frame {number} is damaged")
                yield shown

    def _from_before(self, stream: Any, number: int) -> Iterator[Any]:
        """The decoded frames, from one that is due no later than this one."""
        if number > 1 and self.container == "mov":  # the others' indexes may land too late
            stream.container.seek(self._due(number) - int(1 / stream.time_base), stream=stream)
        return iter(stream.container.decode(stream))

    def _each(self, numbers: Sequence[int]) -> Iterator[Any]:
        """`causes_named` silences warnings, so it must not stay open while the caller runs."""
        frames = self._decoded(numbers)
        for _ in numbers:
            with causes_named(self.path):
                frame = next(frames)
            yield frame

    def stored(self, numbers: Sequence[int]) -> Iterator[Stored]:
        for frame in self._each(numbers):
            yield Stored(
                _rgb(frame),
                self.encoding,
                orientation=ORIENTATIONS.get(frame.rotation % 360, 1),
                pixel_aspect=self.pixel_aspect,
            )

    def greys(self, numbers: Sequence[int], size: tuple[int, int]) -> Iterator[Grey]:
        """Straight from the luma, which is several times quicker."""
        for frame in self._each(numbers):
            turns = frame.rotation // 90
            upright = np.rot90(frame.to_ndarray(format="gray"), turns)
            yield cv2.resize(upright, size, interpolation=cv2.INTER_AREA)

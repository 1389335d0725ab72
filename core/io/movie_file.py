"""Writing a movie that any player shows."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from ..errors import PanoError
from .files import atomic

# With its macroblock tree, x264 makes another file of the same frames each time.
QUALITY = {"crf": "16", "preset": "veryfast", "mbtree": "0"}
REC_709 = 1  # in each of the three colour tags


def write_movie(
    path: Path, frames: Iterable[NDArray[np.uint8]], rate: Fraction, is_tagged: bool = True
) -> None:
    """H.264 from sRGB frames. It needs even sides, so an odd one gets its last line again.

    Players guess at an untagged movie's colours. Only another untagged one gets the same guess.
    """
    with atomic(path) as draft:
        try:
            _encode(draft, frames, rate, is_tagged)
        except av.FFmpegError as error:
            raise PanoError(f"{path} could not be written: {error.strerror}") from error


def _encode(
    path: Path, frames: Iterable[NDArray[np.uint8]], rate: Fraction, is_tagged: bool
) -> None:
    matrix = "ITU709" if is_tagged else "ITU601"
    options = {"movflags": "faststart"}
    with av.open(str(path.absolute()), "w", format="mp4", options=options) as movie:
        stream = movie.add_stream("libx264", rate, options=QUALITY)
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p"
        if is_tagged:
            codec.colorspace = codec.color_primaries = codec.color_trc = REC_709
        for index, pixels in enumerate(frames):
            even = np.pad(pixels, [(0, len(pixels) % 2), (0, pixels.shape[1] % 2), (0, 0)], "edge")
            if index == 0:
                codec.height, codec.width = even.shape[:2]
            frame = av.VideoFrame.from_ndarray(even, format="rgb24").reformat(
                format="yuv420p",
                src_colorspace=matrix,
                dst_colorspace=matrix,
                src_color_range="JPEG",
                dst_color_range="MPEG",
            )
            frame.pts = index
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())

"""The bars of a letterbox or a pillarbox, which are in the frame but not in the scene."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..geometry.camera import Camera
from ..imaging.colour import luminance, to_srgb
from ..options import Options

SAMPLES_ALONG = 512
# Levels are sRGB, in 0..1.
BLACK_BELOW = 20 / 255  # video's black is 16
WHITE_ABOVE = 250 / 255
TOLERANCE = 6 / 255
# Shares of a line's pixels that differ from the bar's colour.
PICTURE_SHARE = 0.4  # subtitles in a bar cover less
CLEAN_SHARE = 0.05
RINGING_LINES = 8  # a JPEG block, within which the picture may leak into a bar
THINNEST_SHARE = 0.01  # of the frame's side
THICKEST_SHARE = 0.4
MOST_UNEVEN = 3  # one bar over the other


class Bars(NamedTuple):
    """Their thickness in pixels."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0

    def window(self, frame: NDArray[Any]) -> tuple[slice, slice]:
        """The rows and columns of the picture between them."""
        height, width = frame.shape[:2]
        return slice(self.top, height - self.bottom), slice(self.left, width - self.right)

    def inside(self, camera: Camera) -> Camera:
        """From the camera of the whole frame, that of the picture between them."""
        right, bottom = camera.width - self.right, camera.height - self.bottom
        return camera.cropped(self.left, self.top, right, bottom) if any(self) else camera

    def around(self, camera: Camera) -> Camera:
        """The inverse of `inside`."""
        return Bars(*(-side for side in self)).inside(camera)

    def lens_inside(self, options: Options, size: tuple[int, int]) -> Options:
        """A user's lens values are for the whole frame. These are for the picture, of this size."""
        if not any(self):
            return options
        frame = replace(
            self.around(Camera(*size, 90)),
            hfov_deg=options.hfov or 90,
            shift_x=options.shift_x or 0.0,
            shift_y=options.shift_y or 0.0,
        )
        inside = self.inside(frame)
        if options.shift_x is not None or options.shift_y is not None:
            options = replace(options, shift_x=inside.shift_x, shift_y=inside.shift_y)
        return replace(options, hfov=options.hfov and inside.hfov_deg)

    def padded(self, values: Array, size: tuple[int, int], fill: float) -> Array:
        """A map (h, w) of a picture of this size, at any resolution, as one of the whole frame."""
        rows, columns = values.shape
        above, below = (round(side * rows / size[1]) for side in (self.top, self.bottom))
        before, after = (round(side * columns / size[0]) for side in (self.left, self.right))
        return np.pad(values, ((above, below), (before, after)), constant_values=fill)


def _thickness(lines: Array, level: float) -> int:
    """Of the bar that the lines (N, samples) start with; 0 if there is none.

    A night sky is as black as a bar, but does not end in a straight line across the frame.
    """
    lines = lines[: round(THICKEST_SHARE * len(lines))]
    distance = np.abs(lines - level)
    unlike = (distance > TOLERANCE).mean(1)
    if not (unlike > PICTURE_SHARE).any():
        return 0
    first = int((unlike > PICTURE_SHARE).argmax())
    if not first or unlike[max(first - RINGING_LINES, 0) : first].min() > CLEAN_SHARE:
        return 0
    # Compression and resizing smear the edge. It ends where the contrast with the bar levels off.
    contrast = distance[first : first + RINGING_LINES + 1].mean(1)
    edge = first + int((contrast > 0.85 * contrast[-1]).argmax())
    rise = contrast[-1] - distance[max(edge - 3, 0)].mean()
    return edge if rise > 0.6 * contrast[-1] else 0


def _pair(pixels: NDArray[Any]) -> tuple[int, int]:
    """The bars at the top and the bottom. They come in pairs, black or white."""
    lines = pixels[:, :: 1 + pixels.shape[1] // SAMPLES_ALONG]
    is_linear = pixels.dtype.kind == "f"
    lines = to_srgb(lines) if is_linear else lines / np.float32(np.iinfo(pixels.dtype).max)
    colour = np.median(lines[0], 0)
    if colour.max() > BLACK_BELOW and (is_linear or colour.min() < WHITE_ABOVE):
        return 0, 0
    luma = luminance(lines)  # codecs smear colour much further
    level = float(np.median(luma[0]))
    pair = _thickness(luma, level), _thickness(luma[::-1], level)
    thinnest = max(THINNEST_SHARE * len(lines), max(pair) / MOST_UNEVEN)
    return pair if min(pair) >= thinnest else (0, 0)


def find_bars(pixels: NDArray[Any]) -> Bars:
    """In sRGB codes or linear light, (H, W, 3)."""
    top, bottom = _pair(pixels)
    left, right = _pair(pixels[top : len(pixels) - bottom].swapaxes(0, 1))
    if left and not top:  # the side bars may have hidden how wide the others' edges are
        top, bottom = _pair(pixels[:, left:-right])
    return Bars(left, top, right, bottom)

"""Following corners through a clip, one frame in memory at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from ..plate import Plate
from .breaks import BreakFinder
from .patches import RADIUS, Patches, View

TRACKING_SIDE = 960  # a larger frame is reduced to this
CELLS_ACROSS = 32  # each holds about one corner, so that no busy thing can outvote the rest
SMALLEST_CELL = 14
LEAST_APART = 0.7  # cells, from a new corner to any old one
FAINTEST_CORNER = 0.6  # grey levels a pixel, in its weaker direction
CORNER_WINDOW = 7
SOBEL_GAIN = 2  # that OpenCV leaves in the slopes which it measures corners by
LEAST_CORRELATION = 0.8
MARGIN = RADIUS + 1  # pixels from a corner to the picture's edge
REFILL_EVERY = 6  # frames
REFILL_BELOW = 0.85  # of the corners that there were after the last refill

Progress = Callable[[float], None]  # it is told the share that is done


@dataclass(frozen=True)
class Tracks:
    """Where each corner is in each frame that shows it. Corners are numbered as they are found."""

    numbers: range  # of the frames
    corners: list[NDArray[np.int32]]  # by frame, rising
    pixels: list[Array]  # by frame, (N, 2), in the whole frame
    size: tuple[int, int]  # of the pictures that were tracked
    scale: Array  # (2,): the frame's size over that

    @property
    def pixel_size(self) -> float:
        return float(self.scale.max())

    @property
    def corner_count(self) -> int:
        return 1 + max(int(corners[-1]) for corners in self.corners)

    def pixels_of(self, centres: Array) -> Array:
        """From where `Patches` has them."""
        return (centres + 0.5) * self.scale

    def centres_of(self, pixels: Array) -> Array:
        return (pixels / self.scale - 0.5).astype(np.float32)

    def _in_both(self, one: int, other: int) -> tuple[Array, Array]:
        _, here, there = np.intersect1d(
            self.corners[one], self.corners[other], assume_unique=True, return_indices=True
        )
        return here, there

    def shared(self, one: int, other: int) -> tuple[Array, Array]:
        """The pixels, in each of two frames given by index, of the corners that both show."""
        here, there = self._in_both(one, other)
        return self.pixels[one][here], self.pixels[other][there]

    @cached_property
    def speeds(self) -> list[Array]:
        """As `pixels`, in pixels a frame: the mean of each corner's step in and its step out."""
        totals = [np.zeros_like(pixels) for pixels in self.pixels]
        counts = [np.zeros((len(pixels), 1), np.uint8) for pixels in self.pixels]
        for before, after in pairwise(range(len(self.pixels))):
            here, there = self._in_both(before, after)
            steps = self.pixels[after][there] - self.pixels[before][here]
            for frame, rows in ((before, here), (after, there)):
                totals[frame][rows] += steps
                counts[frame][rows] += 1
        for total, count in zip(totals, counts, strict=True):
            total /= np.maximum(count, 1)
        return totals

    def lives(self) -> Array:
        """(corners, 2): the first and the last frame, by index, that shows each."""
        lives = np.full((self.corner_count, 2), -1)
        for index, corners in enumerate(self.corners):
            lives[corners[lives[corners, 0] < 0], 0] = index
            lives[corners, 1] = index
        return lives


def _find_corners(picture: Array, taken: Array, cell: int) -> Array:
    """The strongest of each cell that has none near it yet."""
    strength = cv2.cornerMinEigenVal(picture, CORNER_WINDOW) / SOBEL_GAIN**2
    peaks = cv2.dilate(strength, np.ones((CORNER_WINDOW, CORNER_WINDOW), np.uint8))
    free = np.ones(picture.shape, np.uint8)
    for x, y in np.rint(taken).astype(int).tolist():
        cv2.circle(free, (x, y), round(LEAST_APART * cell), 0, cv2.FILLED)
    rows, columns = np.nonzero((strength == peaks) & (strength > FAINTEST_CORNER**2) & (free > 0))
    strongest_first = np.argsort(-strength[rows, columns], kind="stable")
    found = np.stack([columns, rows], 1)[strongest_first]
    _, firsts = np.unique(found // cell, axis=0, return_index=True)
    return found[firsts].astype(np.float32)


class _Follower:
    def __init__(self, low: Array, high: Array) -> None:
        """Corners are kept between `low` and `high`."""
        self.low = low
        self.high = high
        self.cell = max(SMALLEST_CELL, round(max(high - low) / CELLS_ACROSS))
        self.corners = np.empty(0, np.int32)
        self.patches: Patches | None = None
        self.last: View | None = None
        self.corners_found = 0
        self.corners_after_refill = 0

    @property
    def centres(self) -> Array:
        return self.patches.centres if self.patches else np.empty((0, 2), np.float32)

    @property
    def is_thin(self) -> bool:
        return len(self.corners) <= REFILL_BELOW * self.corners_after_refill

    def _are_inside(self, centres: Array) -> Mask:
        return ((centres >= self.low) & (centres <= self.high)).all(1)

    def advance(self, view: View) -> None:
        if self.patches and self.last:
            patches, kept = self.patches.followed(self.last, view, self.centres, LEAST_CORRELATION)
            kept &= self._are_inside(patches.centres)
            self.corners = self.corners[kept]
            self.patches = patches[kept].renewed(view)
        self.last = view

    def refill(self, view: View) -> None:
        centres = _find_corners(view.smooth, self.centres, self.cell)
        centres = centres[self._are_inside(centres)]
        if len(centres):
            new = Patches.cut(view, centres)
            self.patches = self.patches + new if self.patches else new
            numbers = self.corners_found + np.arange(len(new), dtype=np.int32)
            self.corners = np.concatenate([self.corners, numbers])
            self.corners_found += len(new)
        self.corners_after_refill = len(self.corners)


def follow_corners(plate: Plate, progress: Progress | None = None) -> Tracks:
    """Of a plate that has a clip. Raises `PanoError` at a cut, or where the corners run out."""
    clip = plate.clip
    assert clip
    frame = np.array(plate.frame.pixels.shape[1::-1])
    size = np.rint(frame * min(1, TRACKING_SIDE / frame.max())).astype(int).clip(1)
    tracks = Tracks(clip.numbers, [], [], tuple(size.tolist()), (frame / size).astype(np.float32))
    near_bars, far_bars = np.reshape(plate.bars, (2, 2)) / tracks.scale
    follower = _Follower(near_bars + MARGIN, size - 1 - far_bars - MARGIN)
    breaks = BreakFinder(int(frame.max()))
    for index, grey in enumerate(clip.greys(clip.numbers, tracks.size)):
        view = View.of(grey)
        follower.advance(view)
        if follower.is_thin or index % REFILL_EVERY == 0:
            follower.refill(view)
        tracks.corners.append(follower.corners)
        tracks.pixels.append(tracks.pixels_of(follower.centres))
        breaks.check(clip.numbers[index], grey, tracks.corners[-1], tracks.pixels[-1])
        if progress:
            progress((index + 1) / len(clip.numbers))
    breaks.finish()
    return tracks

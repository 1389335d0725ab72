"""Following corners through a clip, one frame in memory at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from ..plate import Plate
from ..plate.clip import Grey
from .breaks import BreakFinder
from .patches import RADIUS, Patches

TRACKING_SIDE = 960  # a larger frame is reduced to this
CELLS_ACROSS = 32  # each holds about one corner, so that no busy thing can outvote the rest
SMALLEST_CELL = 14
SMOOTHING = 0.7  # pixels, against grain and the codec's blocks
FAINTEST_CORNER = 0.6  # grey levels a pixel, in its weaker direction
CORNER_WINDOW = 7
SOBEL_GAIN = 2  # that OpenCV leaves in the slopes which it measures corners by
FLOW = {"winSize": (15, 15), "maxLevel": 4, "criteria": (3, 12, 0.05)}
LEAST_CORRELATION = 0.8
FARTHEST_FROM_FLOW = 2.0  # pixels
REFILL_EVERY = 6  # frames
REFILL_BELOW = 0.85  # of the corners that there were after the last refill

Progress = Callable[[float], None]  # it is told the share that is done


@dataclass(frozen=True)
class Tracks:
    """Where each corner is in each frame that shows it. Corners are numbered as they are found."""

    numbers: range  # of the frames
    corners: list[NDArray[np.int32]]  # by frame, rising
    pixels: list[Array]  # by frame, (N, 2), in the whole frame
    pixel_size: float  # of the pictures that were tracked, in the frame's pixels

    @property
    def corner_count(self) -> int:
        return 1 + max(int(corners[-1]) for corners in self.corners)

    def shared(self, one: int, other: int) -> tuple[Array, Array]:
        """The pixels, in each of two frames given by index, of the corners that both show."""
        _, here, there = np.intersect1d(self.corners[one], self.corners[other], True, True)
        return self.pixels[one][here], self.pixels[other][there]


def _find_corners(picture: Array, taken: Array, cell: int) -> Array:
    """The strongest of each cell that has none near it yet."""
    strength = cv2.cornerMinEigenVal(picture, CORNER_WINDOW) / SOBEL_GAIN**2
    peaks = cv2.dilate(strength, np.ones((CORNER_WINDOW, CORNER_WINDOW), np.uint8))
    free = np.ones(picture.shape, np.uint8)
    for x, y in np.rint(taken).astype(int).tolist():
        cv2.circle(free, (x, y), round(0.7 * cell), 0, cv2.FILLED)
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
        self.grey: Grey | None = None
        self.found = 0
        self.after_refill = 0

    @property
    def centres(self) -> Array:
        return self.patches.centres if self.patches else np.empty((0, 2), np.float32)

    def _are_inside(self, centres: Array) -> Mask:
        return ((centres >= self.low) & (centres <= self.high)).all(1)

    def advance(self, grey: Grey) -> None:
        self.picture = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), SMOOTHING)
        if self.patches:
            flowed = cv2.calcOpticalFlowPyrLK(self.grey, grey, self.centres, None, **FLOW)[0]
            patches, correlations = self.patches.aligned(self.picture, flowed)
            agrees = np.linalg.norm(patches.centres - flowed, axis=1) < FARTHEST_FROM_FLOW
            kept = agrees & (correlations > LEAST_CORRELATION) & self._are_inside(patches.centres)
            self.corners = self.corners[kept]
            self.patches = self._renewed(patches[kept])
        self.grey = grey

    def _renewed(self, patches: Patches) -> Patches:
        strained = patches.are_strained()
        if not strained.any():
            return patches
        both = patches + Patches.cut(self.picture, patches.centres[strained])
        order = np.arange(len(patches))
        order[strained] = np.arange(len(patches), len(both))
        return both[order]

    def refill(self) -> None:
        centres = _find_corners(self.picture, self.centres, self.cell)
        centres = centres[self._are_inside(centres)]
        if len(centres):
            new = Patches.cut(self.picture, centres)
            self.patches = self.patches + new if self.patches else new
            numbers = np.arange(self.found, self.found + len(new), dtype=np.int32)
            self.corners = np.concatenate([self.corners, numbers])
            self.found += len(new)
        self.after_refill = len(self.corners)


def follow_corners(plate: Plate, progress: Progress | None = None) -> Tracks:
    """Of a plate that has a clip. Raises `PanoError` at a cut, or where the corners run out."""
    clip = plate.clip
    assert clip
    frame = np.array(plate.frame.pixels.shape[1::-1])
    size = np.rint(frame * min(1, TRACKING_SIDE / frame.max())).astype(int).clip(1)
    scale = (frame / size).astype(np.float32)
    bars = np.reshape(plate.bars, (2, 2)) / scale
    follower = _Follower(bars[0] + RADIUS + 1, size - bars[1] - RADIUS - 2)
    tracks = Tracks(clip.numbers, [], [], float(scale.max()))
    breaks = BreakFinder(int(frame.max()))
    for index, grey in enumerate(clip.greys(tuple(size.tolist()))):
        follower.advance(grey)
        is_thin = len(follower.corners) <= REFILL_BELOW * follower.after_refill
        if is_thin or index % REFILL_EVERY == 0:
            follower.refill()
        tracks.corners.append(follower.corners)
        tracks.pixels.append((follower.centres + 0.5) * scale)
        breaks.check(clip.numbers[index], grey, tracks.corners[-1], tracks.pixels[-1])
        if progress:
            progress((index + 1) / len(clip.numbers))
    breaks.finish()
    return tracks

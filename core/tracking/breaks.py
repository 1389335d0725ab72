"""Where a clip stops being one shot that can be followed."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array
from ..errors import PanoError
from ..plate.clip import Grey, frames_named

FEWEST_CORNERS = 12  # that a frame must share with the one before
RICH = 40  # corners: a frame with this many had plenty to track
CUT_SHARE = 0.06  # of the corners: a few always find a likeness in the next shot
# In a dissolve, most corners are replaced and the picture changes, though the view hardly moves.
# Water and leaves replace corners too, but leave the picture alike.
DISSOLVE_FRAMES = 48
DISSOLVE_SHARE = 0.25
DISSOLVE_LIKENESS = 0.3  # a correlation
DISSOLVE_TRAVEL = 0.05  # of the frame's longer side
SKETCH_SIZE = (16, 12)

PICK_FRAMES = "Pick a part without it (--frames)"
OWN_CAMERA = "or track the clip yourself and use the scene's camera"
OTHER_FRAMES = f"Pick other frames (--frames), {OWN_CAMERA}"


class TrackingError(PanoError):
    """Its message names the frames."""


def too_little(first: int, last: int, what: str = "") -> TrackingError:
    return TrackingError(
        f"there is too little {what}to track in {frames_named(first, last)}. {OTHER_FRAMES}"
    )


class _Seen(NamedTuple):
    number: int
    corners: Array
    pixels: Array
    travel: float  # the median corner's, in pixels, since the clip began
    sketch: Array


def _sketch(grey: Grey) -> Array:
    """Its broad shapes, as a unit vector. Each row's mean is left out, as any sky is on top."""
    small = cv2.resize(grey, SKETCH_SIZE, interpolation=cv2.INTER_AREA).astype(float)
    shapes = (small - small.mean(1, keepdims=True)).ravel()
    return shapes / (np.linalg.norm(shapes) + 1e-6)


class BreakFinder:
    """It is shown each frame in turn, and raises `TrackingError` once it knows a break's extent."""

    def __init__(self, side: int) -> None:
        self.side = side
        self.recent: deque[_Seen] = deque(maxlen=DISSOLVE_FRAMES)
        self.poor_since: int | None = None

    def check(self, number: int, grey: Grey, corners: Array, pixels: Array) -> None:
        travel = 0.0
        if self.recent:
            last = self.recent[-1]
            _, before, now = np.intersect1d(last.corners, corners, return_indices=True)
            self._check_link(last, len(now), len(corners))
            steps = np.linalg.norm(pixels[now] - last.pixels[before], axis=1)
            travel = last.travel + (float(np.median(steps)) if len(steps) else 0)
        self.recent.append(_Seen(number, corners, pixels, travel, _sketch(grey)))
        if self.poor_since is None:
            self._check_turnover()

    def finish(self) -> None:
        if self.poor_since is not None:
            raise too_little(self.poor_since, self.recent[-1].number)

    def _check_link(self, last: _Seen, followed: int, found: int) -> None:
        is_broken = followed < max(FEWEST_CORNERS, CUT_SHARE * len(last.corners))
        if self.poor_since is not None:
            if not is_broken:
                raise too_little(self.poor_since, max(self.poor_since, last.number - 1))
        elif is_broken and min(len(last.corners), found) >= RICH:
            raise TrackingError(
                f"there is a cut, or a jump too fast to follow, between frames {last.number} and "
                f"{last.number + 1}. {PICK_FRAMES}"
            )
        elif is_broken:
            self.poor_since = last.number + (len(last.corners) >= RICH)

    def _check_turnover(self) -> None:
        def survivors(earlier: _Seen) -> float:
            """Corners are numbered as they are found."""
            return np.searchsorted(now.corners, earlier.corners[-1], "right") / len(earlier.corners)

        now = self.recent[-1]
        for earlier in reversed(self.recent):
            if now.travel - earlier.travel > DISSOLVE_TRAVEL * self.side:
                return
            is_unlike = earlier.sketch @ now.sketch < DISSOLVE_LIKENESS
            if is_unlike and len(earlier.corners) >= RICH and survivors(earlier) < DISSOLVE_SHARE:
                raise TrackingError(
                    f"the whole picture changes in {frames_named(earlier.number, now.number)}, as "
                    f"in a dissolve or when something covers the lens. {PICK_FRAMES}"
                )

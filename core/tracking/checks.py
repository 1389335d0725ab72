"""Refusing a solve under which an object would slide. Pixels are those that were tracked."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..plate.clip import frames_named
from .breaks import FEWEST_CORNERS, OTHER_FRAMES, TrackingError, too_little
from .bundle import Cameras, misses
from .reconstruction import FRAMES_AT_ONCE, Reconstruction
from .revisits import drifts

STRAY = 3.0  # pixels: a sighting that misses by more is of something else
LEAST_FITTING = 0.4  # of the corners that a frame has followed
WORST_MEAN_MISS = 1.2
WORST_DRIFT = 1.5
WORST_SKEW = 3.0
MIDDLE_SKEWS = 50  # the percentile of them that the middle half of the picture reaches


def _named(numbers: Sequence[int]) -> str:
    return frames_named(numbers[0], numbers[-1])


def check_frames(found: Reconstruction, cameras: Cameras) -> Array:
    """Each frame's mean miss. Raises `TrackingError` if any frame is posed badly."""
    footing = found.footing
    numbers = np.array(footing.tracks.numbers)
    count = len(numbers)
    is_still = found.still_points()
    is_tested = found.errors()[1] > 1
    followed, fitting, totals = np.zeros((3, count))
    for start in range(0, count, FRAMES_AT_ONCE):
        seen = footing.sightings(range(start, min(start + FRAMES_AT_ONCE, count)), start)
        distances = np.linalg.norm(misses(cameras, found.points, seen), axis=1)
        fits = is_still[seen.points] & (distances < STRAY)
        followed += np.bincount(seen.cameras, is_tested[seen.points], count)
        fitting += np.bincount(seen.cameras, fits, count)
        totals += np.bincount(seen.cameras, fits * distances, count)
    means = totals / np.maximum(fitting, 1)
    if unfit := numbers[(fitting < LEAST_FITTING * followed) | (means > WORST_MEAN_MISS)].tolist():
        raise TrackingError(
            f"no one camera fits {_named(unfit)}: most of the picture moves by itself, or it is "
            f"warped by stabilising or a zoom. {OTHER_FRAMES}"
        )
    if poor := numbers[fitting < FEWEST_CORNERS].tolist():
        raise too_little(poor[0], poor[-1])
    return means


def check_drift(found: Reconstruction) -> None:
    if drifted := {key: drift for key, drift in drifts(found).items() if drift > WORST_DRIFT}:
        pixels = max(drifted.values()) * found.footing.tracks.pixel_size
        raise TrackingError(
            f"the camera has drifted by up to {pixels:.0f} pixels when it comes back to a place in "
            f"{_named(found.footing.frames_at(*drifted))}. {OTHER_FRAMES}"
        )


def check_readout(found: Reconstruction) -> None:
    """A rolling shutter that the render cannot follow does harm only while the camera is quick."""
    if not (unrendered := abs(found.cameras.readout - found.renderable_readout)):
        return
    footing = found.footing
    skewed = []
    for frame, number in enumerate(footing.tracks.numbers):
        skews = np.linalg.norm(footing.sightings([frame]).skews, axis=1)
        if unrendered * np.percentile(skews, MIDDLE_SKEWS) > WORST_SKEW:
            skewed.append(number)
    if skewed:
        raise TrackingError(
            f"a rolling shutter skews {_named(skewed)}, and Cycles cannot follow one whose camera "
            f"is on its side or upside down. {OTHER_FRAMES}"
        )

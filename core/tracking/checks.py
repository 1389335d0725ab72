"""Refusing a solve under which an object would slide. Pixels are those that were tracked."""

import numpy as np

from ..arrays import Array, Mask
from ..plate.clip import frames_named
from .breaks import FEWEST_CORNERS, OWN_CAMERA, TrackingError, too_little
from .bundle import Cameras, misses
from .ground import GroundPoints
from .reconstruction import FRAMES_AT_ONCE, Reconstruction

STRAY = 3.0  # pixels: a sighting that misses by more is of something else
LEAST_FITTING = 0.4  # of the corners that a frame has followed
WORST_MEAN_MISS = 1.2
FEWEST_ON_GROUND = 6
LEAST_ON_GROUND = 0.4  # of the points that seem to be
LEAST_WHEN_HELD = 0.8  # of those that lie on the best plane
HARMLESS_PARALLAX = 10.0  # pixels: the depth network's error would slide an object by about one


def _span(numbers: range, chosen: Mask) -> tuple[int, int]:
    indices = np.flatnonzero(chosen)
    return numbers[indices[0]], numbers[indices[-1]]


def check_frames(found: Reconstruction, cameras: Cameras, usable: Mask) -> Array:
    """Each frame's mean miss. Raises `TrackingError` if any frame is posed badly."""
    footing = found.footing
    numbers = footing.tracks.numbers
    is_tested = found.errors()[1] > 1
    followed, fitting, totals = np.zeros((3, len(numbers)))
    for start in range(0, len(numbers), FRAMES_AT_ONCE):
        seen = footing.sightings(range(len(numbers))[start : start + FRAMES_AT_ONCE], start)
        distances = np.linalg.norm(misses(cameras, found.points, seen), axis=1)
        fits = usable[seen.points] & (distances < STRAY)
        followed += np.bincount(seen.cameras, is_tested[seen.points], len(numbers))
        fitting += np.bincount(seen.cameras, fits, len(numbers))
        totals += np.bincount(seen.cameras, fits * distances, len(numbers))
    means = totals / np.maximum(fitting, 1)
    is_unfit = (fitting < LEAST_FITTING * followed) | (means > WORST_MEAN_MISS)
    if is_unfit.any():
        raise TrackingError(
            f"no one camera fits {frames_named(*_span(numbers, is_unfit))}: most of the picture "
            "moves by itself, or it is warped by stabilising, a rolling shutter or a zoom. "
            f"Pick other frames (--frames), {OWN_CAMERA}"
        )
    if (is_poor := fitting < FEWEST_CORNERS).any():
        raise too_little(*_span(numbers, is_poor))
    return means


def _has_parallax(found: Reconstruction) -> bool:
    """Enough, on the nearest ground, for an error in the ground's height to show."""
    cameras = found.cameras
    travel = np.linalg.norm(cameras.positions, axis=1).max()
    steepest_drop = -found.footing.camera.rays((9, 9))[..., 2].min()
    return bool(travel * steepest_drop * np.exp(cameras.log_focals[0]) > HARMLESS_PARALLAX)


def check_ground(found: Reconstruction, low: GroundPoints, plane: Array) -> None:
    if not _has_parallax(found):
        return
    numbers = found.footing.tracks.numbers
    if low.are_seen.sum() < FEWEST_ON_GROUND:
        raise too_little(numbers[0], numbers[-1], "on the ground ")
    if low.share_on(plane) < LEAST_ON_GROUND:
        raise TrackingError(
            f"the ground in {frames_named(numbers[0], numbers[-1])} is not one plane, so objects "
            f"on it would slide. Pick other frames (--frames), {OWN_CAMERA}"
        )


def check_held_tilt(found: Reconstruction, low: GroundPoints, best: Array, held: Array) -> None:
    """`held` is the ground's plane under the pitch or the roll that the user has set."""
    if _has_parallax(found) and low.share_on(held) < LEAST_WHEN_HELD * low.share_on(best):
        numbers = found.footing.tracks.numbers
        raise TrackingError(
            f"objects would slide in {frames_named(numbers[0], numbers[-1])}, as the pitch or the "
            "roll that is set does not fit the tracked ground. Leave them to be found"
        )

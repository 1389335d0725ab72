"""Line segments, and how well cameras explain them.

A segment is vertical in the world, or runs along one of two level directions at right angles, or
is clutter. Its likelihood is the mixture of those four.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..plate import Plate
from .candidates import Candidates

# Faint edges come and go with a picture's noise, but seldom at two sizes at once.
SEARCH_SIDES = (800, 500)
NARROWEST_SEARCH = 32  # pixels
BORDER = 4  # pixels, within which a segment may be the frame's own edge
SHORTEST = 0.02  # of the picture's longer side
FULL_LENGTH = 0.12  # likewise; a segment's weight grows from nothing at the shortest to 1 here
MOST_SEGMENTS = 200  # at each size
END_ERROR = 0.5 / 800  # of the picture's longer side
CROOKEDNESS = math.radians(0.4)  # of real edges
SHARES = (0.2, 0.2, 0.25)  # two level directions, then the vertical
CLUTTER_SHARE = 0.35
EVEN_CLUTTER_SHARE = 0.3  # of it; the rest runs the ways that the picture's segments mostly do
CLUTTER_SPREAD = math.radians(6)
INDEPENDENT_SEGMENTS = 25  # neighbours share their errors, so more than this add less evidence
STUDENT_PEAK = 2**-1.5  # of Student's t with two degrees of freedom, which the errors follow


@dataclass(frozen=True)
class Segments:
    """In picture widths, right and up from the picture's centre."""

    middles: Array  # (N, 2)
    directions: Array  # (N, 2), unit
    errors: Array  # (N,), radians
    weights: Array  # (N,)
    clutter: Array  # (N,): the density of each one's angle, were it clutter
    shares: tuple[float, float, float] = SHARES  # how many are expected in each direction


def _detect(plate: Plate, side: int) -> Array:
    """The ends (N, 2, 2) of the longest segments, in the units of `Segments`."""
    width, height = size = np.rint(np.multiply(plate.size, side / max(plate.size))).astype(int)
    if min(size) < NARROWEST_SEARCH:
        return np.zeros((0, 2, 2))
    grey = cv2.cvtColor(plate.srgb((width, height)), cv2.COLOR_RGB2GRAY)
    found = cv2.createLineSegmentDetector().detect(cv2.convertScaleAbs(grey, alpha=255))[0]
    ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) + 0.5
    middles = ends.mean(1)
    ends = ends[(np.minimum(middles, size - middles) > BORDER).all(1)]
    longest_first = np.argsort(-np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1), kind="stable")
    return (ends[longest_first[:MOST_SEGMENTS]] - size / 2) * (1, -1) / width


def _clutter(directions: Array, weights: Array) -> Array:
    """Distant grass and waves all lie nearly level. Taken for walls, they suggest a long lens."""
    sines = directions @ (directions[:, ::-1] * (1, -1)).T
    kernel = np.exp(-((sines / CLUTTER_SPREAD) ** 2) / 2) / (
        math.sqrt(2 * math.pi) * CLUTTER_SPREAD
    )
    usual = kernel @ weights / (weights.sum() + 1e-9)
    density = EVEN_CLUTTER_SHARE / math.pi + (1 - EVEN_CLUTTER_SHARE) * usual
    return (CLUTTER_SHARE * density).astype(np.float32)


def find_segments(plate: Plate) -> Segments:
    ends = np.concatenate([_detect(plate, side) for side in SEARCH_SIDES]).astype(np.float32)
    spans = ends[:, 1] - ends[:, 0]
    lengths = np.linalg.norm(spans, axis=1)
    shares = lengths * (plate.size[0] / max(plate.size))
    kept = shares > SHORTEST
    weights = np.minimum((shares[kept] - SHORTEST) / (FULL_LENGTH - SHORTEST), 1)
    weights /= len(SEARCH_SIDES)
    directions = spans[kept] / lengths[kept, None]
    return Segments(
        ends[kept].mean(1),
        directions,
        np.hypot(END_ERROR / shares[kept], CROOKEDNESS),
        weights / math.sqrt(max(1, weights.sum() / INDEPENDENT_SEGMENTS)),
        _clutter(directions, weights),
    )


def deviations(segments: Segments, cameras: Candidates) -> Array:
    """(M, 3, N): the sine of each segment's angle from each of the three vanishing points."""
    along_x, along_y = segments.directions.T
    towards_x, towards_y = cameras.towards_axes(segments.middles)
    lengths = np.sqrt(towards_x * towards_x + towards_y * towards_y + np.float32(1e-12))
    return (along_x * towards_y - along_y * towards_x) / lengths


def weigh(segments: Segments, sines: Array, slack: float) -> tuple[Array, Array]:
    """The negative log likelihood (M,), and each of the `deviations`' weight in least squares.

    `slack`, in radians, widens every segment's error, which smooths the cost for a first search.
    """
    variances = segments.errors**2 + np.float32(slack**2)
    nearness = 1 / (1 + sines * sines / (2 * variances))
    shares = np.array(segments.shares, np.float32)[:, None]
    peaks = shares * (STUDENT_PEAK / segments.clutter / np.sqrt(variances))
    odds = peaks * nearness * np.sqrt(nearness)
    total = 1 + odds.sum(1, keepdims=True)
    weights = odds / total * nearness * (1.5 * segments.weights / variances)
    return -np.log(total[:, 0]) @ segments.weights, weights

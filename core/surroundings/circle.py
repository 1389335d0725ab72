"""Finding a ball in a photo."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from ..arrays import Array
from ..geometry import sphere
from ..plate import Plate

SEARCH_SIDE = 400
REFINING_RADIUS = 150  # pixels
SMALLEST_RADIUS = 0.05  # of the photo's shorter side
SIZE_BANDS = 5  # searched one by one, or the most detailed size would take every vote
CANDIDATES = 12  # of each size
SPOKES = 120
SLACKS = (0.08, 0.03, 0.015)  # of the radius: how far off the outline is looked for, in each pass
RIM_REACHES = (0.12, 0.08, 0.05, 0.03)  # likewise, outwards
ARC_SPOKES = 7
CLEAR_STEP = 0.012  # in sRGB, across one pixel
LEAST_OUTLINE = 0.72  # the share of a ball's outline that must show
OUTER_SLACK = 0.1  # an outline so much less clear is still taken, if it is farther out
FAINT_STEP = 0.005
SQUARE_SLACK = 0.02
SIZE_PREFERENCE = 0.1  # a mirror ball holds smaller round things


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    def scaled(self, zoom: float) -> "Circle":
        return Circle(*(zoom * value for value in self))


def _crossing(slopes: tuple[Array, Array], circle: Circle, offsets: Array) -> tuple[Array, Array]:
    """On each spoke, at each offset: how clear an edge runs along the circle; and the spots."""
    angles = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False)[:, None]
    cos, sin = np.cos(angles), np.sin(angles)
    x, y = circle.x + cos * (circle.radius + offsets), circle.y + sin * (circle.radius + offsets)
    across, down = (sphere.remap(slope, x, y) for slope in slopes)
    outwards = np.linalg.norm(across * cos[..., None] + down * sin[..., None], axis=2)
    along = np.linalg.norm(down * cos[..., None] - across * sin[..., None], axis=2)
    return np.maximum(outwards - 2 * along, 0), np.dstack([x, y])


def _fitted(spots: Array, trust: Array) -> Circle:
    """A linear fit, reweighted against stray edges."""
    weights = trust
    for _ in range(5):
        terms = np.column_stack([2 * spots, np.ones(len(spots))]) * weights[:, None]
        x, y, rest = np.linalg.lstsq(terms, np.square(spots).sum(1) * weights, rcond=None)[0]
        radius = np.sqrt(max(rest + x * x + y * y, 1))
        weights = trust / (1 + np.square(np.linalg.norm(spots - (x, y), axis=1) - radius))
    return Circle(x, y, radius)


def _refined(slopes: tuple[Array, Array], circle: Circle) -> Circle:
    """Moved to the clearest edges near it."""
    for slack in SLACKS:
        offsets = np.linspace(-1, 1, 17) * max(slack * circle.radius, 1.5)
        clarity, spots = _crossing(slopes, circle, offsets)
        trust = np.minimum(clarity.max(1) / CLEAR_STEP, 1) + 1e-3
        circle = _fitted(spots[np.arange(SPOKES), clarity.argmax(1)], trust)
    return circle


def _outline_share(slopes: tuple[Array, Array], circle: Circle) -> float:
    clarity, _ = _crossing(slopes, circle, np.linspace(-0.75, 0.75, 3))
    return float(np.minimum(clarity.max(1) / CLEAR_STEP, 1).mean())


def _outermost(slopes: tuple[Array, Array], circle: Circle) -> Circle:
    """A mirror ball draws things out into rings just inside its rim, often clearer than that is."""
    for reach in RIM_REACHES:
        offsets = np.linspace(-RIM_REACHES[-1], reach, 48) * circle.radius
        clarity, spots = _crossing(slopes, circle, offsets)
        clarity = median_filter(clarity, (ARC_SPOKES, 1), mode="wrap")  # only arcs are left
        is_crest = clarity >= maximum_filter1d(clarity, 5)
        is_edge = is_crest & (clarity > FAINT_STEP)
        last = len(offsets) - 1 - is_edge[:, ::-1].argmax(1)
        if is_edge.any(1).mean() > 0.5:
            circle = _fitted(spots[np.arange(SPOKES), last], is_edge.any(1) + 1e-3)
    return circle


def _slopes(srgb: Array) -> tuple[Array, Array]:
    soft = cv2.GaussianBlur(srgb, (0, 0), 0.8)
    across, down = (cv2.Sobel(soft, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return across, down


def _candidates(srgb: Array) -> list[Circle]:
    rows, columns = srgb.shape[:2]
    grey = cv2.convertScaleAbs(cv2.cvtColor(srgb, cv2.COLOR_RGB2GRAY), alpha=255)
    grey = cv2.GaussianBlur(grey, (0, 0), 1)
    shorter = min(rows, columns)
    circles = [Circle(columns / 2, rows / 2, shorter / 2)]  # as if it were cropped to the ball
    # This one follows arcs, so it finds a faint ball among clear straight edges.
    found = cv2.HoughCircles(
        grey, cv2.HOUGH_GRADIENT_ALT, 1.5, 2, None, 60, 0.5, int(SMALLEST_RADIUS * shorter)
    )
    circles += [] if found is None else [Circle(*row) for row in found[0, :CANDIDATES]]
    radii = np.geomspace(SMALLEST_RADIUS * shorter, 0.52 * shorter, SIZE_BANDS + 1)
    for least, most in pairwise(radii.astype(int).tolist()):
        found = cv2.HoughCircles(
            grey, cv2.HOUGH_GRADIENT, 1.5, least / 4 + 1, None, 50, 12, least, most + 1
        )
        circles += [] if found is None else [Circle(*row) for row in found[0, :CANDIDATES]]
    return circles


def find_ball(photo: Plate) -> Circle | None:
    """In the photo's own pixels. A square photo with no clear outline is all ball."""
    small = photo.srgb(photo.size_within(SEARCH_SIDE))
    slopes = _slopes(small)
    circles = [_refined(slopes, circle) for circle in _candidates(small)]
    shares = {circle: _outline_share(slopes, circle) for circle in circles}
    clear = [circle for circle in circles if shares[circle] > LEAST_OUTLINE]
    if not clear:
        width, height = photo.size
        is_cropped_to_it = abs(width - height) <= SQUARE_SLACK * width
        return Circle(width / 2, height / 2, (width + height) / 4) if is_cropped_to_it else None
    best = max(clear, key=lambda circle: shares[circle] * circle.radius**SIZE_PREFERENCE)
    large = photo.srgb(photo.size_within(max(small.shape) * REFINING_RADIUS / best.radius))
    slopes = _slopes(large)
    inner = best.scaled(len(large) / len(small))
    outer = _outermost(slopes, inner)
    is_rim = _outline_share(slopes, outer) > _outline_share(slopes, inner) - OUTER_SLACK
    return (outer if is_rim else inner).scaled(photo.size[1] / len(large))

"""Plain furniture, built of boxes: enough for a reflection to read as a room that is lived in.

Lengths are in camera heights, from the camera. Each piece is laid out against a wall: x runs along
it from the piece's left end, y out from it, and z up from the floor.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from ..arrays import Array
from ..geometry import sphere

FACE_SHADES = np.array([0.62, 0.8], np.float32)  # of the sides that face along x, and along y
TOP_SHADE = 1.15
FOOT_SHADE = 0.55  # at the floor, where less light reaches
TOUCHING = 0.005  # so that a box that is drawn later shows on one that it is flush with
LEG = 0.035


@dataclass(frozen=True)
class Box:
    low: tuple[float, float, float]
    high: tuple[float, float, float]
    colour: Array

    def moved(self, along: float) -> "Box":
        low, high = ((x + along, y, z) for x, y, z in (self.low, self.high))
        return Box(low, high, self.colour)


Builder = Callable[[float, list[Array], np.random.Generator], Iterator[Box]]


def _sofa(width: float, colours: list[Array], _rng: np.random.Generator) -> Iterator[Box]:
    cloth, accent = colours[:2]
    yield Box((0, 0.03, 0.04), (width, 0.17, 0.52), cloth)
    seats = np.linspace(0.1, width - 0.1, max(round(width / 0.42), 1) + 1)
    for start, end in pairwise(seats):
        yield Box((start + 0.006, 0.17, 0.04), (end - 0.006, 0.55, 0.27), 1.1 * cloth)
    yield Box((0.12, 0.17, 0.27), (0.34, 0.25, 0.48), accent)
    for start in (0, width - 0.1):
        yield Box((start, 0.17, 0.04), (start + 0.1, 0.55, 0.38), cloth)


def _clutter(
    width: float, depth: float, top: float, colours: list[Array], rng: np.random.Generator
) -> Iterator[Box]:
    for start in np.arange(0.05, width - 0.2, 0.22):
        wide, tall = rng.uniform((0.04, 0.03), (0.2, 0.24))
        colour = colours[rng.integers(len(colours))]
        if rng.random() < 0.6:
            yield Box((start, depth / 3, top), (start + wide, depth / 2, top + tall), colour)


def _cabinet(width: float, colours: list[Array], rng: np.random.Generator) -> Iterator[Box]:
    top = rng.uniform(0.4, 0.62)
    yield Box((0.01, 0.01, 0), (width - 0.01, 0.26, top), 0.2 * colours[0])
    for start, end in pairwise(np.linspace(0, width, max(round(width / 0.3), 1) + 1)):
        yield Box((start + 0.005, 0.01, 0.05), (end - 0.005, 0.28, top - 0.03), colours[0])
    yield Box((0, 0, top - 0.02), (width, 0.29, top), colours[0])
    yield from _clutter(width, 0.28, top, colours, rng)


def _legs(
    x: tuple[float, float], y: tuple[float, float], top: float, colour: Array
) -> Iterator[Box]:
    for left, back in product((x[0], x[1] - LEG), (y[0], y[1] - LEG)):
        yield Box((left, back, 0), (left + LEG, back + LEG, top), colour)


def _desk(width: float, colours: list[Array], rng: np.random.Generator) -> Iterator[Box]:
    wood, frame = colours[:2]
    yield from _legs((0.02, width - 0.02), (0.04, 0.46), 0.44, frame)
    yield Box((0, 0.02, 0.44), (width, 0.48, 0.47), wood)
    yield from _clutter(width, 0.48, 0.47, colours, rng)
    left = rng.uniform(0.05, max(width - 0.35, 0.06))
    yield from _legs((left, left + 0.28), (0.5, 0.78), 0.27, frame)
    yield Box((left, 0.5, 0.27), (left + 0.28, 0.78, 0.3), frame)
    yield Box((left, 0.75, 0.36), (left + 0.28, 0.78, 0.55), frame)


def shelves(width: float, colours: list[Array], rng: np.random.Generator) -> Iterator[Box]:
    width = min(width, 0.7)
    yield Box((0, 0.01, 0), (width, 0.17, 1.2), 0.45 * colours[0])
    for level in np.arange(0.02, 1.2, 0.235):
        yield Box((0, 0.17, level - 0.02), (width, 0.2, level), colours[0])
        for start in np.arange(0.02, width - 0.08, 0.07) if level < 1.1 else ():
            top = level + rng.uniform(0.08, 0.19)
            colour = colours[rng.integers(len(colours))] * rng.uniform(0.4, 1.3)
            yield Box((start, 0.17, level), (start + rng.uniform(0.03, 0.07), 0.19, top), colour)


LOW_BUILDERS: tuple[Builder, ...] = (_sofa, _cabinet, _desk)  # these fit under a window


def draw_box(panorama: Array, nearest: Array, box: Box, origin: Array, axes: Array) -> None:
    """In place. `origin` (x, y) and the rows of `axes` (2, 2) place the box's own frame.

    `nearest` holds the level distance to what has been drawn in each pixel.
    """
    height = len(panorama)
    longitudes = sphere.longitudes(height)
    rays = axes @ np.stack([np.sin(longitudes), np.cos(longitudes)]) + 1e-9
    corners = np.array([box.low[:2], box.high[:2]]) + axes @ origin
    crossings = corners[..., None] / rays
    entries, far = crossings.min(0), crossings.max(0).min(0)
    near = entries.max(0)
    (columns,) = np.nonzero((near > 0) & (near < far))
    if not len(columns):
        return
    near, far = near[columns], far[columns]
    bottom, top = box.low[2] - 1, box.high[2] - 1

    def row(z: float, distances: Array) -> Array:
        return ((0.5 - np.arctan2(z, distances) / math.pi) * height).astype(np.float32)

    side_top, side_bottom = row(top, near), row(bottom, near)
    first = np.minimum(side_top, row(top, far))
    last = np.maximum(side_bottom, row(bottom, far))
    rows = np.arange(int(first.min()), min(int(last.max()) + 1, height))
    edges = rows[:, None].astype(np.float32)
    cover = np.clip(np.minimum(edges + 1, last) - np.maximum(edges, first), 0, 1)[..., None]
    slopes = np.tan(sphere.latitudes(height)[rows, None])
    above_floor = np.clip(FOOT_SHADE + 1 + near * slopes, FOOT_SHADE, 1)
    side = FACE_SHADES[entries.argmax(0)[columns]] * above_floor
    shade = side + (TOP_SHADE - side) * np.clip(side_top - edges, 0, 1)
    distances = np.where(edges < side_top - 1, np.clip(top / (slopes - 1e-9), near, far), near)
    area = np.ix_(rows, columns)
    cover *= (distances < nearest[area] + TOUCHING)[..., None]
    nearest[area] = np.where(cover[..., 0] > 0.5, distances, nearest[area])
    panorama[area] += cover * (shade[..., None] * box.colour - panorama[area])

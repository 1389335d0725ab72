"""Upright pictures that stand round the camera, as flats do on a stage.

Lengths are in camera heights, from the camera: the ground is at z = -1.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere

LARGEST_SIDE = 2048  # pixels, of a flat's picture as it is drawn


@dataclass(frozen=True, eq=False)
class Flat:
    left: Array  # (x, y) of each end, as the camera sees them
    right: Array
    bottom: float
    top: float
    picture: Array  # premultiplied RGBA

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.left + self.right)) / 2


def heading(longitude: float) -> Array:
    """The level unit vector (x, y)."""
    return np.array([math.sin(longitude), math.cos(longitude)])


def _cross(first: Array, second: Array) -> Array:
    return first[0] * second[1] - first[1] * second[0]


def rays_to(left: Array, right: Array, bottom: float, top: float, size: tuple[int, int]) -> Array:
    """(rows, columns, 3): the place of each pixel of such a flat. `size` is columns, rows."""
    across, down = ((np.arange(count) + 0.5) / count for count in size)
    x, y = left[:, None] + (right - left)[:, None] * across
    z = (top + (bottom - top) * down)[:, None]
    return np.stack(np.broadcast_arrays(x, y, z), -1).astype(np.float32)


def draw(panorama: Array, flat: Flat, tone: float = 1, veil: Array | float = 0) -> None:
    """Lay it over the panorama, in place. Its colours are times `tone`, plus `veil`."""
    height = len(panorama)
    longitudes = sphere.longitudes(height)
    level_rays = np.stack([np.sin(longitudes), np.cos(longitudes)])
    along = flat.right - flat.left
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = _cross(flat.left, along) / _cross(level_rays, along)
        shares = _cross(flat.left, level_rays) / _cross(level_rays, along)
    (columns,) = np.nonzero((distances > 0) & (shares >= 0) & (shares <= 1))
    if not len(columns):
        return
    distances = distances[columns].astype(np.float32)
    slopes = np.tan(sphere.latitudes(height))
    (rows,) = np.nonzero(
        (slopes <= (flat.top / distances).max()) & (slopes >= (flat.bottom / distances).min())
    )
    if not len(rows):
        return
    pixels_per_unit = height / math.pi / float(np.median(distances))
    sides = np.array([np.linalg.norm(along), flat.top - flat.bottom]) * pixels_per_unit
    width, tall = np.clip(sides, 1, LARGEST_SIDE).astype(int).tolist()
    shrinks = width < flat.picture.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    picture = cv2.resize(flat.picture, (width, tall), interpolation=method)
    x = np.clip(shares[columns] * width, 0.5, width - 0.5)
    y = (flat.top - slopes[rows, None] * distances) * (tall / (flat.top - flat.bottom))
    seen = sphere.remap(picture, x, y, cv2.BORDER_CONSTANT)
    band = panorama[rows[0] : rows[-1] + 1]
    colours = cv2.transform(seen, np.column_stack([tone * np.eye(3), np.broadcast_to(veil, 3)]))
    clear = cv2.cvtColor(1 - seen[..., 3], cv2.COLOR_GRAY2RGB)
    breaks = np.flatnonzero(np.diff(columns) > 1) + 1  # where it wraps round
    for start, stop in pairwise([0, *breaks, len(columns)]):
        behind = band[:, columns[start] : columns[stop - 1] + 1]
        behind *= clear[:, start:stop]
        behind += colours[:, start:stop]


def clouded(
    shape: tuple[int, ...], cells: float, rng: np.random.Generator, roughness: float = 0.6
) -> Array:
    """Smooth noise, `cells` high. Each finer octave is `roughness` times as strong as the last."""
    rows, columns = shape[:2]
    total = np.zeros((rows, columns), np.float32)
    for octave in range(4):
        down = math.ceil(cells * 2**octave)
        coarse = rng.standard_normal((down, math.ceil(down * columns / rows)), np.float32)
        total += roughness**octave * cv2.resize(
            coarse, (columns, rows), interpolation=cv2.INTER_CUBIC
        )
    return total

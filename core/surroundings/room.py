"""The shape and the colours of the room that a plate was taken in.

Lengths are in camera heights, from the camera. Walls are numbered from ahead, to the right.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..imaging.colour import LUMINANCE, luminance
from .flats import heading
from .surfaces import Surfaces, typical_colour

REACHES = (1.3, 2.3)  # to a wall that the plate does not show, in a room of ordinary height
NEAREST_WALL = 1.3
FARTHEST_WALL = 4.5
LOW_CEILING = 0.75
HIGHEST_CEILING = 5
PLAIN_WALL = np.array([0.42, 0.4, 0.37], np.float32)  # for a plate that shows none
CORNER_SHADE = 0.3  # how much darker a surface is where it meets another
PALETTE_SIZE = 5
ACCENTS = np.array(  # oak, walnut, and a slate blue cloth; beside a mid grey of 1
    [[1.0, 0.6, 0.28], [0.4, 0.19, 0.09], [0.2, 0.3, 0.42]], np.float32
)
MUTING = 0.5  # of the plate's colours, towards grey, so that a subject's colour does not spread


@dataclass(frozen=True)
class Room:
    azimuth: float
    reaches: Array  # to each wall
    ceiling: float
    paint: Array
    palette: list[Array]

    @property
    def grandeur(self) -> float:
        """Its height, over an ordinary room's."""
        return (1 + self.ceiling) / (1 + LOW_CEILING)

    def axes(self, wall: int) -> Array:
        """Along a wall to the right, and out from it into the room."""
        facing = self.azimuth + wall * math.pi / 2
        return np.stack([heading(facing + math.pi / 2), -heading(facing)])

    def left_end(self, wall: int) -> Array:
        return -np.array([self.reaches[wall - 1], self.reaches[wall]]) @ self.axes(wall)

    def length(self, wall: int) -> float:
        return float(self.reaches[wall - 1] + self.reaches[(wall + 1) % 4])


def _palette(surfaces: Surfaces) -> list[Array]:
    """The plate's colours, from dark to light; then some that any room has."""
    colours = surfaces.small[::4, ::4].reshape(-1, 3)
    bands = np.array_split(np.argsort(luminance(colours)), min(PALETTE_SIZE, len(colours)))
    means = (0.8 * colours[band].mean(0) for band in bands)
    muted = [colour + MUTING * (colour @ LUMINANCE - colour) for colour in means]
    return [*muted, *(ACCENTS * (float(np.mean(muted)) + 0.1))]


def measure_room(surfaces: Surfaces, rng: np.random.Generator) -> Room:
    azimuth = math.radians(surfaces.wall_azimuth_deg or 0)
    is_wall = surfaces.standing * (surfaces.points[..., 2] > 0)
    paint = typical_colour(surfaces.small, is_wall)
    reaches = rng.uniform(*REACHES, 4)
    if paint is None:
        return Room(azimuth, reaches, LOW_CEILING, PLAIN_WALL, _palette(surfaces))
    points = surfaces.points[is_wall > 0.5]
    ahead = float(np.quantile(points[:, :2] @ heading(azimuth), 0.8))
    shrink = min(FARTHEST_WALL / max(ahead, 1e-3), 1)
    ceiling = float(np.clip(shrink * np.quantile(points[:, 2], 0.97), LOW_CEILING, HIGHEST_CEILING))
    reaches *= math.sqrt((1 + ceiling) / (1 + LOW_CEILING))
    reaches[0] = max(shrink * ahead, NEAREST_WALL)
    return Room(azimuth, reaches, ceiling, paint, _palette(surfaces))

"""Tiles that cast the plate's real shadows on objects, in formats that have no shader for that."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..lighting.shade import Shade
from .openings import MARGIN, Ball

# In camera heights.
FINEST_TILE = 0.01
STAND_OFF = 3  # from a ball to a caster that is out of sight; farther, the sun's disc would blur it
MOST_TILES = 60_000
# Steps of a two-dimensional low-discrepancy sequence, which dithers half shade into whole tiles.
DITHER_STEPS = (0.7548777, 0.5698403)
TILE_TRIANGLES = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]]) - 0.5


def _axes_across(sun: Array) -> Array:
    """Two unit vectors (2, 3), square to the sun's rays and to each other."""
    azimuth = math.atan2(sun[0], sun[1])
    level = np.array([math.cos(azimuth), -math.sin(azimuth), 0])
    return np.stack([level, np.cross(sun, level)])


def _tiles_within(centre: Array, radius: float) -> Array:
    """The whole coordinates (N, 2) in a disc."""
    steps = np.arange(-math.ceil(radius), math.ceil(radius) + 1)
    offsets = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    return np.round(centre).astype(int) + offsets[np.hypot(*offsets.T) <= radius]


def _read_maps(shade: Shade, rays: Array, nearest: float) -> tuple[Array, Array]:
    forward = shade.camera.axes[1]
    rays = rays + np.maximum(nearest - rays @ forward, 0)[:, None] * forward
    # OpenCV looks up a picture of positions, whose sides are limited.
    side = math.ceil(math.sqrt(len(rays)))
    square = np.resize(rays, (side, side, 3)).astype(np.float32)
    sunlit, heights = (
        shade.camera.warp(each, square)[0].ravel()[: len(rays)]
        for each in (shade.sunlit, shade.caster_heights)
    )
    return sunlit, heights


def shade_casters(
    shade: Shade, eye: Array, sun: Array, balls: Sequence[Ball], nearest: float
) -> Array:
    """Triangles (F, 3, 3) that cast the shade on the balls: tiles of one grid, facing the sun.

    Each is at the height of the real caster, or `STAND_OFF` up the sun if that is nearer. The maps
    are seen from `eye`, and ground at less depth than `nearest` is read as if it had that much.
    """
    if sun[2] <= 0 or not balls:
        return np.zeros((0, 3, 3), np.float32)
    stand_off = STAND_OFF * eye[2]
    reaches = [radius + MARGIN * stand_off for _, radius in balls]
    area = math.pi * np.square(reaches).sum()
    tile_side = max(FINEST_TILE * eye[2], math.sqrt(area / MOST_TILES))
    axes = _axes_across(sun)

    # Places along the sun's rays are measured from the plane through the origin.
    discs = [
        _tiles_within(axes @ middle / tile_side, reach / tile_side)
        for (middle, _), reach in zip(balls, reaches, strict=True)
    ]
    tiles, which = np.unique(np.concatenate(discs), axis=0, return_inverse=True)
    fronts = np.repeat([middle @ sun + radius for middle, radius in balls], [*map(len, discs)])
    front = np.full(len(tiles), -np.inf)
    np.maximum.at(front, which.ravel(), fronts)

    on_plane = tile_side * tiles @ axes
    to_ground = -on_plane[:, 2] / sun[2]
    sunlit, heights = _read_maps(shade, on_plane + to_ground[:, None] * sun - eye, nearest)
    along = np.minimum(to_ground + heights / sun[2], front + stand_off)
    casts = 1 - sunlit > tiles @ DITHER_STEPS % 1
    centres = (on_plane + along[:, None] * sun)[casts]
    triangles = centres[:, None, None] + tile_side * TILE_TRIANGLES @ axes
    return triangles.reshape(-1, 3, 3).astype(np.float32)

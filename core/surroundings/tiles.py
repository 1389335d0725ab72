"""Seamless textures, quilted from a plate's ground or sky, and spread over half of the sphere.

The surface is first seen square on, so that planks and paving keep their direction. Patches of it
are then laid in a grid that wraps round, each chosen to agree with those that it overlaps.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from .flats import clouded

SOURCE_SIDE = 384  # pixels, of the surface seen square on
PATCH_SIDES = (96, 64, 48, 32, 24, 16)  # the largest that fits is used
LEAST_PLACES = 1.5  # for a patch to be cut from, in its own areas
CANDIDATES = 96  # patches; the plainest of them are kept, which leaves out markings and shadows
TRIES = 10  # for each patch that is laid
STEPS = 12  # patches along a tile's side
DARKEST = 0.01
DOME = 0.35  # bends the clouds' plane down to the horizon, as the Earth's curve and haze do
NEAREST_SHARE = 0.7  # of the surface's pixels; the rest are too far off to show any texture
MOST_STRETCH = 2.5
COARSEST_GROUND = 1 / 250  # camera heights to a texel; any coarser is a blur underfoot
STRONGEST_GROUND = 0.2  # the deviation of its log brightness; more is a pattern, and misleads
GRAIN = 0.05  # likewise; it stands in for the detail that a grazing view has lost
ODD_COLOUR = 0.55  # log units from the ground's usual colour: a shadow, a marking or a rug
MOTTLING = 0.5  # the strength of an enlarged copy, which hides that the tile repeats
MOTTLING_ZOOM = 4.7


@dataclass(frozen=True, eq=False)
class Tile:
    texture: Array  # (S, S, 3): log gains, about zero
    texel: float  # its size in the plane
    bend: float  # see `_on_plane`


def _on_plane(rays: Array, bend: float) -> Array:
    """Where unit rays meet the plane at a distance of 1, above or below."""
    return rays[..., :2] / np.maximum(np.abs(rays[..., 2:]) + bend, 1e-3)


def _square_on(
    picture: Array, mask: Array, camera: Camera, side: int, bend: float
) -> tuple[Array, Array, float] | None:
    """The log picture, where it is valid, and a texel's size. `side` is 1 above, or -1 below."""
    rays = camera.rays(mask.shape)[mask > 0.6]
    if len(rays) < SOURCE_SIDE:
        return None
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    rays = rays[np.abs(rays[:, 2]) >= np.quantile(np.abs(rays[:, 2]), 1 - NEAREST_SHARE)]
    spots = _on_plane(rays, bend)
    low, high = np.quantile(spots, [0.01, 0.99], 0)
    # Grass and gravel stand up, so undoing all of a grazing view would draw them into streaks.
    stretch = min(float(np.median(np.abs(rays[:, 2])) + bend) ** -0.5, MOST_STRETCH)
    texel = max(float(((high - low) / (1, stretch)).max()) / SOURCE_SIDE, 1e-6)
    steps = np.arange(SOURCE_SIDE, dtype=np.float32) * texel
    x, y = np.meshgrid(low[0] + steps, low[1] + steps * stretch)
    squares = x * x + y * y
    reach = (bend + np.sqrt(1 + squares * max(1 - bend**2, 0))) / (1 + squares)
    rays = np.dstack([x * reach, y * reach, side * (reach - bend)]).astype(np.float32)
    seen, inset = camera.warp(picture, rays)
    is_valid = (camera.warp(mask, rays)[0] > 0.6) & (inset > 0)
    return np.log(seen + DARKEST), is_valid, texel


def _patches(logs: Array, is_valid: Array, kept: float, rng: np.random.Generator) -> Array | None:
    """(N, side, side, 3), each without its broad shading. `kept` is the share to keep."""
    border = {"borderType": cv2.BORDER_CONSTANT, "borderValue": 0}
    for side in PATCH_SIDES:
        fits = cv2.erode(is_valid.astype(np.uint8), np.ones((side, side)), anchor=(0, 0), **border)
        if fits.sum() > LEAST_PLACES * side**2:
            break
    else:
        return None
    weights = np.dstack([logs, np.ones_like(is_valid)]) * is_valid[..., None].astype(np.float32)
    sums = cv2.blur(cv2.blur(weights, (side // 2,) * 2), (side // 2,) * 2)
    detail = logs - sums[..., :3] / np.maximum(sums[..., 3:], 1e-3)
    # Each place has its own lot, so a small change in the mask changes few of the choices.
    lots = (rng.random(fits.shape) * fits).ravel()
    rows, columns = np.unravel_index(np.argpartition(-lots, CANDIDATES)[:CANDIDATES], fits.shape)
    order = np.argsort(lots.reshape(fits.shape)[rows, columns])
    patches = np.stack(
        [detail[y : y + side, x : x + side] for y, x in zip(rows, columns, strict=True)]
    )
    contrast = np.square(patches[:, ::2, ::2]).mean((1, 2, 3))
    return patches[order[contrast[order] <= np.quantile(contrast, kept)]]


def _quilt(patches: Array, rng: np.random.Generator) -> Array:
    count, side, *_ = patches.shape
    step = side // 2
    # Each patch, and the tile, is a grid of squares of this step, which are quick to index.
    squares = patches.reshape(count, 2, step, 2, step, 3).swapaxes(2, 3)
    window = np.sin((np.arange(side, dtype=np.float32) + 0.5) / side * np.pi).reshape(2, step)
    window = window[:, None, :, None] * window[:, None]  # squares that sum to 1 keep the contrast
    greys = squares[..., 1].reshape(count, -1)
    greys = greys * window.ravel() / (np.linalg.norm(greys, axis=1, keepdims=True) + 1e-6)
    faded = np.ascontiguousarray(squares * window[..., None])
    grid = np.zeros((STEPS, STEPS, step, step, 3), np.float32)
    for row, column in np.ndindex(STEPS, STEPS):
        cells = np.ix_([row, (row + 1) % STEPS], [column, (column + 1) % STEPS])
        laid = grid[cells]
        tried = (rng.random(TRIES) * count).astype(int)
        best = tried[(greys[tried] @ laid[..., 1].ravel()).argmax()]
        grid[cells] = laid + faded[best]
    tile = grid.swapaxes(1, 2).reshape(STEPS * step, STEPS * step, 3)
    tile -= tile.mean((0, 1))
    return tile * (patches.std() / (tile.std() + 1e-6))


def _tile(
    picture: Array, mask: Array, camera: Camera, side: int, bend: float, kept: float
) -> Tile | None:
    source = _square_on(picture, mask, camera, side, bend)
    if source is None:
        return None
    logs, is_valid, texel = source
    rng = np.random.default_rng(0)
    patches = _patches(logs, is_valid, kept, rng)
    return None if patches is None else Tile(_quilt(patches, rng), texel, bend)


def ground_tile(picture: Array, ground: Array, colour: Array, camera: Camera) -> Tile | None:
    """`colour` is its usual one. None if the plate shows too little ground."""
    small = cv2.resize(picture, ground.shape[::-1], interpolation=cv2.INTER_AREA)
    oddness = np.abs(np.log((cv2.blur(small, (3, 3)) + DARKEST) / (colour + DARKEST))).max(2)
    tile = _tile(picture, ground * (oddness < ODD_COLOUR), camera, side=-1, bend=0, kept=0.5)
    if tile is None:
        return None
    texture = tile.texture * min(STRONGEST_GROUND / (float(tile.texture.std()) + 1e-6), 1)
    grain = clouded(texture.shape, len(texture) / 12, np.random.default_rng(0), roughness=1)
    return Tile(texture + GRAIN / 2 * grain[..., None], min(tile.texel, COARSEST_GROUND), 0)


def cloud_tile(picture: Array, sky: Array, camera: Camera) -> Tile | None:
    """None if the plate shows too little sky."""
    without_wires = cv2.medianBlur(picture, 5)
    return _tile(without_wires, sky**12, camera, side=1, bend=DOME, kept=0.8)


def _read(texture: Array, spots: Array, footprints: Array) -> Array:
    """At spots (2, rows, columns), in texels. Rows whose pixels cover many read a smaller copy."""
    levels = np.log2(np.maximum(footprints, 1)).astype(int)
    logs = np.zeros((*spots.shape[1:], 3), np.float32)
    for level in np.unique(levels):
        if (side := len(texture) >> level) > 1:
            rows = slice(*np.searchsorted(levels, [level, level + 1]))
            smaller = cv2.resize(texture, (side, side), interpolation=cv2.INTER_AREA)
            x, y = spots[:, rows] * np.float32(side / len(texture))
            x, y = (axis - side * np.floor(axis / side) for axis in (x, y))
            logs[rows] = sphere.remap(smaller, x, y, cv2.BORDER_WRAP)
    return logs


def spread(tile: Tile, height: int, offset: Array) -> Array:
    """Gains for half of a panorama of this height, from a pole to the horizon.

    `offset` slides the tile, by shares of its side.
    """
    latitudes = sphere.latitudes(height)[: (height + 1) // 2]
    longitudes = sphere.longitudes(height)
    nearness = np.abs(np.sin(latitudes)) + np.float32(tile.bend + 1e-3)
    radii = np.cos(latitudes) / nearness / np.float32(tile.texel)
    spots = radii[:, None] * np.stack([np.sin(longitudes), np.cos(longitudes)])[:, None]
    slide = (offset * len(tile.texture)).astype(np.float32)[:, None, None]
    footprints = math.pi / height / tile.texel / nearness**1.4
    logs = _read(tile.texture, spots + slide, footprints)
    crosswise = spots[::-1] / MOTTLING_ZOOM
    logs += MOTTLING * _read(tile.texture, crosswise - slide, footprints / MOTTLING_ZOOM)
    return np.exp(logs, out=logs)

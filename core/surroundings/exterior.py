"""A sketch of an outdoor place, made of the plate's own sky, trees and house fronts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..imaging.colour import smoothstep
from .flats import Flat, draw, heading, rays_to
from .pieces import Piece, backdrop_pieces, pick_piece
from .surfaces import Surfaces
from .tiles import spread

CLEAR_SKY = np.array([0.45, 0.55, 0.75], np.float32)  # for a plate that shows none
SKY_BANDS = 6
ZENITH_DARKENING = 0.35  # log units from the plate's top to the zenith, in a blue sky's red
HAZE_DISTANCE = 400  # camera heights, at which things would be all haze
TONE_DEVIATION = 0.15  # log units, from one flat to the next
PAINT_DEVIATION = 0.2  # likewise, from one house to the next
PAINT_WARMTHS = (-0.05, 0.2)  # log units, of red against green
TALLEST_SLOPE = 1.3  # of a flat's top, seen from the camera
NARROWEST_STEP = 0.12  # radians from one flat to the next
SQUARE_SIDES = (3.5, 9)  # camera heights to each side of a town's square
FRONT_SLOPES = (0.45, 1.1)  # of a house front that the frame cut off, seen square on
TALL_PIECE = 0.3  # a lower one makes lower houses
FRONT_WIDTHS = (0.6, 1.3)  # in their distances
SETBACKS = (1, 1.1)  # likewise
OVERRUN = 1.2  # a row runs past the square's corner
FAR_SQUARE = 4  # times as large; it closes the streets
GAP_SHARE = 0.15  # of a town's fronts, left open for streets


@dataclass(frozen=True)
class Ring:
    """Of trees or hills, all round the camera."""

    distances: tuple[float, float]
    zooms: tuple[float, float]
    spacing: tuple[float, float]  # from one to the next, in their widths


RINGS = (
    Ring(distances=(40, 60), zooms=(0.5, 0.9), spacing=(0.3, 0.6)),
    Ring(distances=(12, 20), zooms=(0.9, 1.6), spacing=(0.4, 1.1)),
    Ring(distances=(6, 10), zooms=(1.7, 2.8), spacing=(0.7, 3.0)),
)


def _ring(pieces: list[Piece], ring: Ring, rng: np.random.Generator) -> Iterator[Flat]:
    longitude = start = rng.uniform(0, math.tau)
    while longitude < start + math.tau:
        piece = pick_piece(pieces, rng)
        distance = rng.uniform(*ring.distances)
        zoom = min(rng.uniform(*ring.zooms), TALLEST_SLOPE / piece.height)
        half = distance * zoom * piece.width / 2 * heading(longitude + math.pi / 2)
        middle = distance * heading(longitude)
        yield Flat(
            middle - half, middle + half, -1, distance * zoom * piece.height - 1, piece.picture
        )
        step = max(2 * math.atan(zoom * piece.width / 2), NARROWEST_STEP)
        longitude += step * rng.uniform(*ring.spacing)


def _house(piece: Piece, bays: int, rng: np.random.Generator) -> Array:
    """A front's picture. Each has its own paint, so that a street is not one house repeated."""
    warmth = rng.uniform(*PAINT_WARMTHS) * np.array([1, 0.15, -1])
    paint = np.exp([*(warmth + rng.normal(0, PAINT_DEVIATION)), 0], dtype=np.float32)
    return np.tile(piece.picture * paint, (1, bays, 1))


def _fronts(
    pieces: list[Piece],
    facing: float,
    reaches: Array,
    tallness: float,
    gaps: float,
    rng: np.random.Generator,
) -> Iterator[Flat]:
    """One side of a square. `reaches` are to the side on its left, to it, and to its right."""
    left, reach, right = reaches
    outwards, along = heading(facing), heading(facing + math.pi / 2)
    start = -OVERRUN * left
    while start < OVERRUN * right:
        piece = pick_piece(pieces, rng)
        height = 1 + reach * tallness * rng.uniform(*FRONT_SLOPES) * min(
            piece.height / TALL_PIECE, 1
        )
        width = reach * tallness * rng.uniform(*FRONT_WIDTHS)
        bays = max(round(width * piece.height / (height * piece.width)), 1)
        foot = reach * rng.uniform(*SETBACKS) * outwards + start * along
        if rng.random() > gaps:
            yield Flat(foot, foot + width * along, -1, height - 1, _house(piece, bays, rng))
        start += width / SETBACKS[1]


def _square(
    pieces: list[Piece], azimuth: float, size: float, gaps: float, rng: np.random.Generator
) -> Iterator[Flat]:
    """Four rows of house fronts, which run the way that the plate's walls do."""
    reaches = size * rng.uniform(*SQUARE_SIDES, 4)
    for side, dice in enumerate(rng.spawn(4)):
        facing = azimuth + side * math.pi / 2
        yield from _fronts(pieces, facing, np.roll(reaches, 1 - side)[:3], size**-0.5, gaps, dice)


def _scenery(surfaces: Surfaces, pieces: list[Piece], rng: np.random.Generator) -> Iterator[Flat]:
    """Trees and houses, in the plate's own proportions. The farthest leave no gap."""
    walls = [piece for piece in pieces if piece.is_wall]
    plants = [piece for piece in pieces if not piece.is_wall]
    built = len(walls) / len(pieces)
    near, far, *ring_dice = rng.spawn(2 + len(RINGS))
    for ring, dice in zip(RINGS, ring_dice, strict=True) if plants else ():
        gaps = 0 if ring is RINGS[0] else built
        yield from (flat for flat in _ring(plants, ring, dice) if dice.random() > gaps)
    if walls:
        azimuth = math.radians(surfaces.wall_azimuth_deg or 0)
        yield from _square(walls, azimuth, 1, max(1 - built, GAP_SHARE), near)
        yield from _square(walls, azimuth, FAR_SQUARE, 1 - built, far)


def _would_loom_over_plate(surfaces: Surfaces, flat: Flat) -> bool:
    """Whether its top would show above a part of the plate's top edge that is open sky."""
    tops = rays_to(flat.left, flat.right, flat.top, flat.top, (16, 1))
    x, y = surfaces.camera.project(tops)
    is_over = (y < 0) & (x > 0) & (x < surfaces.camera.width)
    return bool((surfaces.camera.look_up(surfaces.sky, x, y)[is_over] > 0.5).any())


def _sky_gradient(surfaces: Surfaces, height: int) -> Array:
    """(height, 3): the sky's colour in each row, as the plate shows it at that elevation."""
    latitudes = sphere.latitudes(height)
    is_sky = surfaces.sky > 0.8
    if surfaces.sky_colour is None or is_sky.sum() < SKY_BANDS:
        seen, colours = np.zeros(1), CLEAR_SKY[None]
    else:
        _, rises = sphere.to_angles(surfaces.points[is_sky])
        bands = np.array_split(np.argsort(rises), SKY_BANDS)
        seen = np.array([rises[band].mean() for band in bands])
        colours = np.array([np.median(surfaces.small[is_sky][band], 0) for band in bands])
    logs = np.log(colours + 1e-3)
    slope = np.polyfit(seen, logs, 1)[0] if np.ptp(seen) > 0.02 else np.zeros(3)
    within = np.clip(latitudes, seen.min(), seen.max()) - seen.mean()
    gradient = logs.mean(0) + within[:, None] * slope
    beyond = smoothstep(seen.max(), math.pi / 2, latitudes)[:, None]
    blueness = np.clip(gradient[0].max() - gradient[0], 0, 1)
    return np.exp(gradient - ZENITH_DARKENING * beyond * (0.5 + blueness)).astype(np.float32)


def draw_exterior(surfaces: Surfaces, panorama: Array, rng: np.random.Generator) -> None:
    """Draw the sky and the scenery, in place, on a panorama that has its ground."""
    height = len(panorama)
    gradient = _sky_gradient(surfaces, height)
    sky = panorama[: height // 2]
    sky[:] = gradient[: len(sky), None]
    offset = rng.random(2)
    if surfaces.cloud_tile:
        sky *= spread(surfaces.cloud_tile, height, offset)[: len(sky)]
    pieces = backdrop_pieces(surfaces)
    flats = _scenery(surfaces, pieces, rng) if pieces else []
    for flat in sorted(flats, key=lambda each: -each.distance):
        haze = flat.distance / HAZE_DISTANCE
        tone = (1 - haze) * rng.lognormal(0, TONE_DEVIATION)
        if not _would_loom_over_plate(surfaces, flat):
            draw(panorama, flat, tone, veil=haze * gradient[height // 2])

"""Pieces of a plate's backdrop: trees, hills and walls, cut from the horizon up.

That leaves out people, cars and furniture, which stand no higher than the camera. Walls are seen
square on, so that they can be stood anywhere.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..imaging.colour import luminance, smoothstep
from .flats import clouded, heading, rays_to
from .surfaces import DARKEST, Surfaces

ROWS = 256  # of a piece's picture
WIDTHS = (0.42, 0.28, 0.18, 0.12)  # of the plate's; the widest that hold no subject are used
STARTS = 9  # tried across the plate, at each width
ENOUGH = 7
WIDEST_HALF = 1.2  # radians from the plate's middle
MOST_SUBJECT = 0.02  # of a piece
MOST_IN_FRONT = 0.15
IN_FRONT = 0.6  # of the wall's distance; what is nearer is a thing in the room
STEEPEST = 1.2  # slope of a piece's top
PROBE = (16, 96)  # pixels, of a first look at a piece
FEWEST_ROWS = 4  # of the probe
MOST_GRAZING = math.radians(80)  # from a wall's normal
SEARCH_ROWS = 64  # of the pictures by which a wall's direction is found
SLANTS_DEG = (-60, -45, -30, -15, 15, 30, 45, 60)  # tried, if the plate's lines do not tell
LEAST_STRAIGHTNESS = 0.36  # of a wall, against trees
LEAST_UPRIGHT = 0.1  # of a wall, against hills
EDGE_LENGTH = 15  # pixels
SLIMMEST = 0.5  # a wall's width over its height
LUMPS = 7  # down a crown
BITE = 0.1  # of its radius, that its ragged edge takes on average
LEAFINESS = 0.15
HILL_ASPECT = 1.6  # a piece any wider than this many of its heights is a hill or a hedge
LEAST_COVER = 0.04


class Crown(NamedTuple):
    squareness: float  # the power of its outline: 2 is an ellipse
    headroom: float  # its height over that of what the piece shows
    lumpiness: float


TREE = Crown(squareness=2.5, headroom=1.2, lumpiness=0.07)
HILL = Crown(squareness=1.3, headroom=1.8, lumpiness=0.02)


@dataclass(frozen=True, eq=False)
class Piece:
    picture: Array  # premultiplied RGBA
    width: float  # and height, at a distance of 1
    height: float
    is_wall: bool = False
    number: int = 0  # which of the cuts that are tried it is


def _slopes(picture: Array) -> tuple[Array, Array]:
    """Of an RGBA picture's brightness, across and down, away from its outline."""
    grey = np.sqrt(luminance(picture[..., :3]))
    solid = cv2.erode(picture[..., 3], np.ones((3, 3)))
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order) * solid for order in ((1, 0), (0, 1)))
    return across, down


def _is_wall(picture: Array, has_square_walls: bool) -> bool:
    """A wall's edges keep their direction, which leaves' do not. A hill's are not upright."""
    across, down = _slopes(picture)
    products = np.dstack([across**2 - down**2, 2 * across * down, across**2 + down**2])
    local = cv2.blur(products, (EDGE_LENGTH, EDGE_LENGTH))
    agreement = np.hypot(local[..., 0], local[..., 1]) / (local[..., 2] + 1e-6)
    straightness = np.average(agreement, weights=picture[..., 3])
    upright = np.square(cv2.blur(across, (1, EDGE_LENGTH))).sum() / (products[..., 2].sum() + 1e-6)
    return bool(straightness > LEAST_STRAIGHTNESS and (has_square_walls or upright > LEAST_UPRIGHT))


def _levelness(picture: Array) -> float:
    """How much of its detail is in long level edges. At one size, or a stretched one would win."""
    square = cv2.resize(picture, (SEARCH_ROWS, SEARCH_ROWS), interpolation=cv2.INTER_AREA)
    _, down = _slopes(square)
    return float(np.square(cv2.blur(down, (EDGE_LENGTH, 1))).sum() / (np.square(down).sum() + 1e-6))


def _rooted(picture: Array) -> Array:
    """Without what hangs in the air, such as the tips of branches from outside the frame."""
    _, parts = cv2.connectedComponents((picture[..., 3] > 0.3).astype(np.uint8))
    is_rooted = np.isin(parts, parts[-1], kind="table") & (parts > 0)
    return picture * cv2.dilate(is_rooted.astype(np.float32), np.ones((3, 3)))[..., None]


def _cut(
    surfaces: Surfaces, source: Array, sides: Array, facing: float, tall: int = ROWS
) -> Piece | None:
    """Between two longitudes, from an upright plane that lies square to the longitude `facing`."""
    camera = surfaces.camera
    if np.abs(sides - facing).max() > MOST_GRAZING:
        return None
    left, right = (heading(side) / math.cos(side - facing) for side in sides)
    steepest = STEEPEST * float(np.linalg.norm(left + right)) / 2
    probe = rays_to(left, right, 0, steepest, PROBE)
    x, y = camera.project(probe)
    (rows,) = np.nonzero((camera.inset(x, y) > 0).mean(1) > 0.9)
    if len(rows) < FEWEST_ROWS:
        return None
    maps = surfaces.subject, surfaces.standing, surfaces.points
    subject, solid, points = (camera.look_up(each, x[rows], y[rows]) for each in maps)
    distances = points[..., :2] @ heading(facing)
    distance = float(np.median(distances[solid >= solid.max() / 2]))
    in_front = (solid * (distances < IN_FRONT * distance)).sum()
    if subject.mean() > MOST_SUBJECT or in_front >= MOST_IN_FRONT * solid.sum():
        return None
    top, bottom = steepest * (1 - np.array([rows[0], rows[-1] + 1]) / len(probe))
    width = float(np.linalg.norm(right - left))
    columns = int(np.clip(tall * width / (top - bottom), 16, 2 * tall))
    picture = _rooted(camera.warp(source, rays_to(left, right, bottom, top, (columns, tall)))[0])
    if picture[..., 3].mean() < LEAST_COVER:
        return None
    return Piece(picture, width, top - bottom)


def _crowned(piece: Piece) -> Piece:
    """Trees or hills, with a ragged outline in place of the straight cuts."""
    picture = piece.picture
    rows, columns = picture.shape[:2]
    filled = float(picture[..., 3].sum(0).max()) / rows
    is_hill = piece.width > HILL_ASPECT * filled * piece.height
    crown = HILL if is_hill else TREE
    x = np.abs(np.linspace(-1, 1, columns, dtype=np.float32))
    y = np.linspace(1, 0, rows, dtype=np.float32)[:, None] / min(crown.headroom * filled, 1)
    inside = 1 - (x**crown.squareness + y**crown.squareness) ** (1 / crown.squareness)
    leaves = np.log(luminance(picture[..., :3]) + DARKEST)
    leaves -= cv2.blur(leaves, (9, 9))  # the bright gaps between them are the first to go
    lumps = clouded(picture.shape, LUMPS, np.random.default_rng(piece.number))
    bites = np.maximum(BITE + crown.lumpiness * lumps + LEAFINESS * leaves, 0)
    return replace(piece, picture=picture * smoothstep(0, 0.025, inside - bites)[..., None])


def _stocky(piece: Piece) -> Piece:
    """A sliver of a wall that runs out of the frame is cut down, or it would repeat as a fence."""
    height = piece.width / SLIMMEST
    if height >= piece.height or piece.picture[0, :, 3].mean() < 0.5:
        return piece
    rows = math.ceil(len(piece.picture) * height / piece.height)
    return replace(piece, picture=piece.picture[-rows:], height=height)


def _piece(surfaces: Surfaces, source: Array, sides: Array) -> Piece | None:
    azimuth = surfaces.wall_azimuth_deg
    piece = _cut(surfaces, source, sides, sides.mean())
    if piece is None or not (surfaces.is_indoors or _is_wall(piece.picture, azimuth is not None)):
        return piece
    if azimuth is None:
        facings = sides.mean() + np.radians(SLANTS_DEG)
    else:
        facings = np.radians(azimuth + np.array([-90, 0, 90]))

    def levelness(facing: float) -> float:
        trial = _cut(surfaces, source, sides, facing, SEARCH_ROWS)
        return _levelness(trial.picture) if trial else -1

    square_on = _cut(surfaces, source, sides, max([sides.mean(), *facings], key=levelness))
    return replace(_stocky(square_on or piece), is_wall=True)


@lru_cache(1)
def backdrop_pieces(surfaces: Surfaces) -> list[Piece]:
    """None at all if the plate looks down, or shows nothing but its subject."""
    source = (
        cv2.cvtColor(surfaces.picture, cv2.COLOR_RGB2RGBA)
        if surfaces.is_indoors
        else surfaces.cut_out
    )
    longitudes, _ = sphere.to_angles(surfaces.camera.rays((1, 32)))
    low, high = np.clip([longitudes.min(), longitudes.max()], -WIDEST_HALF, WIDEST_HALF)
    pieces: list[Piece] = []
    for size, share in enumerate(WIDTHS):
        span = share * (high - low)
        for number, start in enumerate(np.linspace(low, high - span, STARTS), size * STARTS):
            if piece := _piece(surfaces, source, np.array([start, start + span])):
                piece = replace(piece, number=number)
                pieces.append(piece if piece.is_wall else _crowned(piece))
        if len(pieces) >= ENOUGH:
            break
    return pieces


def pick_piece(pieces: list[Piece], rng: np.random.Generator) -> Piece:
    """One of them, perhaps mirrored. By lots, so that one more or less changes few of the picks."""
    lots = rng.random(len(WIDTHS) * STARTS)
    piece = max(pieces, key=lambda each: lots[each.number])
    return replace(piece, picture=piece.picture[:, :: rng.choice([-1, 1])])

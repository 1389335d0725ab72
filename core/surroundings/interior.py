"""A sketch of a room, with the plate's own floor and walls, and windows where its light is from.

Lengths are in camera heights, from the camera. Walls are numbered from ahead, to the right.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..imaging.colour import LUMINANCE, luminance, smoothstep
from ..lighting.key import KeyLight
from .flats import Flat, clouded, draw, heading
from .furniture import LOW_BUILDERS, Box, draw_box, shelves
from .pieces import Piece, backdrop_pieces, pick_piece
from .surfaces import Surfaces, typical_colour

REACHES = (1.3, 2.3)  # to a wall that the plate does not show, in a room of ordinary height
NEAREST_WALL, FARTHEST_WALL = 1.3, 4.5
LOW_CEILING, HIGHEST_CEILING = 0.75, 5
WALL_ROWS = 384
PLAIN_WALL = np.array([0.42, 0.4, 0.37], np.float32)  # for a plate that shows none
WINDOW_LIGHT = 5.0  # times the wall's brightness
LAMP_LIGHT = 8.0
HIGHEST_WINDOW = 0.6  # the sine over which a source is a lamp in the ceiling
BAY_WIDTHS = (0.8, 1.3)
PLAIN_PIECE = 0.15  # the deviation of its log brightness under which a piece is bare wall
CORNER_SHADE = 0.3
CORNICE = 0.09  # its width
FLOOR_GLOSS = 0.3  # the share of the room that the floor reflects, at a graze
GLOSS_HEIGHT = 128
GLOSS_BLUR_DEG = 2
BOARD_TONES = 23
BOARD = (0.11, 0.9)  # its width and length
FURNITURE_SHADE = 0.75
SHADE_SOFTNESS = 0.08
PLAN_SIDE = 256  # pixels, of the floor seen from above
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


def _measure_room(surfaces: Surfaces, rng: np.random.Generator) -> Room:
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


class WallPainter:
    """Paints one wall's picture. x is from its left end, and z from the floor."""

    def __init__(self, room: Room, wall: int, rng: np.random.Generator) -> None:
        self.room = room
        self.rng = rng
        self.scale = WALL_ROWS / (1 + room.ceiling)
        shape = WALL_ROWS, round(self.scale * room.length(wall))
        stains = np.exp(0.03 * clouded(shape, 2, rng))
        self.picture = stains[..., None] * (room.paint * np.float32(rng.uniform(0.75, 1.05)))
        self.area(0, room.length(wall), 0, 0.06)[:] *= 0.7  # the skirting

    def area(self, left: float, right: float, bottom: float, top: float) -> Array:
        rows = (max(WALL_ROWS - round(z * self.scale), 0) for z in (top, bottom))
        columns = (max(round(x * self.scale), 0) for x in (left, right))
        return self.picture[slice(*rows), slice(*columns)]

    def window(self, left: float, right: float) -> None:
        bottom, top = 0.58, 0.8 + 0.8 * self.room.ceiling
        self.area(left, right, bottom - 0.04, top + 0.03)[:] *= 0.55
        daylight = WINDOW_LIGHT * float(self.room.paint @ LUMINANCE)
        panes = np.linspace(left + 0.02, right - 0.02, max(round((right - left) / 0.36), 1) + 1)
        lights = np.linspace(bottom, top, max(round((top - bottom) / 0.45), 2) + 1)
        for (start, end), (low, high) in product(pairwise(panes), pairwise(lights)):
            pane = self.area(start + 0.015, end - 0.015, low + 0.012, high - 0.012)
            pane[:] = daylight
            if low < 1 and pane.size:  # trees and houses, which hide the sky near the horizon
                rise = np.linspace(high, low, len(pane))[:, None] + 0.08 * clouded(
                    pane.shape, 2, self.rng
                )
                pane *= 0.22 + 0.78 * smoothstep(0.85, 1.05, rise)[..., None]

    def door(self, left: float) -> None:
        colour = self.room.palette[self.rng.integers(len(self.room.palette))]
        self.area(left, left + 0.6, 0, 1.32)[:] *= 0.6
        self.area(left + 0.04, left + 0.56, 0.01, 1.28)[:] = colour
        for bottom, top in ((0.12, 0.55), (0.65, 1.18)):
            self.area(left + 0.11, left + 0.49, bottom, top)[:] *= 0.85
        self.area(left + 0.06, left + 0.13, 0.6, 0.62)[:] *= 0.2

    def painting(self, left: float, right: float) -> None:
        half = self.rng.uniform(0.14, 0.24)
        self.area(left, right, 1.05 - half, 1.05 + half)[:] = self.room.palette[0]
        canvas = self.area(left + 0.02, right - 0.02, 1.07 - half, 1.03 + half)
        if canvas.size:
            shades = smoothstep(-1.5, 1.5, clouded(canvas.shape, 2, self.rng))
            palette = self.rng.permutation(self.room.palette)[:4]
            canvas[:] = palette[(shades * (len(palette) - 1)).astype(int)]

    def piece(self, piece: Piece, left: float, right: float) -> None:
        area = self.area(left, right, 0.55, 1 + 0.95 * self.room.ceiling)
        if area.size:
            picture = piece.picture[..., :3]
            area[:] = cv2.resize(picture, area.shape[1::-1], interpolation=cv2.INTER_AREA)

    def finished(self) -> Array:
        """As RGBA, darker towards the room's corners."""
        rows, columns = self.picture.shape[:2]
        down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in (rows, columns))
        for distances in (down[:, None], across[None]):
            self.picture *= 1 - CORNER_SHADE * np.exp(-distances / (0.2 * self.scale))[..., None]
        return cv2.cvtColor(self.picture, cv2.COLOR_RGB2RGBA)


def _window_places(room: Room, wall: int, sources: tuple[KeyLight, ...]) -> list[float]:
    """How far along a wall each low source shines through it."""
    places = []
    for source in sources:
        along, inwards = room.axes(wall) @ source.direction[:2]
        if source.direction[2] < HIGHEST_WINDOW and inwards < -1e-3:
            places.append(room.reaches[wall - 1] - room.reaches[wall] * along / inwards)
    return places


def _furnish(
    room: Room, wall: int, pieces: list[Piece], windows: list[float], rng: np.random.Generator
) -> tuple[Array, list[Box]]:
    """A wall's picture and the furniture along it, a bay at a time."""
    painter = WallPainter(room, wall, rng)
    boxes: list[Box] = []
    grandeur = (1 + room.ceiling) / (1 + LOW_CEILING)
    left = 0.2
    while left < room.length(wall) - BAY_WIDTHS[0]:
        width = rng.uniform(*BAY_WIDTHS)
        piece = pick_piece(pieces, rng) if pieces else None
        luck = rng.random()
        is_window = any(-0.1 < place - left < width + 0.1 for place in windows)
        uses_piece = piece is not None and not is_window and luck < 0.45 * grandeur
        if piece and uses_piece:
            width = (0.45 + 0.95 * room.ceiling) * piece.width / piece.height
        right = min(left + max(width, 0.4), room.length(wall) - 0.1)
        builders = LOW_BUILDERS
        if piece and uses_piece:
            painter.piece(piece, left, right)
        elif is_window or luck > 0.88:
            painter.window(left, right)
        elif luck > 0.72:
            painter.door(left + 0.1)
            builders = ()
        elif luck > 0.62:
            builders = (shelves,)
        else:
            painter.painting(left + 0.15, min(right - 0.15, left + 0.8))
        if builders and rng.random() < 0.8:
            colours = [room.palette[i] for i in rng.permutation(len(room.palette))]
            built = builders[rng.integers(len(builders))](min(right - left, 1.4), colours, rng)
            boxes += (box.moved(left) for box in built)
        left = right + (0 if uses_piece and grandeur > 1.5 else rng.uniform(0.05, 0.25))
    return painter.finished(), boxes


def _in_room(room: Room, height: int, z: float) -> tuple[Array, Array, Array]:
    """Where the upper half's rays meet a level plane: right, ahead, and from the nearest wall."""
    longitudes = sphere.longitudes(height) - np.float32(room.azimuth)
    radii = z / np.tan(sphere.latitudes(height)[: height // 2, None])
    x, y = radii * np.sin(longitudes), radii * np.cos(longitudes)
    ahead, right, behind, left = room.reaches.tolist()
    return (
        x,
        y,
        np.maximum(
            np.minimum(np.minimum(ahead - y, behind + y), np.minimum(right - x, left + x)), 0
        ),
    )


def _ceiling(room: Room, height: int, rng: np.random.Generator) -> Array:
    """With a grid of lamps."""
    x, y, from_wall = _in_room(room, height, room.ceiling)
    spacing = rng.uniform(1.1, 1.6) * (1 + room.ceiling) / (1 + LOW_CEILING)
    half_sizes = [(0.03, 0.03), (0.02, 0.16), (0.07, 0.07)][rng.integers(3)]
    across, along = (
        np.abs((axis / spacing + rng.uniform(-0.15, 0.15)) % 1 - 0.5) for axis in (x, y)
    )
    outside = np.maximum(across - half_sizes[0], along - half_sizes[1])
    lamps = smoothstep(0.008, 0, outside) * (from_wall > 0.25)
    glow = 0.25 * np.exp(-np.maximum(outside, 0) / 0.1)
    shade = 0.8 - CORNER_SHADE * np.exp(-from_wall / 0.3) + glow + LAMP_LIGHT * lamps
    shade *= 1 - 0.25 * np.exp(-np.square((from_wall - CORNICE) / 0.012))
    if rng.random() < 0.6:  # beams, between the rows of lamps
        shade *= 1 - 0.3 * smoothstep(0.44, 0.445, along) * (
            1 - 0.5 * smoothstep(0.455, 0.46, along)
        )
    return shade[..., None] * (room.paint + room.paint @ LUMINANCE) / 2


def _floor_shade(room: Room, furniture: Sequence[list[Box]], height: int) -> Array:
    """From the nadir to the horizon: darker along the walls, and under the furniture."""
    scale = PLAN_SIDE / 2 / room.reaches.max()
    plan = np.zeros((PLAN_SIDE, PLAN_SIDE), np.float32)
    to_plan = scale * room.axes(0) * [[1], [-1]]
    for wall, boxes in enumerate(furniture):
        for box in boxes:
            corners = room.left_end(wall) + np.array([box.low[:2], box.high[:2]]) @ room.axes(wall)
            cv2.rectangle(plan, *(corners @ to_plan.T + PLAN_SIDE / 2).astype(int).tolist(), 1, -1)
    x, y, from_wall = _in_room(room, height, 1)
    plan = cv2.GaussianBlur(plan, (0, 0), SHADE_SOFTNESS * scale)
    covered = sphere.remap(
        plan, *(np.clip(scale * axis + PLAN_SIDE / 2, 0, PLAN_SIDE) for axis in (x, y))
    )
    return (1 - CORNER_SHADE * np.exp(-from_wall / 0.45)) * (1 - FURNITURE_SHADE * covered)


def _boards(room: Room, height: int, rng: np.random.Generator) -> Array:
    """Gains, from the nadir to the horizon, for a floor whose own texture is not known."""
    x, y, _ = _in_room(room, height, 1)
    across = x / BOARD[0]
    row = np.floor(across).astype(int)
    tones = rng.lognormal(0, 0.12, (BOARD_TONES, BOARD_TONES)).astype(np.float32)
    along = np.floor(y / BOARD[1] + 0.37 * row).astype(int)
    gaps = smoothstep(0.08, 0, np.abs(across - np.rint(across)))
    is_near = smoothstep(5, 1.5, np.hypot(x, y))
    return 1 + is_near * (tones[row % BOARD_TONES, along % BOARD_TONES] * (1 - 0.35 * gaps) - 1)


def _reflect_in_floor(room: Room, panorama: Array) -> None:
    """In place: a soft mirror image of the walls and the ceiling, about the walls' feet."""
    longitudes = sphere.longitudes(GLOSS_HEIGHT)
    facings = room.azimuth + np.arange(4)[:, None] * math.pi / 2
    distances = 1 / (np.cos(longitudes - facings) / room.reaches[:, None]).max(0)
    latitudes = sphere.latitudes(GLOSS_HEIGHT)[:, None]
    heights = -2 - distances * np.tan(latitudes)
    rays = sphere.to_direction(longitudes, np.arctan2(heights, distances))
    small = sphere.blur(sphere.resize(panorama, GLOSS_HEIGHT), GLOSS_BLUR_DEG)
    gloss = FLOOR_GLOSS * np.cos(latitudes) ** 4 * smoothstep(-1, -0.9, heights)
    reflected = gloss[..., None] * (sphere.sample(small, rays) - small)
    panorama += sphere.resize(reflected.astype(np.float32), len(panorama))


def draw_interior(
    surfaces: Surfaces, panorama: Array, sources: tuple[KeyLight, ...], rng: np.random.Generator
) -> None:
    """Draw the room, in place, on a panorama that has its floor."""
    height = len(panorama)
    room = _measure_room(surfaces, rng)
    panorama[: height // 2] = _ceiling(room, height, rng)
    pieces = [
        piece
        for piece in backdrop_pieces(surfaces)
        if np.log(luminance(piece.picture[..., :3]) + 0.02).std() > PLAIN_PIECE
    ]
    walls = [
        _furnish(room, wall, pieces, _window_places(room, wall, sources), wall_rng)
        for wall, wall_rng in enumerate(rng.spawn(4))
    ]
    pictures, furniture = zip(*walls, strict=True)
    floor = panorama[::-1][: height // 2]
    if surfaces.ground_tile is None:
        floor *= _boards(room, height, rng)[..., None]
    floor *= _floor_shade(room, furniture, height)[..., None]
    for wall, picture in enumerate(pictures):
        ends = room.left_end(wall), room.left_end((wall + 1) % 4)
        draw(panorama, Flat(*ends, -1, room.ceiling, picture))
    _reflect_in_floor(room, panorama)
    nearest = np.full(panorama.shape[:2], np.inf, np.float32)
    for wall, boxes in enumerate(furniture):
        for box in boxes:
            draw_box(panorama, nearest, box, room.left_end(wall), room.axes(wall))

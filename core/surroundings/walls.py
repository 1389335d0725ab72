"""A sketched room's walls: pieces of the plate's own, windows, doors, and furniture along them."""

import math
from itertools import pairwise, product

import cv2
import numpy as np

from ..arrays import Array
from ..imaging.colour import LUMINANCE, smoothstep
from ..lighting.key import KeyLight
from .flats import clouded
from .furniture import LOW_BUILDERS, Box, shelves
from .pieces import Piece, pick_piece
from .room import CORNER_SHADE, Room

WALL_ROWS = 384
WINDOW_LIGHT = 5.0  # times the wall's brightness
HIGHEST_WINDOW = 0.6  # the sine over which a source is a lamp in the ceiling
SILL = 0.58  # camera heights from the floor
BAY_WIDTHS = (0.8, 1.3)
BAY_GAPS = (0.05, 0.25)
NARROWEST_BAY = 0.4
WIDEST_FURNITURE = 1.4
PIECE_SHARE = 0.45  # of an ordinary room's bays; a hall has more
OTHER_BAYS = {"painting": 0.4, "shelves": 0.2, "door": 0.15, "window": 0.25}
FURNISHED_SHARE = 0.8
CURTAIN_WIDTHS = (0.12, 0.34)
OVERHANG = 0.08  # of a curtain, past its window
HEM = 0.1  # above the floor
FOLD_WIDTH = 0.03
FOLD_DEVIATION = 0.3  # log units, from one fold to the next
DRAPE_DEVIATION = 0.12  # and down each
UNEVENNESS = 0.07  # log units, of the light on a wall
SHADOW_WIDTH = 0.035  # of a thing that hangs on a wall
SHADOW_TONE = 0.82
PLANT_SHARE = 0.25  # of the gaps between bays
PLANT_HEIGHTS = (0.7, 1.15)
POT_HEIGHT = 0.2
POT_RADIUS = 0.08
STEM_RADIUS = 0.008
PLANT_LEAVES = 60
LOWEST_LEAF = 0.3
LEAF_SIZE = (0.13, 0.05)
LEAF_DEVIATION = 0.45  # log units of brightness
LEAF_GREEN = np.array([0.16, 0.3, 0.09], np.float32)  # beside a wall of 1


class WallPainter:
    """Paints one wall's picture. x is from its left end, and z from the floor."""

    def __init__(self, room: Room, wall: int, rng: np.random.Generator) -> None:
        self.room = room
        self.rng = rng
        self.scale = WALL_ROWS / (1 + room.ceiling)
        shape = WALL_ROWS, round(self.scale * room.length(wall))
        stains = np.exp(UNEVENNESS * clouded(shape, 1, rng))
        self.picture = stains[..., None] * (room.paint * np.float32(rng.uniform(0.75, 1.05)))
        self.area(0, room.length(wall), 0, 0.06)[:] *= 0.7  # the skirting

    def area(self, left: float, right: float, bottom: float, top: float) -> Array:
        rows = (max(WALL_ROWS - round(z * self.scale), 0) for z in (top, bottom))
        columns = (max(round(x * self.scale), 0) for x in (left, right))
        return self.picture[slice(*rows), slice(*columns)]

    def _shadow(self, left: float, right: float, bottom: float, top: float) -> None:
        """Of something that is about to be painted there. It falls down, and to one side."""
        for reach in (SHADOW_WIDTH / 2, SHADOW_WIDTH):
            self.area(left + reach, right + reach, bottom - reach, top - reach)[:] *= SHADOW_TONE

    def _curtain(self, left: float, right: float, top: float, cloth: Array) -> None:
        self._shadow(left, right, HEM, top)
        area = self.area(left, right, HEM, top)
        if area.size:
            count = math.ceil((right - left) / FOLD_WIDTH)
            folds = self.rng.normal(0, FOLD_DEVIATION, count)
            folds = folds + self.rng.normal(0, DRAPE_DEVIATION, (3, count))
            area[:] = np.exp(cv2.resize(folds, area.shape[1::-1]))[..., None] * cloth

    def plant(self, middle: float) -> None:
        """A tall pot plant, as leaves scattered round its stem."""
        level = float(self.room.paint @ LUMINANCE)
        top = self.rng.uniform(*PLANT_HEIGHTS)
        self.area(middle - STEM_RADIUS, middle + STEM_RADIUS, POT_HEIGHT, top - 0.1)[:] = (
            0.1 * level
        )
        self.area(middle - POT_RADIUS, middle + POT_RADIUS, 0, POT_HEIGHT)[:] = self.room.palette[1]
        for _ in range(PLANT_LEAVES):
            x = self.rng.normal(middle, POT_RADIUS) * self.scale
            y = WALL_ROWS - self.rng.uniform(LOWEST_LEAF, top) * self.scale
            leaf = (x, y), [side * self.scale for side in LEAF_SIZE], self.rng.uniform(0, 180)
            colour = LEAF_GREEN * level * self.rng.lognormal(0, LEAF_DEVIATION)
            cv2.ellipse(self.picture, leaf, colour.tolist(), -1)

    def window(self, left: float, right: float) -> None:
        bottom, top = SILL, 0.8 + 0.8 * self.room.ceiling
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
        cloth = (self.room.palette[self.rng.integers(len(self.room.palette))] + self.room.paint) / 2
        on_left, on_right = self.rng.uniform(*CURTAIN_WIDTHS, 2)
        start, end = left - OVERHANG, right + OVERHANG
        self._curtain(start, start + on_left, top + OVERHANG, cloth)
        self._curtain(end - on_right, end, top + OVERHANG, cloth)

    def door(self, left: float) -> None:
        colour = self.room.palette[self.rng.integers(len(self.room.palette))]
        self._shadow(left, left + 0.6, 0, 1.32)
        self.area(left, left + 0.6, 0, 1.32)[:] = self.room.paint
        self.area(left + 0.04, left + 0.56, 0.01, 1.28)[:] = colour
        for bottom, top in ((0.12, 0.55), (0.65, 1.18)):
            self.area(left + 0.11, left + 0.49, bottom, top)[:] *= 0.85
        self.area(left + 0.06, left + 0.13, 0.6, 0.62)[:] *= 0.2

    def painting(self, left: float, right: float) -> None:
        half = self.rng.uniform(0.14, 0.24)
        self._shadow(left, right, 1.05 - half, 1.05 + half)
        self.area(left, right, 1.05 - half, 1.05 + half)[:] = self.room.palette[0]
        canvas = self.area(left + 0.02, right - 0.02, 1.07 - half, 1.03 + half)
        if canvas.size:
            shades = smoothstep(-1.5, 1.5, clouded(canvas.shape, 2, self.rng))
            palette = self.rng.permutation(self.room.palette)[:4]
            canvas[:] = palette[(shades * (len(palette) - 1)).astype(int)]

    def piece(self, piece: Piece, left: float, right: float) -> None:
        area = self.area(left, right, SILL, 1 + self.room.ceiling)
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


def furnish(
    room: Room,
    wall: int,
    pieces: list[Piece],
    sources: tuple[KeyLight, ...],
    rng: np.random.Generator,
) -> tuple[Array, list[Box]]:
    """A wall's picture and the furniture along it, a bay at a time."""
    painter = WallPainter(room, wall, rng)
    windows = _window_places(room, wall, sources)
    boxes: list[Box] = []
    plants = []
    left = BAY_GAPS[1]
    while left < room.length(wall) - BAY_WIDTHS[0]:
        width = rng.uniform(*BAY_WIDTHS)
        kind = rng.choice(list(OTHER_BAYS), p=list(OTHER_BAYS.values()))
        piece = None
        if any(0 < place - left < width + BAY_GAPS[1] for place in windows):
            kind = "window"
        elif pieces and rng.random() < PIECE_SHARE * room.grandeur:
            kind = "piece"
            piece = pick_piece(pieces, rng)
            width = max((1 + room.ceiling - SILL) * piece.width / piece.height, NARROWEST_BAY)
        right = min(left + width, room.length(wall) - BAY_GAPS[0])
        if piece:
            painter.piece(piece, left, right)
        elif kind == "window":
            painter.window(left, right)
        elif kind == "door":
            painter.door(left + 0.1)
        elif kind == "painting":
            painter.painting(left + 0.15, min(right - 0.15, left + 0.8))
        if kind != "door" and rng.random() < FURNISHED_SHARE:
            build = shelves if kind == "shelves" else LOW_BUILDERS[rng.integers(len(LOW_BUILDERS))]
            colours = list(rng.permutation(room.palette))
            built = build(min(right - left, WIDEST_FURNITURE), colours, rng)
            boxes += (box.moved(left) for box in built)
        if rng.random() < PLANT_SHARE:
            plants.append(right + BAY_GAPS[0])
        left = right + rng.uniform(*BAY_GAPS) / room.grandeur**2
    for middle in plants:
        painter.plant(middle)
    return painter.finished(), boxes

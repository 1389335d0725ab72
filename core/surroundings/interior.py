"""A sketch of a room, with the plate's own floor and walls, and windows where its light is from.

Lengths are in camera heights, from the camera. Walls are numbered from ahead, to the right.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..imaging.colour import LUMINANCE, luminance, smoothstep
from ..lighting.key import KeyLight
from .flats import Flat, clouded, draw
from .furniture import Box, draw_box
from .pieces import backdrop_pieces
from .room import CORNER_SHADE, Room, measure_room
from .surfaces import Surfaces
from .walls import furnish

LAMP_LIGHT = 8.0  # times the ceiling's brightness
PLAIN_PIECE = 0.15  # the deviation of its log brightness under which a piece is bare wall
CORNICE = 0.09  # its width
FLOOR_GLOSS = 0.3  # the share of the room that the floor reflects, at a graze
GLOSS_HEIGHT = 128
GLOSS_BLUR_DEG = 2
BOARD_TONES = 23
BOARD = (0.11, 0.9)  # its width and length
FURNITURE_SHADE = 0.75
SHADE_SOFTNESS = 0.08
PARTS = 6
RUG_SHARE = 0.6  # of rooms
RUG_HALF_SIZES = (0.45, 0.8)
RUG_SHIFTS = (-0.7, 0.7)  # to the right of the camera
RUG_SETBACKS = (0.1, 0.4)  # behind it
RUG_BORDER = 0.09
PILE_CELLS = 24
PILE_DEVIATION = 0.12  # log units
RUG_SHADE = 0.6  # of the furniture's colours
PLAN_SIDE = 256  # pixels, of the floor seen from above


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
    spacing = rng.uniform(1.1, 1.6) * room.grandeur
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


def _lay_rug(room: Room, floor: Array, height: int, rng: np.random.Generator) -> None:
    """In place, from the nadir to the horizon. It lies behind the camera, clear of the plate."""
    x, y, from_wall = _in_room(room, height, 1)
    half_width, half_length = rng.uniform(*RUG_HALF_SIZES, 2)
    across, along = x - rng.uniform(*RUG_SHIFTS), y + half_length + rng.uniform(*RUG_SETBACKS)
    inside = np.minimum(half_width - np.abs(across), half_length - np.abs(along))
    is_rug = (inside > 0) & (from_wall > RUG_BORDER)
    field, border = RUG_SHADE * rng.permutation(room.palette)[:2]
    pile = clouded((PLAN_SIDE, PLAN_SIDE), PILE_CELLS, rng, roughness=0.9)
    rows, columns = ((axis[is_rug] * PLAN_SIDE / 2).astype(int) % PLAN_SIDE for axis in (x, y))
    colours = np.where(inside[is_rug, None] < RUG_BORDER, (field + border) / 3, field)
    floor[is_rug] = colours * np.exp(PILE_DEVIATION * pile[rows, columns, None])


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


def _part_rngs(latent: Array, rng: np.random.Generator) -> list[np.random.Generator]:
    """For the ceiling, the floor and each wall. The latent's signs pick among a few for each.

    So unrelated plates get different rooms, while a copy of a plate seldom differs in any part.
    """
    signs = np.resize(latent, (PARTS, 2)) > 0
    return [rng.spawn(4)[2 * first + second] for first, second in signs]


def draw_interior(
    surfaces: Surfaces,
    panorama: Array,
    sources: tuple[KeyLight, ...],
    latent: Array,
    rng: np.random.Generator,
) -> None:
    """Draw the room, in place, on a panorama that has its floor."""
    height = len(panorama)
    room = measure_room(surfaces, rng)
    ceiling_rng, floor_rng, *wall_rngs = _part_rngs(latent, rng)
    panorama[: height // 2] = _ceiling(room, height, ceiling_rng)
    pieces = [
        piece
        for piece in backdrop_pieces(surfaces)
        if np.log(luminance(piece.picture[..., :3]) + 0.02).std() > PLAIN_PIECE
    ]
    walls = [furnish(room, wall, pieces, sources, each) for wall, each in enumerate(wall_rngs)]
    pictures, furniture = zip(*walls, strict=True)
    floor = panorama[::-1][: height // 2]
    if surfaces.ground_tile is None:
        floor *= _boards(room, height, floor_rng)[..., None]
    if floor_rng.random() < RUG_SHARE:
        _lay_rug(room, floor, height, floor_rng)
    floor *= _floor_shade(room, furniture, height)[..., None]
    for wall, picture in enumerate(pictures):
        ends = room.left_end(wall), room.left_end((wall + 1) % 4)
        draw(panorama, Flat(*ends, -1, room.ceiling, picture))
    _reflect_in_floor(room, panorama)
    nearest = np.full(panorama.shape[:2], np.inf, np.float32)
    for wall, boxes in enumerate(furniture):
        for box in boxes:
            draw_box(panorama, nearest, box, room.left_end(wall), room.axes(wall))

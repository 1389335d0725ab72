"""The horizon and a grid on the ground: lines that show whether a camera fits its photo."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Array
from .camera import Camera

COLOURS = {"grid": (0.3, 0.8, 1.0, 0.45), "horizon": (1.0, 0.75, 0.1, 0.9)}
CELLS = 16  # on each side of the grid's middle
CELLS_AWAY = 8  # at most, from the camera to that middle: further, and cells grow
LOW_IN_FRAME = 0.85
SHALLOWEST = 0.02  # the sine of the least angle below the horizon at which that middle is put
HORIZON_SIDES = 16
HORIZON_METRES = 5000
PIECES = 16  # into which each line is cut, for a lens to bend
STRAY = 0.25  # of the picture's longer side: how far outside it a piece may end


def among_walls(camera: Camera, wall_azimuth_deg: float | None) -> Camera:
    """The camera in the walls' axes."""
    return replace(camera, yaw_deg=-(wall_azimuth_deg or 0))


def _ground_in_view(camera: Camera, height: float) -> Array:
    """x and y of a point on the ground, low in the picture."""
    ray = camera.unproject(np.array(camera.width / 2), np.array(LOW_IN_FRAME * camera.height))
    drop = max(-ray[2], SHALLOWEST * np.linalg.norm(ray))
    return ray[:2].astype(float) * height / drop


def guides(camera: Camera, height: float) -> dict[str, Array]:
    """The ends (N, 2, 3) of each kind of line, for that camera at (0, 0, height).

    A cell is 1, 2 or 5 times a power of ten, in metres.
    """
    middle = _ground_in_view(camera, height)
    wanted = max(height, math.hypot(*middle) / CELLS_AWAY, 0.01)
    decade = 10 ** math.floor(math.log10(wanted))
    cell = max((n * decade for n in (1, 2, 5) if n * decade <= wanted), default=decade)
    offsets = cell * np.arange(-CELLS, CELLS + 1)
    ahead = np.array([[(x, y, 0.0) for y in offsets[[0, -1]]] for x in offsets])
    centre = np.append(cell * np.round(middle / cell), 0)
    turns = np.linspace(0, math.tau, HORIZON_SIDES + 1)
    ring = [(HORIZON_METRES * math.cos(t), HORIZON_METRES * math.sin(t), height) for t in turns]
    return {
        "grid": np.concatenate([ahead, ahead[..., [1, 0, 2]]]) + centre,
        "horizon": np.stack([ring[:-1], ring[1:]], 1),
    }


def _as_seen(camera: Camera, lines: Array) -> Array:
    """Lines (N, 2, 3) from the camera's position, as short pieces (M, 2, 2) in its pixels."""
    ends = lines / np.linalg.norm(lines, axis=-1, keepdims=True)
    # Even steps in angle, not in distance: a long line passes the camera in a few of those.
    spans = np.arccos((ends[:, 0] * ends[:, 1]).sum(-1).clip(-1, 1))[:, None, None]
    angles = spans * np.linspace(0, 1, PIECES + 1)[:, None]
    rays = np.sin(spans - angles) * ends[:, :1] + np.sin(angles) * ends[:, 1:]
    x, y = camera.project(rays.astype(np.float32))
    is_near = camera.inset(x, y) > -STRAY * max(camera.width, camera.height)
    points = np.stack([x, y], -1)
    pieces = np.stack([points[:, :-1], points[:, 1:]], 2)
    return pieces[is_near[:, :-1] & is_near[:, 1:]]


def seen_guides(camera: Camera, height: float, wall_azimuth_deg: float | None) -> dict[str, Array]:
    """`guides`, turned to the walls, as short pieces (M, 2, 2) in the camera's pixels.

    A kind that is out of sight is left out.
    """
    turned = among_walls(camera, wall_azimuth_deg)
    lines = guides(turned, height)
    seen = {name: _as_seen(turned, ends - (0, 0, height)) for name, ends in lines.items()}
    return {name: pieces for name, pieces in seen.items() if len(pieces)}

"""The horizon and a grid on the ground: lines that show whether a camera fits its photo."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Array
from .camera import Camera

COLOURS = {"grid": (0.3, 0.8, 1.0, 0.45), "horizon": (1.0, 0.75, 0.1, 0.9)}
CELLS = 16  # on each side of the camera
HORIZON_SIDES = 16
HORIZON_METRES = 5000
PIECES = 16  # into which each line is cut, for a lens to bend
STRAY = 0.25  # of the picture's longer side: how far outside it a piece may end


def guides(height: float) -> dict[str, Array]:
    """The ends (N, 2, 3) of each kind of line, round a camera at (0, 0, height).

    A cell is 1, 2 or 5 times a power of ten, in metres.
    """
    decade = 10 ** math.floor(math.log10(max(height, 0.01)))
    cell = max((n * decade for n in (1, 2, 5) if n * decade <= height), default=decade)
    offsets = cell * np.arange(-CELLS, CELLS + 1)
    ahead = np.array([[(x, y, 0.0) for y in offsets[[0, -1]]] for x in offsets])
    turns = np.linspace(0, math.tau, HORIZON_SIDES + 1)
    ring = [(HORIZON_METRES * math.cos(t), HORIZON_METRES * math.sin(t), height) for t in turns]
    return {
        "grid": np.concatenate([ahead, ahead[..., [1, 0, 2]]]),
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
    turned = replace(camera, yaw_deg=-(wall_azimuth_deg or 0))
    seen = {name: _as_seen(turned, ends - (0, 0, height)) for name, ends in guides(height).items()}
    return {name: pieces for name, pieces in seen.items() if len(pieces)}

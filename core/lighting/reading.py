"""What the light network reads from a plate."""

from enum import IntEnum

import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera

PIXELS_PER_TOKEN = 16


class Kind(IntEnum):
    SUN = 0
    OVERCAST = 1
    LAMPS = 2  # a room, or a night


def light_cues(camera: Camera, grid: tuple[int, ...]) -> Array:
    """(rows, columns, 5): each token's unit ray in the world, and its slopes in the frame."""
    rays = camera.rays(grid)
    right, _, up = camera.axes
    return np.dstack([rays / np.linalg.norm(rays, axis=-1, keepdims=True), rays @ right, rays @ up])

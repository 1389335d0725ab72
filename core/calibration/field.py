"""The perspective field: what a camera implies at each patch of its picture."""

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera


def perspective_field(camera: Camera, grid: tuple[int, ...]) -> Array:
    """(rows, columns, 2) in radians: how far world-up leans to the right, and the latitude."""
    rays, (right, forward, up) = camera.rays(grid), camera.axes
    lean = np.arctan2(right[2] - rays @ right * forward[2], up[2] - rays @ up * forward[2])
    return np.stack([lean, sphere.to_angles(rays)[1]], -1)

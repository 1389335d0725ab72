"""The perspective field: what a camera implies at each patch of its picture."""

import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from .candidates import Candidates


def cell_centres(size: tuple[float, float], grid: tuple[int, ...]) -> Array:
    """(rows * columns, 2): right and up from the picture's centre, in picture widths."""
    (width, height), (rows, columns) = size, grid
    x = (np.arange(columns) + 0.5) / columns - 0.5
    y = (0.5 - (np.arange(rows) + 0.5) / rows) * height / width
    return np.stack(np.meshgrid(x, y), -1).reshape(-1, 2).astype(np.float32)


def fields(cameras: Candidates, places: Array) -> Array:
    """(M, N, 2) in radians: how far world-up leans to the right, and the latitude."""
    right, up = cameras.towards_axes(places)
    lean = np.arctan2(right[:, 2], up[:, 2])
    return np.stack([lean, np.arcsin(cameras.rays(places)[..., 2].clip(-1, 1))], -1)


def perspective_field(camera: Camera, grid: tuple[int, ...]) -> Array:
    """(rows, columns, 2): `fields` of one camera."""
    places = cell_centres((camera.width, camera.height), grid)
    return fields(Candidates.of(camera), places).reshape(*grid, 2)

"""The perspective field: what a camera implies at each patch of its picture."""

import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from .candidates import Candidates


def cell_centres(size: tuple[int, int], grid: tuple[int, ...]) -> Array:
    """(rows * columns, 2): right and up from the picture's centre, in picture widths."""
    (width, height), (rows, columns) = size, grid
    x = (np.arange(columns) + 0.5) / columns - 0.5
    y = (0.5 - (np.arange(rows) + 0.5) / rows) * height / width
    return np.stack(np.meshgrid(x, y), -1).reshape(-1, 2).astype(np.float32)


def fields(cameras: Candidates, grid: tuple[int, ...]) -> Array:
    """(M, rows, columns, 2) in radians: how far world-up leans to the right, and the latitude."""
    x, y = cameras.from_axis(cell_centres(cameras.size, grid))
    across, above = x / cameras.focal, y / cameras.focal
    right, forward, up = cameras.axes[:, :, 2].T[..., None]  # how much each rises
    lean = np.arctan2(right - across * forward, up - above * forward)
    rise = (across * right + forward + above * up) / np.sqrt(across**2 + 1 + above**2)
    return np.stack([lean, np.arcsin(rise.clip(-1, 1))], -1).reshape(len(cameras), *grid, 2)


def perspective_field(camera: Camera, grid: tuple[int, ...]) -> Array:
    """`fields` of one camera."""
    return fields(Candidates.of(camera), grid)[0]

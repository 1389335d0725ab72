"""Equirectangular geometry. Axes: x right, y forward (the centre column), z up.

Blender imports this module as it starts, so OpenCV is loaded only where it is used.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array


def latitudes(height: int) -> Array:
    """Radians of each row, top first."""
    return (np.pi / 2 - (np.arange(height) + 0.5) / height * np.pi).astype(np.float32)


def longitudes(height: int) -> Array:
    """Radians of each column, left first."""
    return ((np.arange(2 * height) + 0.5) / height * np.pi - np.pi).astype(np.float32)


def to_direction(longitude: Array, latitude: Array) -> Array:
    ring = np.cos(latitude)
    axes = ring * np.sin(longitude), ring * np.cos(longitude), np.sin(latitude)
    return np.stack(np.broadcast_arrays(*axes), -1)


def to_angles(rays: Array) -> tuple[Array, Array]:
    """Longitude and latitude of rays of any length."""
    x, y, z = np.moveaxis(rays, -1, 0)
    return np.arctan2(x, y), np.arctan2(z, np.sqrt(x * x + y * y))


@lru_cache(maxsize=6)
def directions(height: int) -> Array:
    """The unit vector of each pixel centre, (H, 2H, 3). Shared, so read-only."""
    rays = to_direction(longitudes(height), latitudes(height)[:, None])
    rays.flags.writeable = False
    return rays


def pixel_directions(height: int, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Array:
    """Of some pixels only, where all of `directions` would be too many. The indices broadcast."""
    return to_direction(longitudes(height)[columns], latitudes(height)[rows])


def window_directions(height: int, rows: slice, columns: slice) -> Array:
    """`directions(height)[rows, columns]`, without making the rest."""
    return to_direction(longitudes(height)[columns], latitudes(height)[rows, None])


def solid_angles(height: int) -> Array:
    """Steradians that a pixel of each row covers, (H, 1)."""
    edges = np.cos(np.linspace(0, np.pi, height + 1))
    return (-np.diff(edges) * np.pi / height).astype(np.float32)[:, None]


def integrate(panorama: Array) -> Array:
    """Each channel of (H, 2H, C), summed over the sphere by solid angle."""
    return (panorama * solid_angles(len(panorama))[..., None]).sum((0, 1))


def remap(picture: Array, x: Array, y: Array, border: int | None = None) -> Array:
    """Bilinear lookup at pixel positions whose centres are at +0.5. Edges repeat by default."""
    import cv2

    border = cv2.BORDER_REPLICATE if border is None else border
    columns, rows = (np.asarray(axis - 0.5, np.float32) for axis in np.broadcast_arrays(x, y))
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=border)


def to_pixels(rays: Array, height: int) -> tuple[Array, Array]:
    """The position (x, y) of each ray in a panorama of this height."""
    longitude, latitude = to_angles(rays)
    rows = np.clip((0.5 - latitude / np.pi) * height, 0.5, height - 0.5)
    return (longitude / np.pi + 1) * height, rows


def sample(panorama: Array, rays: Array) -> Array:
    """Look up rays (H, W, 3) in a panorama."""
    import cv2

    return remap(panorama, *to_pixels(rays, len(panorama)), cv2.BORDER_WRAP)


def nearest(panorama: Array, rays: Array) -> Array:
    """The pixel that each ray falls in, for maps that must not be blended."""
    columns, rows = (axis.astype(int) for axis in to_pixels(rays, len(panorama)))
    return panorama[rows, columns % panorama.shape[1]]


def resize(panorama: Array, height: int) -> Array:
    """Area-average down, or interpolate up across the seam."""
    import cv2

    if height <= len(panorama):
        return cv2.resize(panorama, (2 * height, height), interpolation=cv2.INTER_AREA)
    step = len(panorama) / height
    columns = (np.arange(2 * height, dtype=np.float32) + 0.5) * step
    rows = np.clip(columns[:height, None], 0.5, len(panorama) - 0.5)
    return remap(panorama, columns, rows, cv2.BORDER_WRAP)


def blur(panorama: Array, degrees: float) -> Array:
    """A Gaussian blur in the picture's own grid that wraps round in longitude."""
    import cv2

    sigma = degrees / 180 * len(panorama)
    margin = int(4 * sigma) + 1
    padded = cv2.copyMakeBorder(panorama, 0, 0, margin, margin, cv2.BORDER_WRAP)
    return cv2.GaussianBlur(padded, (0, 0), sigma)[:, margin:-margin]

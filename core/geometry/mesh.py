"""The set, as triangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from . import sphere

POLE_MARGIN = 1e-4  # of the height of a panorama


@dataclass(frozen=True)
class Mesh:
    """Faces point at the camera. There are none in the sky."""

    vertices: Array  # (V, 3) metres; the camera is above the origin
    faces: NDArray[np.int32]  # (F, 3)
    is_ground: Mask  # (F,): or a table's top, or a step
    is_skirt: Mask  # (F,): it spans a depth jump, so it is no real surface
    colours: Array  # (V, 3) linear


def panorama_uvs(rays: Array, faces: NDArray[np.int32]) -> Array:
    """Where the corners of faces lie in the panorama, (F, 3, 2), from its bottom left corner.

    `rays` (V, 3) lead from the panorama's centre to the vertices. A face that crosses the seam
    runs past the picture's edge, where a texture repeats.
    """
    longitude, latitude = sphere.to_angles(rays)
    u = (longitude / (2 * np.pi) + 0.5)[faces]
    v = (latitude / np.pi + 0.5)[faces]
    # A pole has every longitude, so each corner follows the one that is nearest to the horizon.
    lead = np.take_along_axis(u, np.abs(v - 0.5).argmin(1)[:, None], 1)
    at_pole = np.abs(v - 0.5) > 0.5 - POLE_MARGIN
    u = np.where(at_pole, lead, u - np.round(u - lead))
    return np.stack([u, v], -1).astype(np.float32)

"""The set, as triangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask


@dataclass(frozen=True)
class Mesh:
    """Faces point at the camera. There are none in the sky."""

    vertices: Array  # (V, 3) metres; the camera is above the origin
    faces: NDArray[np.int32]  # (F, 3)
    is_ground: Mask  # (F,)
    is_skirt: Mask  # (F,): it spans a depth jump, so it is no real surface
    colours: Array  # (V, 3) linear

"""The sun's direction from an upright thing and its shadow on level ground."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from ..geometry.camera import Camera
from ..geometry.marks import marked_rays, point_above

SHALLOWEST = 0.005  # the least slope of a ray that still meets the ground


def sun_from_marks(camera: Camera, marks: Sequence[float]) -> Array:
    """From the pixels of the foot, the top and the shadow's tip. The scale does not matter."""
    foot_ray, top_ray, tip_ray = marked_rays(camera, marks, "sun marks")
    if max(foot_ray[2], tip_ray[2]) > -SHALLOWEST:
        raise PanoError("sun marks: the foot and the shadow's tip must lie below the horizon")
    foot = foot_ray / -foot_ray[2]
    tip = tip_ray / -tip_ray[2]
    towards_sun = point_above(foot, top_ray) - tip
    if towards_sun[2] <= 0:
        raise PanoError("sun marks: the top must be higher than the foot")
    return (towards_sun / np.linalg.norm(towards_sun)).astype(np.float32)

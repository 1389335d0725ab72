"""Points that the artist has marked in the picture."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from .camera import Camera, pitch_and_roll

HORIZON_SPREAD = 0.35  # picture widths from the middle
STEEPEST_HORIZON_DEG = 70


def marked_rays(camera: Camera, marks: Sequence[float], what: str) -> Array:
    """The rays through pixels given as x, y, x, y and so on. `what` names them in an error."""
    x, y = np.reshape(marks, (-1, 2)).T
    if (camera.inset(x, y) < 0).any():
        raise PanoError(f"{what}: a mark lies outside the plate, {camera.width}x{camera.height}")
    return camera.unproject(x, y)


def horizon_of(camera: Camera) -> Array:
    """Two pixels (2, 2) on its horizon, to each side. A steep camera's is brought within reach."""
    pitch = min(max(camera.pitch_deg, -STEEPEST_HORIZON_DEG), STEEPEST_HORIZON_DEG)
    aside = HORIZON_SPREAD * camera.width / camera.focal * math.cos(math.radians(pitch))
    rays = np.array([(-aside, 1, 0), (aside, 1, 0)], np.float32)
    return np.stack(replace(camera, pitch_deg=pitch, yaw_deg=0).project(rays), 1)


def with_horizon(camera: Camera, ends: Sequence[float]) -> Camera:
    """The camera, tilted the shorter way so that its horizon runs through two pixels."""
    zenith = np.cross(*camera.unproject(*np.reshape(ends, (2, 2)).T))
    right, forward, up = (camera.axes @ zenith * math.copysign(1, zenith[2])).tolist()
    pitch, roll = pitch_and_roll(right, up, -forward)
    return replace(camera, pitch_deg=pitch, roll_deg=roll)


def point_above(foot: Array, ray: Array) -> Array:
    """The point straight above or below `foot` that a ray from the origin passes nearest."""
    along = foot[:2] @ ray[:2] / max(ray[:2] @ ray[:2], 1e-12)
    return np.array([foot[0], foot[1], along * ray[2]])

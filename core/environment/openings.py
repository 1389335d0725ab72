"""Which faces of the set stand between a light and what it must light.

The rig's lamps shine through the set. In formats whose meshes all cast shadows, it needs openings.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Mask
from .description import Frame

Ball = tuple[Array, float]  # round an object or a lamp: its centre and its radius

ABOVE_GROUND = 0.02  # camera heights
FAR = 2  # times as far from the camera as the face's shadow
MARGIN = 0.05  # radians round a ball, as seen from it, for the sun's disc


def _bounding_balls(corners: Array) -> tuple[Array, Array]:
    """The centres and radii of triangles (F, 3, 3)."""
    centres = corners.mean(1)
    return centres, np.linalg.norm(corners - centres[:, None], axis=-1).max(1)


def _along_and_across(offsets: Array, axis: Array) -> tuple[Array, Array]:
    along = offsets @ axis
    return along, np.linalg.norm(offsets - along[:, None] * axis, axis=1)


def _shades_ball(centres: Array, sizes: Array, sun: Array, middle: Array, radius: float) -> Mask:
    along, across = _along_and_across(centres - middle, sun)
    return (along > radius) & (across < radius + sizes + MARGIN * along)


def _in_frame(points: Array, frame: Frame) -> Mask:
    rays = (points - frame.position).astype(np.float32)
    return frame.camera.inset(*frame.camera.project(rays)) > 0


def blocks_sun(corners: Array, sun: Array, frame: Frame, balls: Sequence[Ball]) -> Mask:
    """For triangles (F, 3, 3) and a unit vector towards the sun.

    Any face counts if it shades one of the `balls`. One that the photo does not show also counts
    if it shades ground in the frame, and is so far away that the panorama can stand in for it.
    """
    camera_height = frame.position[2]
    centres, sizes = _bounding_balls(corners)
    blocks = np.zeros(len(centres), bool)
    for middle, radius in balls:
        blocks |= _shades_ball(centres, sizes, sun, middle, radius)
    if sun[2] > 0:
        shadows = centres - centres[:, 2:] / sun[2] * sun
        distances = np.linalg.norm(centres - frame.position, axis=1)
        is_far = distances > FAR * np.linalg.norm(shadows - frame.position, axis=1)
        blocks |= is_far & _in_frame(shadows, frame) & ~_in_frame(centres, frame)
    return blocks & (centres[:, 2] > ABOVE_GROUND * camera_height)


def blocks_lamp(corners: Array, lamp: Ball, balls: Sequence[Ball], camera_height: float) -> Mask:
    """Which triangles (F, 3, 3) hide some of a lamp from one of the balls."""
    centres, sizes = _bounding_balls(corners)
    position, lamp_radius = lamp
    blocks = np.zeros(len(centres), bool)
    for middle, radius in balls:
        distance = max(float(np.linalg.norm(position - middle)), radius)
        along, across = _along_and_across(centres - middle, (position - middle) / distance)
        cone_radius = np.interp(along, (0, distance), (radius, lamp_radius))
        blocks |= (along > radius) & (along < distance + sizes) & (across < cone_radius + sizes)
    return blocks & (centres[:, 2] > ABOVE_GROUND * camera_height)

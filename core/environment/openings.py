"""Which faces of the set stand between the sun and what it must light."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Mask
from .description import Frame

ABOVE_GROUND = 0.02  # camera heights
LARGEST_BALL = 2  # camera heights; more is scenery of the artist's, not a placed object
FAR = 2  # times as far from the camera as the face's shadow
MARGIN = 0.05  # radians round a ball, as seen from it, for the sun's disc


def _shades_ball(centres: Array, sizes: Array, sun: Array, middle: Array, radius: float) -> Mask:
    offsets = centres - middle
    along = offsets @ sun
    across = np.linalg.norm(offsets - along[:, None] * sun, axis=1)
    return (along > radius) & (across < radius + sizes + MARGIN * along)


def _in_frame(points: Array, frame: Frame) -> Mask:
    rays = (points - frame.position).astype(np.float32)
    return frame.camera.inset(*frame.camera.project(rays)) > 0


def blocks_sun(
    corners: Array, sun: Array, frame: Frame, balls: Sequence[tuple[Array, float]]
) -> Mask:
    """For triangles (F, 3, 3) and a unit vector towards the sun.

    Any face counts if it shades one of the `balls`, each a centre and a radius. One that the photo
    does not show also counts if it shades ground in the frame, and is so far away that the
    panorama can stand in for it.
    """
    camera_height = frame.position[2]
    centres = corners.mean(1)
    sizes = np.linalg.norm(corners - centres[:, None], axis=-1).max(1)
    blocks = np.zeros(len(centres), bool)
    for middle, radius in balls:
        if radius < LARGEST_BALL * camera_height:
            blocks |= _shades_ball(centres, sizes, sun, middle, radius)
    if sun[2] > 0:
        shadows = centres - centres[:, 2:] / sun[2] * sun
        distances = np.linalg.norm(centres - frame.position, axis=1)
        is_far = distances > FAR * np.linalg.norm(shadows - frame.position, axis=1)
        blocks |= is_far & _in_frame(shadows, frame) & ~_in_frame(centres, frame)
    return blocks & (centres[:, 2] > ABOVE_GROUND * camera_height)

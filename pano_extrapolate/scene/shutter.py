"""When Cycles exposes each line of a frame: motion blur, and a rolling shutter.

Cycles spreads the lines over one time, and gives each of them a share of it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ..core.geometry.camera import Camera
from .owned import Owned
from .render import temporarily

SHORTEST = 1e-3  # frames


def _timing(shutter: float, readout: float) -> tuple[float, float]:
    """The whole time, and each line's share."""
    whole = shutter + readout
    return whole, shutter / max(whole, SHORTEST)


def set_shutter(owned: Owned, shutter: float, readout: float) -> None:
    """In frames: for how long a line is exposed, and how much later the last is than the first."""
    whole, share = _timing(shutter, readout)
    owned.borrow("render.use_motion_blur", True)
    owned.borrow("render.motion_blur_position", "CENTER")
    owned.borrow("render.motion_blur_shutter", whole)
    owned.borrow("cycles.rolling_shutter_type", "TOP" if readout else "NONE")
    owned.borrow("cycles.rolling_shutter_duration", share)


def _down_the_frame(scene: bpy.types.Scene, part: Camera) -> tuple[float, float]:
    """Of the part's top and bottom: 0 is the top of the scene's frame, and 1 its bottom."""
    slopes = [corner.y / -corner.z for corner in scene.camera.data.view_frame(scene=scene)]
    top = part.principal_point[1] / part.focal
    bottom = top - part.height / part.focal
    span = max(slopes) - min(slopes)
    return (max(slopes) - top) / span, (max(slopes) - bottom) / span


@contextmanager
def timed_as_part(scene: bpy.types.Scene, part: Camera) -> Iterator[None]:
    """For a render of a crop: its lines are exposed when the whole frame's are.

    Enter it while the scene's camera still has the whole frame's lens.
    """
    if not (scene.render.use_motion_blur and scene.cycles.rolling_shutter_type == "TOP"):
        yield
        return
    shutter = scene.render.motion_blur_shutter * scene.cycles.rolling_shutter_duration
    readout = scene.render.motion_blur_shutter - shutter
    top, bottom = _down_the_frame(scene, part)
    whole, share = _timing(shutter, readout * (bottom - top))
    middle = (top + bottom) / 2
    with (
        temporarily([scene], frame_float=scene.frame_float + readout * (middle - 0.5)),
        temporarily([scene.render], motion_blur_shutter=whole),
        temporarily([scene.cycles], rolling_shutter_duration=share),
    ):
        yield

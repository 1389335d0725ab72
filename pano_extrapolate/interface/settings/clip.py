"""The part of a clip that is used."""

from typing import Any

from bpy.props import BoolProperty, IntProperty

from ...core.options import FRAME
from .topic import Topic

CORRECTIONS = ("use_frames", "first_frame", "last_frame")


def _frame(name: str, default: int) -> object:
    low, high = FRAME
    description = "A movie's frames count from 1, and a sequence's as its files do"
    return IntProperty(
        name=name, description=description, default=default, min=low, max=high, options=set()
    )


class ClipSettings(Topic):
    use_frames: BoolProperty(
        name="Frame Range", description="Use only a part of the clip", options=set()
    )
    first_frame: _frame("First", 1)
    last_frame: _frame("Last", 250)

    def clip_options(self) -> dict[str, Any]:
        in_order = sorted((self.first_frame, self.last_frame))
        return {"frames": in_order if self.use_frames else None}

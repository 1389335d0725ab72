"""What the panorama shows, where the photo does not."""

import math
from pathlib import Path
from typing import Any

from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ...core.errors import PanoError
from ...core.options import Options
from ..live import follower
from ..preferences import absolute, preference
from .topic import Topic, file, follow


def _labels(_settings: object, _context: Context, _typed: str) -> tuple[str, ...]:
    from ...core.gan.guide import GuideSpace
    from ...core.io.model_file import SHIPPED

    try:
        return GuideSpace.load(Path(absolute(preference("model")) or SHIPPED)).labels
    except PanoError:  # a dropdown cannot show it; the button will
        return ()


class SurroundingsSettings(Topic):
    label: StringProperty(
        name="From",
        description="What the surroundings are. Empty follows the photo",
        search=_labels,
        update=follow,
    )
    to_label: StringProperty(
        name="To", description="A second label to blend to", search=_labels, update=follow
    )
    blend: FloatProperty(
        name="Blend",
        description="To animate it, set keyframes and press Bake Blend",
        subtype="FACTOR",
        default=0.5,
        min=0,
        max=1,
        update=lambda settings, _context: follower.nudge(settings.id_data, is_blend=True),
    )
    like: file("Like", "A reference photo of the surroundings, used in place of the first label")
    seed: IntProperty(name="Seed", description="Pick another variation", min=0, update=follow)
    width: EnumProperty(
        name="Panorama",
        items=[(str(1024 * k), f"{k}K", f"{1024 * k} pixels wide") for k in (1, 2, 4, 8)],
        default=str(Options.width),
        update=follow,
    )
    hdri: file("My HDRI", "Your own 2:1 panorama, in place of an invented one")
    hdri_turn: FloatProperty(name="Turn", subtype="ANGLE", min=-6.28, max=6.28, update=follow)

    def surroundings_options(self) -> dict[str, Any]:
        width = {"width": int(self.width)}
        if self.hdri:
            return width | {"hdri": absolute(self.hdri), "hdri_turn": math.degrees(self.hdri_turn)}
        return width | {
            "label": None if self.like else self.label or None,
            "to_label": self.to_label or None,
            "blend": self.blend if self.to_label else None,
            "like": absolute(self.like),
            "seed": self.seed,
            "model": absolute(preference("model")),
        }

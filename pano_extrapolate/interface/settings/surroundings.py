"""What the panorama shows, where the photo does not."""

import math
from typing import Any

from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ...core.errors import PanoError
from ...core.options import Options
from ..live import follower
from ..preferences import absolute, preference
from .library import choose_anew
from .topic import Topic, Update, file, follow

WHOLE_TURN = 6.28  # rounded down, so that it is never over 360°


def _labels(settings: Topic, _context: Context, _typed: str) -> tuple[str, ...]:
    from ...core.library.labels import known_labels

    try:
        return known_labels(absolute(preference("model")), settings.library_folder())
    except PanoError:  # a dropdown cannot show it; the button will
        return ()


def label_field(name: str, description: str, update: Update = follow) -> object:
    return StringProperty(name=name, description=description, search=_labels, update=update)


def turn_field(description: str, update: Update = follow) -> object:
    limits = {"min": -WHOLE_TURN, "max": WHOLE_TURN}
    return FloatProperty(
        name="Turn", description=description, subtype="ANGLE", update=update, **limits
    )


class SurroundingsSettings(Topic):
    label: label_field("From", "What the surroundings are. Empty follows the photo", choose_anew)
    to_label: label_field("To", "A second label to blend to")
    blend: FloatProperty(
        name="Blend",
        description="To animate it, set keyframes and press Bake Blend",
        subtype="FACTOR",
        default=0.5,
        min=0,
        max=1,
        update=lambda settings, _context: follower.nudge(settings.id_data, is_blend=True),
    )
    like: file(
        "Like",
        "A reference photo of the surroundings, used in place of the first label",
        choose_anew,
    )
    seed: IntProperty(name="Seed", description="Pick another variation", min=0, update=follow)
    width: EnumProperty(
        name="Panorama",
        items=[(str(1024 * k), f"{k}K", f"{1024 * k} pixels wide") for k in (1, 2, 4, 8)],
        default=str(Options.width),
        update=follow,
    )
    hdri: file("My HDRI", "Your own 2:1 panorama, in place of an invented one")
    hdri_turn: turn_field("To the right, until the same view lies behind the photo")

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
            "library": self.library_folder(),
            "model": absolute(preference("model")),
        }

"""How objects are laid into the photo."""

from dataclasses import fields
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context

from ...scene.compositor import Grade, apply_grade
from ..preferences import absolute
from .topic import RELATIVE, Topic, follow, mask_file, pixels

CORRECTIONS = ("holdout", "hold_gloss", "use_focus", "focus")
VIEWS = (
    ("photo", "As the Photo", "Follow the photo's own highlights"),
    ("agx", "AgX", "Blender's AgX"),
    ("filmic", "Filmic", "Blender's Filmic"),
    ("neutral", "Neutral", "Khronos PBR Neutral"),
)


def _hold_gloss(settings: "ObjectSettings", _context: Context) -> None:
    if not settings.is_showing_result:
        settings.hold_gloss = True


def _regrade(settings: "ObjectSettings", _context: Context) -> None:
    """The compositor follows at once, with no need of the worker."""
    apply_grade(settings.id_data, settings.grade())


def _slider(name: str, description: str, low: float, high: float, default: float = 0) -> object:
    limits = {"default": default, "min": low, "max": high}
    return FloatProperty(
        name=name, description=description, options=set(), update=_regrade, **limits
    )


class ObjectSettings(Topic):
    holdout: mask_file(
        "Holdout", "Your own matte of the photo: white stays in front of all objects"
    )
    gloss: FloatProperty(
        name="Gloss",
        description="How much floors and tables mirror. It is estimated until you edit it",
        subtype="FACTOR",
        min=0,
        max=1,
        update=_hold_gloss,
    )
    hold_gloss: BoolProperty(name="Hold", description="Keep this gloss", update=follow)
    focus: pixels(1)
    use_focus: BoolProperty(
        name="Clicked Focus",
        description="Blur objects as the photo does, round the point of Set Focus",
        update=follow,
    )

    view: EnumProperty(
        name="View",
        description="The view transform of the objects alone",
        items=VIEWS,
        options=set(),
        update=_regrade,
    )
    exposure: _slider("Exposure", "Of the objects alone, in stops", -6, 6)
    warmth: _slider("Warmth", "Of the objects alone, from blue to orange", -1, 1)
    tint: _slider("Tint", "Of the objects alone, from green to magenta", -1, 1)
    shadow_strength: _slider("Shadows", "How dark the objects' shadows are", 0, 4, default=1)
    grain: _slider("Grain", "On the objects. 1 is the photo's own", 0, 4, default=1)
    softness: _slider("Softness", "Of the objects. 1 is the photo's own", 0, 4, default=1)
    black_level: _slider("Black Level", "Of the objects. 1 is the photo's own", 0, 4, default=1)
    roll_off: _slider(
        "Roll-off",
        "Of the objects' highlights, towards the photo's white. 0 clips",
        0,
        3,
        default=1,
    )
    layers_folder: StringProperty(
        name="Layers",
        description="Each render also writes a multilayer EXR here, with the composite's layers",
        subtype="DIR_PATH",
        options=RELATIVE,
        update=_regrade,
    )

    def object_options(self) -> dict[str, Any]:
        return {
            "holdout": absolute(self.holdout),
            "gloss": self.gloss if self.hold_gloss else None,
            "focus": tuple(self.focus) if self.use_focus else None,
        }

    def grade(self) -> Grade:
        return Grade(**{field.name: getattr(self, field.name) for field in fields(Grade)})

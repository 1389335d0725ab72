"""How objects are laid into the photo. The compositor follows these with no need of the worker."""

from dataclasses import fields

from bpy.props import FloatProperty, StringProperty
from bpy.types import Context

from ...scene.compositor import Grade, apply_grade
from .topic import RELATIVE, Topic


def _regrade(settings: "ObjectSettings", _context: Context) -> None:
    apply_grade(settings.id_data, settings.grade())


def _slider(name: str, description: str, low: float, high: float, default: float = 0) -> object:
    limits = {"default": default, "min": low, "max": high}
    return FloatProperty(
        name=name, description=description, options=set(), update=_regrade, **limits
    )


class ObjectSettings(Topic):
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

    def grade(self) -> Grade:
        return Grade(**{field.name: getattr(self, field.name) for field in fields(Grade)})

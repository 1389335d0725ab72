"""What the artist sets: per scene in the panel, and per machine in the preferences."""

import math
from pathlib import Path

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .core.errors import PanoError
from .core.options import DEFAULT_CAMERA_HEIGHT, RANGES, Options

# As an extension this module is bl_ext.REPOSITORY.pano_extrapolate.pano_extrapolate.settings.
ADDON_ID = ".".join(__name__.split(".")[: 3 if __name__.startswith("bl_ext.") else 1])
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}


def absolute(path: str) -> str | None:
    return str(Path(bpy.path.abspath(path)).absolute()) if path else None


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON_ID

    python: StringProperty(
        name="Python with PyTorch",
        description="Run the networks in this Python, to use a GPU. Empty uses Blender's own",
        subtype="FILE_PATH",
    )
    model: StringProperty(
        name="Panorama Model",
        description="A folder made by `pano-extrapolate train`. Empty uses the shipped model",
        subtype="DIR_PATH",
    )
    depth_model: StringProperty(
        name="Depth Model",
        description="A transformers depth model's hub name or folder. Needs a Python with PyTorch",
    )

    def draw(self, _context: bpy.types.Context) -> None:
        for name in ("python", "model", "depth_model"):
            self.layout.prop(self, name)


def preference(name: str) -> str:
    """Empty if a script registered the add-on by hand, as it then has no preferences."""
    addon = bpy.context.preferences.addons.get(ADDON_ID)
    return str(getattr(addon.preferences, name)) if addon else ""


def _labels(_settings: object, _context: bpy.types.Context, _typed: str) -> tuple[str, ...]:
    from .core.gan.guide import GuideSpace
    from .core.model_file import SHIPPED

    try:
        return GuideSpace.load(Path(absolute(preference("model")) or SHIPPED)).labels
    except PanoError:  # a dropdown cannot show it; the button will
        return ()


def _angle(name: str, label: str, default: float) -> object:
    low, high = (
        math.radians(limit - math.copysign(1e-3, limit - default)) for limit in RANGES[name]
    )
    return FloatProperty(
        name=label, subtype="ANGLE", default=math.radians(default), min=low, max=high
    )


class Settings(bpy.types.PropertyGroup):
    filepath: StringProperty(
        name="Photo",
        description="A picture or an fSpy project",
        subtype="FILE_PATH",
        options=RELATIVE,
    )
    image: PointerProperty(
        name="Image",
        description="An image in this file, used if no photo is set",
        type=bpy.types.Image,
    )
    label: StringProperty(
        name="From",
        description="What the surroundings are. Empty follows the photo",
        search=_labels,
    )
    to_label: StringProperty(name="To", description="A second label to blend to", search=_labels)
    blend: FloatProperty(name="Blend", subtype="FACTOR", default=0.5, min=0, max=1)
    like: StringProperty(
        name="Like",
        description="A reference photo of the surroundings, used in place of the first label",
        subtype="FILE_PATH",
        options=RELATIVE,
    )
    seed: IntProperty(name="Seed", description="Pick another variation", min=0)
    width: EnumProperty(
        name="Panorama",
        items=[(str(1024 * k), f"{k}K", f"{1024 * k} pixels wide") for k in (1, 2, 4, 8)],
        default=str(Options.width),
    )
    use_scene_camera: BoolProperty(
        name="Use the Scene's Camera",
        description="Keep a camera that already matches the photo. The ground must be z = 0",
    )
    hold_hfov: BoolProperty(name="Hold", description="Keep this value and solve the others")
    hold_pitch: BoolProperty(name="Hold", description="Keep this value and solve the others")
    hold_roll: BoolProperty(name="Hold", description="Keep this value and solve the others")
    hold_camera_height: BoolProperty(
        name="Hold", description="Set the scene's scale by this height"
    )
    hfov: _angle("hfov", "Field of View", 60)
    pitch: _angle("pitch", "Pitch", 0)
    roll: _angle("roll", "Roll", 0)
    camera_height: FloatProperty(
        name="Height",
        description="Of the camera above the ground, or above the table in a close-up",
        subtype="DISTANCE",
        default=DEFAULT_CAMERA_HEIGHT,
        min=0.02,
        max=RANGES["camera_height"][1],
    )

    def options(self) -> Options:
        def held(name: str) -> float | None:
            return math.degrees(getattr(self, name)) if getattr(self, f"hold_{name}") else None

        return Options(
            hfov=held("hfov"),
            pitch=held("pitch"),
            roll=held("roll"),
            label=None if self.like else self.label or None,
            to_label=self.to_label or None,
            blend=self.blend if self.to_label else None,
            like=absolute(self.like),
            seed=self.seed,
            width=int(self.width),
            model=absolute(preference("model")),
            camera_height=self.camera_height if self.hold_camera_height else None,
            depth_model=preference("depth_model") or None,
        )

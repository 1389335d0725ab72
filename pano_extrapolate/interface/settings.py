"""What the artist sets for a scene, in the panel."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context

from ..core.errors import PanoError
from ..core.options import DEFAULT_CAMERA_HEIGHT, RANGES, Options
from ..scene.compositor import Grade, apply_grade
from ..scene.owned import has_rig
from .live import follower
from .preferences import absolute, preference

if TYPE_CHECKING:
    from ..core.geometry.camera import Camera

RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}
ANGLES = ("hfov", "pitch", "roll")


def _labels(_settings: object, _context: Context, _typed: str) -> tuple[str, ...]:
    from ..core.gan.guide import GuideSpace
    from ..core.io.model_file import SHIPPED

    try:
        return GuideSpace.load(Path(absolute(preference("model")) or SHIPPED)).labels
    except PanoError:  # a dropdown cannot show it; the button will
        return ()


def _follow(settings: "Settings", _context: Context) -> None:
    follower.nudge(settings.id_data)


def _regrade(settings: "Settings", _context: Context) -> None:
    apply_grade(settings.id_data, settings.grade())


def _holding(name: str) -> Callable[["Settings", Context], None]:
    """A camera value that the artist edits is held, and moves the camera at once."""

    def update(settings: "Settings", _context: Context) -> None:
        if settings.is_showing_result:
            return
        setattr(settings, f"hold_{name}", True)
        if has_rig(settings.id_data) and settings.live:
            from ..scene.rig import aim_camera

            hfov, pitch, roll = (math.degrees(getattr(settings, angle)) for angle in ANGLES)
            aim_camera(settings.id_data, hfov, pitch, roll, settings.camera_height)

    return update


def _angle(name: str, label: str, default: float) -> object:
    low, high = (
        math.radians(limit - math.copysign(1e-3, limit - default)) for limit in RANGES[name]
    )
    start, update = math.radians(default), _holding(name)
    return FloatProperty(
        name=label, subtype="ANGLE", default=start, min=low, max=high, update=update
    )


def _hold(description: str = "Keep this value and solve the others") -> object:
    return BoolProperty(name="Hold", description=description, update=_follow)


def _file(name: str, description: str, update: object = _follow) -> object:
    return StringProperty(
        name=name, description=description, subtype="FILE_PATH", options=RELATIVE, update=update
    )


def _slider(name: str, description: str, low: float, high: float, default: float = 0) -> object:
    limits = {"default": default, "min": low, "max": high}
    return FloatProperty(
        name=name, description=description, options=set(), update=_regrade, **limits
    )


class Settings(bpy.types.PropertyGroup):
    filepath: _file(
        "Photo", "A picture or an fSpy project", update=lambda _settings, _context: None
    )
    image: PointerProperty(
        name="Image",
        description="An image in this file, used if no photo is set",
        type=bpy.types.Image,
    )
    live: BoolProperty(
        name="Live", description="Update the rig whenever a setting changes", default=True
    )
    is_behind: BoolProperty(description="A live update has yet to finish", options={"HIDDEN"})
    is_showing_result: BoolProperty(options={"HIDDEN"})

    label: StringProperty(
        name="From",
        description="What the surroundings are. Empty follows the photo",
        search=_labels,
        update=_follow,
    )
    to_label: StringProperty(
        name="To", description="A second label to blend to", search=_labels, update=_follow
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
    like: _file("Like", "A reference photo of the surroundings, used in place of the first label")
    seed: IntProperty(name="Seed", description="Pick another variation", min=0, update=_follow)
    width: EnumProperty(
        name="Panorama",
        items=[(str(1024 * k), f"{k}K", f"{1024 * k} pixels wide") for k in (1, 2, 4, 8)],
        default=str(Options.width),
        update=_follow,
    )
    hdri: _file("My HDRI", "Your own 2:1 panorama, in place of an invented one")
    hdri_turn: FloatProperty(name="Turn", subtype="ANGLE", min=-6.28, max=6.28, update=_follow)

    use_scene_camera: BoolProperty(
        name="Use the Scene's Camera",
        description="Keep a camera that already matches the photo. The ground must be z = 0",
    )
    show_grid: BoolProperty(
        name="Horizon and Grid", description="Draw them over the photo", default=True
    )
    hold_hfov: _hold()
    hold_pitch: _hold()
    hold_roll: _hold()
    hold_camera_height: _hold("Set the scene's scale by this height")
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
        update=_holding("camera_height"),
    )

    exposure: _slider("Exposure", "Of the objects alone, in stops", -6, 6)
    warmth: _slider("Warmth", "Of the objects alone, from blue to orange", -1, 1)
    tint: _slider("Tint", "Of the objects alone, from green to magenta", -1, 1)
    shadow_strength: _slider("Shadows", "How dark the objects' shadows are", 0, 4, default=1)
    fast_outdoor: BoolProperty(
        name="Fast Outdoor Light",
        description="Light objects from the world alone. Quicker, but wrong indoors",
        update=_follow,
    )
    layers_folder: StringProperty(
        name="Layers",
        description="Each render also writes a multilayer EXR here: plate, shadows and objects",
        subtype="DIR_PATH",
        options=RELATIVE,
        update=_regrade,
    )

    def options(self) -> Options:
        def held(name: str) -> float | None:
            return math.degrees(getattr(self, name)) if getattr(self, f"hold_{name}") else None

        common = Options(
            hfov=held("hfov"),
            pitch=held("pitch"),
            roll=held("roll"),
            width=int(self.width),
            camera_height=self.camera_height if self.hold_camera_height else None,
            depth_model=preference("depth_model") or None,
        )
        if self.hdri:
            return replace(common, hdri=absolute(self.hdri), hdri_turn=math.degrees(self.hdri_turn))
        return replace(
            common,
            label=None if self.like else self.label or None,
            to_label=self.to_label or None,
            blend=self.blend if self.to_label else None,
            like=absolute(self.like),
            seed=self.seed,
            model=absolute(preference("model")),
        )

    def grade(self) -> Grade:
        return Grade(
            self.exposure, self.warmth, self.tint, self.shadow_strength, self.layers_folder
        )

    def show_result(self, filepath: str, camera: "Camera", camera_height: float) -> None:
        """Show what was found, which is not the artist's editing."""
        self.is_showing_result, self.filepath = True, filepath
        found = {name: math.radians(getattr(camera, f"{name}_deg")) for name in ANGLES}
        for name, value in (found | {"camera_height": camera_height}).items():
            if not getattr(self, f"hold_{name}"):
                setattr(self, name, value)
        self.is_showing_result = self.is_behind = False

"""What the artist sets for a scene, in the panel."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context

from ..core.errors import PanoError
from ..core.options import DEFAULT_CAMERA_HEIGHT, LENGTH, RANGES, Options
from ..scene.compositor import Grade, apply_grade
from ..scene.owned import has_rig
from ..scene.units import units_per_metre
from .live import follower
from .photo import is_other_photo
from .preferences import absolute, preference

if TYPE_CHECKING:
    from ..core.geometry.camera import Camera

RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}
ANGLES = ("hfov", "pitch", "roll")
OF_ONE_PHOTO = (
    *(f"hold_{name}" for name in (*ANGLES, "camera_height")),
    *("use_known_length", "known_ends", "known_length"),
    *("use_sun_marks", "sun_marks", "sunlit"),
)


def _labels(_settings: object, _context: Context, _typed: str) -> tuple[str, ...]:
    from ..core.gan.guide import GuideSpace
    from ..core.io.model_file import SHIPPED

    try:
        return GuideSpace.load(Path(absolute(preference("model")) or SHIPPED)).labels
    except PanoError:  # a dropdown cannot show it; the button will
        return ()


def _follow(settings: "Settings", _context: Context) -> None:
    follower.nudge(settings.id_data)


def _pick_file(settings: "Settings", context: Context) -> None:
    if settings.is_showing_result:
        return
    if is_other_photo(settings.id_data, settings.filepath):
        settings.start_afresh()
    _pick_image(settings, context)  # which counts once the path is cleared


def _pick_image(settings: "Settings", _context: Context) -> None:
    if settings.image and not settings.filepath and has_rig(settings.id_data):
        settings.start_afresh()


def _lock_height(settings: "Settings", context: Context) -> None:
    """The scale comes from the height or from a known length: whichever was given last."""
    if settings.hold_camera_height:
        settings.property_unset("use_known_length")
        if not settings.is_property_set("camera_height"):
            settings.camera_height = DEFAULT_CAMERA_HEIGHT * units_per_metre(settings.id_data)
    _follow(settings, context)


def _use_length(settings: "Settings", context: Context) -> None:
    if settings.use_known_length:
        settings.property_unset("hold_camera_height")
    _follow(settings, context)


def _regrade(settings: "Settings", _context: Context) -> None:
    apply_grade(settings.id_data, settings.grade())


def _holding(name: str) -> Callable[["Settings", Context], None]:
    """A camera value that the artist edits is held, and moves the camera at once."""

    def update(settings: "Settings", _context: Context) -> None:
        if settings.is_showing_result:
            return
        setattr(settings, f"hold_{name}", True)
        if has_rig(settings.id_data) and settings.live and not settings.use_scene_camera:
            from ..scene.rig import aim_camera

            hfov, pitch, roll = (math.degrees(getattr(settings, angle)) for angle in ANGLES)
            aim_camera(settings.id_data, hfov, pitch, roll, settings.camera_height)

    return update


def _angle(name: str, label: str, default: float) -> object:
    low, high = (
        math.radians(limit - math.copysign(1e-3, limit - default)) for limit in RANGES[name]
    )
    start = math.radians(default)
    return FloatProperty(
        name=label, subtype="ANGLE", default=start, min=low, max=high, update=_holding(name)
    )


def _hold() -> object:
    description = "Keep this value and solve the others"
    return BoolProperty(name="Hold", description=description, update=_follow)


def _pixels(count: int) -> object:
    """x and y of each, in the upright photo, from its top left corner."""
    return FloatVectorProperty(size=2 * count, min=0, options={"HIDDEN"}, update=_follow)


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
    filepath: _file("Photo", "A picture or an fSpy project", update=_pick_file)
    image: PointerProperty(
        name="Image",
        description="An image in this file, used if no photo is set",
        type=bpy.types.Image,
        update=_pick_image,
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
    hold_camera_height: BoolProperty(
        name="Hold", description="Set the scene's scale by this height", update=_lock_height
    )
    hfov: _angle("hfov", "Field of View", 60)
    pitch: _angle("pitch", "Pitch", 0)
    roll: _angle("roll", "Roll", 0)
    camera_height: FloatProperty(
        name="Height",
        description="Of the camera above the ground, or above the table in a close-up",
        subtype="DISTANCE",
        default=DEFAULT_CAMERA_HEIGHT,
        min=0,
        update=_holding("camera_height"),
    )
    use_known_length: BoolProperty(
        name="Known Length",
        description="Set the scene's scale by the two points of Set Scale",
        update=_use_length,
    )
    known_ends: _pixels(2)
    known_length: FloatProperty(
        name="Length",
        description="The real distance between the two points",
        subtype="DISTANCE",
        min=0,
        update=_follow,
    )

    use_sun_marks: BoolProperty(
        name="Marked Shadow",
        description="Take the sun's direction from the three points of Sun from Shadow",
        update=_follow,
    )
    sun_marks: _pixels(3)
    sunlit: _file("Sunlit", "Your own mask of the photo: white where the sun reaches")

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
    fast_outdoor: BoolProperty(
        name="Fast Outdoor Light",
        description="Light objects from the world alone. Quicker, but wrong indoors",
        update=_follow,
    )
    layers_folder: StringProperty(
        name="Layers",
        description="Each render also writes a multilayer EXR here, with the composite's layers",
        subtype="DIR_PATH",
        options=RELATIVE,
        update=_regrade,
    )

    def options(self, afresh: bool = False) -> Options:
        """`afresh` leaves out whatever belongs to the photo that the rig has."""
        common = Options(
            width=int(self.width),
            depth_model=preference("depth_model") or None,
            **({} if afresh else self._corrections()),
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

    def _corrections(self) -> dict[str, Any]:
        """What the artist has said about this one photo, as options."""
        found: dict[str, Any] = {
            name: math.degrees(getattr(self, name))
            for name in ANGLES
            if getattr(self, f"hold_{name}")
        }
        if self.use_known_length:
            metres = self._metres(self.known_length, LENGTH)
            found["known_length"] = (*self.known_ends, metres)
        elif self.hold_camera_height:
            found["camera_height"] = self._metres(self.camera_height, RANGES["camera_height"])
        if self.use_sun_marks:
            found["sun_marks"] = tuple(self.sun_marks)
        return found | {"sunlit": absolute(self.sunlit)}

    def _metres(self, length: float, limits: tuple[float, float]) -> float:
        """A field's own limits cannot follow the scene's unit scale."""
        low, high = limits
        return min(max(length / units_per_metre(self.id_data), low), high)

    def grade(self) -> Grade:
        return Grade(**{field.name: getattr(self, field.name) for field in fields(Grade)})

    def start_afresh(self) -> None:
        """Forget what belongs to one photo."""
        for name in OF_ONE_PHOTO:
            self.property_unset(name)

    def show_result(self, filepath: str, camera: "Camera", camera_height: float) -> None:
        """Show what was found. `camera_height` is in metres."""
        found = {name: math.radians(getattr(camera, f"{name}_deg")) for name in ANGLES}
        found["camera_height"] = camera_height * units_per_metre(self.id_data)
        self.is_showing_result = True  # this is not the artist's editing, so it locks nothing
        self.filepath = filepath
        for name, value in found.items():
            if not getattr(self, f"hold_{name}"):
                setattr(self, name, value)
        self.is_showing_result = False
        self.is_behind = False

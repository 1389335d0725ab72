"""The camera and the scale. Each value shows what was found, until the artist holds it."""

import math
from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context

from ...core.options import DEFAULT_CAMERA_HEIGHT, LENGTH, RANGES
from ...scene.owned import has_rig
from ...scene.units import units_per_metre
from .topic import Topic, Update, follow, pixels

if TYPE_CHECKING:
    from ...core.geometry.camera import Camera

ANGLES = ("hfov", "pitch", "roll")
CORRECTIONS = (
    *(f"hold_{name}" for name in (*ANGLES, "camera_height")),
    *("use_known_length", "known_ends", "known_length"),
)


def _lock_height(settings: "CameraSettings", context: Context) -> None:
    """The scale comes from the height or from a known length: whichever was given last."""
    if settings.hold_camera_height:
        settings.property_unset("use_known_length")
        if not settings.is_property_set("camera_height"):
            settings.camera_height = DEFAULT_CAMERA_HEIGHT * units_per_metre(settings.id_data)
    follow(settings, context)


def _use_length(settings: "CameraSettings", context: Context) -> None:
    if settings.use_known_length:
        settings.property_unset("hold_camera_height")
    follow(settings, context)


def _holding(name: str) -> Update:
    """A camera value that the artist edits is held, and moves the camera at once."""

    def update(settings: "CameraSettings", _context: Context) -> None:
        if settings.is_showing_result:
            return
        setattr(settings, f"hold_{name}", True)
        if has_rig(settings.id_data) and settings.live and not settings.use_scene_camera:
            from ...scene.rig import aim_camera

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
    return BoolProperty(name="Hold", description=description, update=follow)


class CameraSettings(Topic):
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
        name="Hold",
        description="Set the scene's scale by this height, and not by the estimate",
        update=_lock_height,
    )
    hfov: _angle("hfov", "Field of View", 60)
    pitch: _angle("pitch", "Pitch", 0)
    roll: _angle("roll", "Roll", 0)
    camera_height: FloatProperty(
        name="Height",
        description="Of the camera above the ground, or above the table in a close-up. "
        "It is estimated from the photo until you edit it",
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
    known_ends: pixels(2)
    known_length: FloatProperty(
        name="Length",
        description="The real distance between the two points",
        subtype="DISTANCE",
        min=0,
        update=follow,
    )

    def camera_options(self) -> dict[str, Any]:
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
        return found

    def _metres(self, length: float, limits: tuple[float, float]) -> float:
        """A field's own limits cannot follow the scene's unit scale."""
        low, high = limits
        return min(max(length / units_per_metre(self.id_data), low), high)

    def show_camera(self, camera: "Camera", camera_height: float) -> None:
        """Fill in the values that are not held. `camera_height` is in metres."""
        found = {name: math.radians(getattr(camera, f"{name}_deg")) for name in ANGLES}
        found["camera_height"] = camera_height * units_per_metre(self.id_data)
        for name, value in found.items():
            if not getattr(self, f"hold_{name}"):
                setattr(self, name, value)

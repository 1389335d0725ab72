"""The ground, and the scale: estimated, or by the camera's height or a known length."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context

from ...core.options import DEFAULT_CAMERA_HEIGHT, LENGTH, RANGES
from ...scene.units import units_per_metre
from .camera import holding
from .topic import Topic, follow, pixels

CORRECTIONS = (
    "hold_camera_height",
    "use_known_length",
    "known_ends",
    "known_length",
    "level_ground",
)


def _lock_height(settings: "ScaleSettings", context: Context) -> None:
    """The scale comes from the height or from a known length: whichever was given last."""
    if settings.hold_camera_height:
        settings.property_unset("use_known_length")
        if not settings.is_property_set("camera_height"):
            settings.camera_height = DEFAULT_CAMERA_HEIGHT * units_per_metre(settings.id_data)
    follow(settings, context)


def _use_length(settings: "ScaleSettings", context: Context) -> None:
    if settings.use_known_length:
        settings.property_unset("hold_camera_height")
    follow(settings, context)


class ScaleSettings(Topic):
    camera_height: FloatProperty(
        name="Height",
        description="Of the camera above the ground, or above the table in a close-up. "
        "It is estimated from the photo until you edit it",
        subtype="DISTANCE",
        default=DEFAULT_CAMERA_HEIGHT,
        min=0,
        update=holding("camera_height"),
    )
    hold_camera_height: BoolProperty(
        name="Hold",
        description="Set the scene's scale by this height, and not by the estimate",
        update=_lock_height,
    )
    known_ends: pixels(2)
    known_length: FloatProperty(
        name="Length",
        description="The real distance between the two points",
        subtype="DISTANCE",
        min=0,
        update=follow,
    )
    use_known_length: BoolProperty(
        name="Known Length",
        description="Set the scene's scale by the two points of Set Scale",
        update=_use_length,
    )
    level_ground: BoolProperty(
        name="Level Ground", description="Rule out a slope in the ground", update=follow
    )

    def scale_options(self) -> dict[str, Any]:
        return self._given_scale() | ({"ground": "level"} if self.level_ground else {})

    def _given_scale(self) -> dict[str, Any]:
        if self.use_known_length:
            return {"known_length": (*self.known_ends, self._metres(self.known_length, LENGTH))}
        if self.hold_camera_height:
            return {"camera_height": self._metres(self.camera_height, RANGES["camera_height"])}
        return {}

    def _metres(self, length: float, limits: tuple[float, float]) -> float:
        """A field's own limits cannot follow the scene's unit scale."""
        low, high = limits
        return min(max(length / units_per_metre(self.id_data), low), high)

    def show_height(self, metres: float) -> None:
        self.show_unless_held(camera_height=metres * units_per_metre(self.id_data))

"""The camera. Each value shows what was found, until the artist holds it."""

import json
import math
from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import Context

from ...core.options import RANGES
from ...scene.owned import has_rig
from .topic import Topic, Update, follow

if TYPE_CHECKING:
    from ...core.geometry.camera import Camera

ANGLES = ("hfov", "pitch", "roll")
VALUES = (*ANGLES, "distortion", "shift")
CORRECTIONS = (
    *(f"hold_{name}" for name in VALUES),
    *("use_horizon", "horizon", "use_lines", "lines"),
)


def holding(name: str) -> Update:
    """A camera value that the artist edits is held, and moves the camera at once."""

    def update(settings: Topic, _context: Context) -> None:
        if settings.is_showing_result:
            return
        setattr(settings, f"hold_{name}", True)
        if has_rig(settings.id_data) and settings.live and not settings.use_scene_camera:
            from ...scene.rig import aim_camera

            values = settings.camera_values(VALUES)
            aim_camera(settings.id_data, height=settings.camera_height, **values)

    return update


def _hold_tilt(settings: Topic, context: Context) -> None:
    """Pitch and roll come from their fields or from a dragged horizon: whichever was given last."""
    if settings.hold_pitch or settings.hold_roll:
        settings.property_unset("use_horizon")
    follow(settings, context)


def _use_horizon(settings: Topic, context: Context) -> None:
    if settings.use_horizon:
        settings.property_unset("hold_pitch")
        settings.property_unset("hold_roll")
    follow(settings, context)


def _angle(name: str, label: str, default: float) -> object:
    low, high = (
        math.radians(limit - math.copysign(1e-3, limit - default)) for limit in RANGES[name]
    )
    start = math.radians(default)
    return FloatProperty(
        name=label, subtype="ANGLE", default=start, min=low, max=high, update=holding(name)
    )


def _hold(update: Update = follow) -> object:
    description = "Keep this value and solve the others"
    return BoolProperty(name="Hold", description=description, update=update)


class CameraSettings(Topic):
    use_scene_camera: BoolProperty(
        name="Use the Scene's Camera",
        description="Keep a camera that already matches the photo. The ground must be z = 0",
    )
    show_grid: BoolProperty(
        name="Horizon and Grid", description="Draw them over the photo", default=True
    )
    hfov: _angle("hfov", "Field of View", 60)
    pitch: _angle("pitch", "Pitch", 0)
    roll: _angle("roll", "Roll", 0)
    distortion: FloatProperty(
        name="Distortion",
        description="How the lens bends straight lines. Barrel is negative; -0.333 is a fisheye",
        min=RANGES["distortion"][0],
        max=RANGES["distortion"][1],
        step=1,
        precision=3,
        update=holding("distortion"),
    )
    shift: FloatVectorProperty(
        name="Shift",
        description="The picture's centre from the lens's axis, right and up, in picture widths",
        size=2,
        min=RANGES["shift_x"][0],
        max=RANGES["shift_x"][1],
        step=1,
        precision=3,
        update=holding("shift"),
    )
    hold_hfov: _hold()
    hold_pitch: _hold(_hold_tilt)
    hold_roll: _hold(_hold_tilt)
    hold_distortion: _hold()
    hold_shift: _hold()

    use_horizon: BoolProperty(
        name="Dragged Horizon",
        description="Take the pitch and the roll from the horizon that you dragged",
        update=_use_horizon,
    )
    horizon: FloatVectorProperty(size=4, options={"HIDDEN"}, update=follow)
    use_lines: BoolProperty(
        name="Drawn Lines", description="Fit the camera to the lines that you drew", update=follow
    )
    lines: StringProperty(
        description="As JSON: rows of an axis and two pixels", options={"HIDDEN"}, update=follow
    )

    def camera_values(self, names: tuple[str, ...]) -> dict[str, float]:
        """Of those fields, by the names and in the units of `Options`."""
        values = {name: math.degrees(getattr(self, name)) for name in ANGLES if name in names}
        if "distortion" in names:
            values["distortion"] = self.distortion
        if "shift" in names:
            values["shift_x"], values["shift_y"] = self.shift
        return values

    def camera_options(self) -> dict[str, Any]:
        held = tuple(name for name in VALUES if getattr(self, f"hold_{name}"))
        return self.camera_values(held) | {
            "horizon": tuple(self.horizon) if self.use_horizon else None,
            "lines": json.loads(self.lines) if self.use_lines and self.lines else (),
        }

    def show_camera(self, camera: "Camera") -> None:
        angles = {name: math.radians(getattr(camera, f"{name}_deg")) for name in ANGLES}
        shift = camera.shift_x, camera.shift_y
        self.show_unless_held(**angles, distortion=camera.distortion, shift=shift)

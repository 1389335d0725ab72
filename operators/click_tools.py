"""The buttons that take clicks in the photo. Those that mark it take pixels from a script too."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import bpy
from bpy.props import FloatProperty, FloatVectorProperty
from bpy.types import Context, Event
from bpy_extras import view3d_utils
from mathutils import Vector

from ..core.errors import PanoError
from ..core.options import Options
from ..scene.key_light import reset_key_light
from ..scene.owned import calibration_of
from ..scene.units import units_per_metre
from .clicking import ClickTool, PhotoFrame

SUN_RAY = 3  # the drawn ray's length, in distances from the shadow's tip to the top


def _marks(count: int) -> object:
    description = "x and y of each point, in pixels from the photo's top left corner"
    return FloatVectorProperty(
        size=2 * count, description=description, options={"HIDDEN", "SKIP_SAVE"}
    )


def _flat(points: list[Vector]) -> tuple[float, ...]:
    return tuple(chain.from_iterable(points))


def _check_inside(scene: bpy.types.Scene, marks: Sequence[float]) -> None:
    calibration = calibration_of(scene)
    sides = calibration["width"], calibration["height"]
    if not all(0 <= value <= sides[index % 2] for index, value in enumerate(marks)):
        raise PanoError("a point is outside the photo, which is {}x{}".format(*sides))


class DropObject(ClickTool, bpy.types.Operator):
    """Click in the photo to stand the selected objects there"""

    bl_idname = "pano_extrapolate.drop_object"
    bl_label = "Drop Selected on Surface"

    prompts = ("where they should stand",)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and bool(context.selected_objects)

    def prepare(self, _context: Context) -> None:
        """Any view will do."""

    def locate(self, _context: Context, point: Vector) -> Vector:
        return point

    def finish(self, context: Context, points: list[Vector]) -> set[str]:
        from ..scene.placing import drop
        from ..scene.viewpoint import Viewpoint

        click = self.region, self.region.data, points[0]
        origin = view3d_utils.region_2d_to_origin_3d(*click)
        ray = view3d_utils.region_2d_to_vector_3d(*click)
        viewpoint = Viewpoint.of(context.scene)
        if viewpoint and viewpoint.camera.distortion:  # the viewport draws that lens as a pinhole
            with suppress(PanoError):  # the view is not through the camera
                pixel = PhotoFrame(context.scene, self.region).to_photo(points[0])
                pose = context.scene.camera.matrix_world  # in a clip it has moved on
                ray = pose.to_3x3() @ viewpoint.pose.to_3x3().inverted() @ viewpoint.ray(pixel)
                origin = pose.translation
        drop(context.scene, context.selected_objects, origin, ray)
        return {"FINISHED"}


class SunFromShadow(ClickTool, bpy.types.Operator):
    """Find the sun from three clicks: an upright thing's foot, its top, and its shadow's tip"""

    bl_idname = "pano_extrapolate.sun_from_shadow"
    bl_label = "Sun from Shadow"

    marks: _marks(3)

    prompts = ("the foot of an upright thing", "its top", "the tip of its shadow")

    def lines(self, points: list[Vector]) -> list[Vector]:
        """The thing; then its shadow, and the ray that runs from the tip to the sun."""
        if len(points) < len(self.prompts):
            return points if len(points) > 1 else []
        foot, top, tip = points
        return [foot, top, foot, tip, tip, tip + SUN_RAY * (top - tip)]

    def outcome(self, context: Context, points: list[Vector]) -> str:
        return _describe_sun(context.scene, _flat(points))

    def finish(self, context: Context, points: list[Vector]) -> set[str]:
        self.marks = _flat(points)
        return self.execute(context)

    def execute(self, context: Context) -> set[str]:
        try:
            found = _describe_sun(context.scene, tuple(self.marks))
        except PanoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        reset_key_light(context.scene, only=("rotation_euler",))  # a turned lamp would overrule it
        settings = context.scene.pano_extrapolate
        settings.sun_marks = self.marks
        settings.use_sun_marks = True
        self.report({"INFO"}, found.capitalize())
        return {"FINISHED"}


def _describe_sun(scene: bpy.types.Scene, marks: tuple[float, ...]) -> str:
    """Raises `PanoError` if the marks give no sun."""
    from ..core.geometry.camera import Camera
    from ..core.geometry.sphere import to_angles
    from ..core.lighting.marks import sun_from_marks

    _check_inside(scene, marks)
    Options(sun_marks=marks)
    sun = sun_from_marks(Camera.from_json(calibration_of(scene)), marks)
    azimuth, elevation = map(math.degrees, to_angles(sun))
    side = "right" if azimuth > 0 else "left"
    return f"the sun is {abs(azimuth):.0f}° to the {side}, and {elevation:.0f}° up"


class SetScale(ClickTool, bpy.types.Operator):
    """Set the scene's scale: click two points in the photo, then type their real distance"""

    bl_idname = "pano_extrapolate.set_scale"
    bl_label = "Set Scale"
    bl_property = "length"  # the dialog opens ready for typing

    ends: _marks(2)
    length: FloatProperty(name="Distance", subtype="DISTANCE", min=0, options={"SKIP_SAVE"})

    prompts = ("one end of something whose size you know", "its other end")

    def invoke(self, context: Context, event: Event) -> set[str]:
        if not any(self.ends):
            return ClickTool.invoke(self, context, event)
        self.length = units_per_metre(context.scene)
        return context.window_manager.invoke_props_dialog(self)

    def lines(self, points: list[Vector]) -> list[Vector]:
        return points if len(points) > 1 else []

    def outcome(self, _context: Context, points: list[Vector]) -> str:
        Options(known_length=(*_flat(points), 1))
        return ""

    def finish(self, _context: Context, points: list[Vector]) -> set[str]:
        """A modal operator cannot open a dialog. A second call does, and makes the undo step."""
        bpy.ops.pano_extrapolate.set_scale("INVOKE_DEFAULT", ends=_flat(points))
        return {"CANCELLED"}

    def execute(self, context: Context) -> set[str]:
        try:
            _check_inside(context.scene, self.ends)
            Options(known_length=(*self.ends, self.length / units_per_metre(context.scene)))
        except PanoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        settings = context.scene.pano_extrapolate
        settings.known_ends = self.ends
        settings.known_length = self.length
        settings.use_known_length = True
        return {"FINISHED"}


class SetFocus(ClickTool, bpy.types.Operator):
    """Click what the photo is focused on. Objects then blur as the photo does at their distance"""

    bl_idname = "pano_extrapolate.set_focus"
    bl_label = "Set Focus"

    pixel: _marks(1)

    prompts = ("something that is sharp in the photo",)

    def finish(self, context: Context, points: list[Vector]) -> set[str]:
        self.pixel = _flat(points)
        return self.execute(context)

    def execute(self, context: Context) -> set[str]:
        try:
            _check_inside(context.scene, self.pixel)
        except PanoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        settings = context.scene.pano_extrapolate
        settings.focus = self.pixel
        settings.use_focus = True
        return {"FINISHED"}

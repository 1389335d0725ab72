"""The buttons that correct the camera by drawing on the photo. Each shows the grid to come."""

import json
import math
from collections.abc import Iterator
from itertools import chain

import bpy
from bpy.types import Context, Event
from mathutils import Vector

from ..core.errors import PanoError
from ..core.geometry.camera import Camera
from ..core.geometry.guides import COLOURS, seen_guides
from ..core.geometry.marks import horizon_of, with_horizon
from ..core.options import DEFAULT_CAMERA_HEIGHT, SHORTEST_MARK
from ..interface.drawing import Colour, draw_lines
from ..scene.owned import calibration_of
from .clicking import LINE_COLOUR, LINE_PIXELS, NAVIGATION, ClickTool, PhotoFrame

CONFIRMING = ("RET", "NUMPAD_ENTER", "SPACE")
CANCELLING = ("ESC", "RIGHTMOUSE")
GRAB_PIXELS = 10  # of the viewport
HANDLE_SHARE = 0.25  # of the way between the horizon's handles, within which a drag takes just one
AXIS_COLOURS = {"x": (1.0, 0.2, 0.3, 1.0), "y": (0.5, 0.85, 0.0, 1.0), "z": (0.15, 0.55, 1.0, 1.0)}
AXIS_EDGES = {
    "z": "upright edges",
    "x": "parallel level edges",
    "y": "level edges square to the red",
}
LINES_PER_AXIS = 2  # which meet at its vanishing point


def _cross(point: Vector) -> list[Vector]:
    return [point + GRAB_PIXELS * Vector(step) for step in ((-1, 0), (1, 0), (0, -1), (0, 1))]


class CameraTool(ClickTool):
    """Takes drags until Enter applies them, or Esc cancels."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and not context.scene.pano_extrapolate.use_scene_camera

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        calibration = calibration_of(context.scene)
        self.before = Camera.from_json(calibration)
        self.wall_azimuth_deg = calibration.get("wall_azimuth_deg")
        self.show(self.before)

    def show(self, camera: Camera) -> None:
        self.camera = camera
        self.guides = seen_guides(camera, DEFAULT_CAMERA_HEIGHT, self.wall_azimuth_deg)

    def prompt(self) -> str:
        raise NotImplementedError

    def take(self, context: Context, event: Event, frame: PhotoFrame, pixel: Vector) -> None:
        """Act on an event, with the pointer over that pixel, which may be outside the photo."""
        raise NotImplementedError

    def strokes(self, frame: PhotoFrame) -> Iterator[tuple[Colour, list[Vector]]]:
        """The marks, as pairs of the viewport's pixels."""
        raise NotImplementedError

    def apply(self, settings: bpy.types.PropertyGroup) -> None:
        raise NotImplementedError

    def modal(self: bpy.types.Operator, context: Context, event: Event) -> set[str]:
        if event.type.startswith(NAVIGATION):
            return {"PASS_THROUGH"}
        if event.value == "PRESS" and event.type in (*CONFIRMING, *CANCELLING):
            self.cancel(context)
            if event.type in CANCELLING:
                return {"CANCELLED"}
            self.apply(context.scene.pano_extrapolate)
            return {"FINISHED"}
        try:
            frame = PhotoFrame(context.scene, self.region)
        except PanoError as error:
            self._say(str(error))
            return {"RUNNING_MODAL"}
        point = Vector((event.mouse_x - self.region.x, event.mouse_y - self.region.y))
        self.take(context, event, frame, frame.to_photo(point))
        self._say("")
        return {"RUNNING_MODAL"}

    def _say(self, remark: str) -> None:
        camera = self.camera
        remark = remark or (
            f"Lens {camera.hfov_deg:.0f}°, pitch {camera.pitch_deg:.1f}°, "
            f"roll {camera.roll_deg:.1f}°"
        )
        self.area.header_text_set(f"{remark} | {self.prompt()} | Enter: apply, Esc: cancel")
        self.area.tag_redraw()

    def draw_overlay(self) -> None:
        if bpy.context.region != self.region:
            return
        try:
            frame = PhotoFrame(bpy.context.scene, self.region)
        except PanoError:  # the view has left the camera, as the header says
            return
        for name, pieces in self.guides.items():
            ends = [frame.to_region(Vector(end)) for end in pieces.reshape(-1, 2).tolist()]
            draw_lines(ends, COLOURS[name], 1)
        for colour, ends in self.strokes(frame):
            draw_lines(ends, colour, LINE_PIXELS)


class DragHorizon(CameraTool, bpy.types.Operator):
    """Set the pitch and the roll by dragging the horizon to the photo's eye level"""

    bl_idname = "pano_extrapolate.drag_horizon"
    bl_label = "Drag Horizon"

    def prepare(self, context: Context) -> None:
        CameraTool.prepare(self, context)
        self.handles = [Vector(end) for end in horizon_of(self.before).tolist()]
        self.grabs: dict[int, Vector] = {}  # from the pointer to each handle that it holds

    def prompt(self) -> str:
        return "Drag the horizon by its middle, or tilt it by an end"

    def take(self, _context: Context, event: Event, _frame: PhotoFrame, pixel: Vector) -> None:
        if event.type == "LEFTMOUSE" and event.value == "PRESS":
            first, second = self.handles
            along = (pixel - first).dot(second - first) / (second - first).length_squared
            held = [0] if along < HANDLE_SHARE else [1] if along > 1 - HANDLE_SHARE else [0, 1]
            self.grabs = {index: self.handles[index] - pixel for index in held}
        moved = list(self.handles)
        for index, offset in self.grabs.items():
            moved[index] = pixel + offset
        if self.grabs and (moved[0] - moved[1]).length > SHORTEST_MARK:
            self.handles = moved
            self.show(with_horizon(self.before, [*chain(*moved)]))
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            self.grabs = {}

    def strokes(self, frame: PhotoFrame) -> Iterator[tuple[Colour, list[Vector]]]:
        for handle in self.handles:
            yield LINE_COLOUR, _cross(frame.to_region(handle))

    def apply(self, settings: bpy.types.PropertyGroup) -> None:
        if self.camera != self.before:
            settings.horizon = [*chain(*self.handles)]
            settings.use_horizon = True


class DrawLines(CameraTool, bpy.types.Operator):
    """Find the camera from lines that you draw along the photo's parallel edges"""

    bl_idname = "pano_extrapolate.draw_lines"
    bl_label = "Draw Lines"

    def prepare(self, context: Context) -> None:
        CameraTool.prepare(self, context)
        self.rows = json.loads(context.scene.pano_extrapolate.lines or "[]")  # as `Options.lines`
        self.start: Vector | None = None  # of the line that is being drawn
        self.end = Vector((0, 0))
        self.axis = "z"
        self._follow_lines(context)

    def prompt(self) -> str:
        warning = "" if self.agrees else "No camera fits these lines. "
        return f"{warning}Drag along {AXIS_EDGES[self.axis]} | X, Y, Z: axis, Backspace: undo"

    def take(self, context: Context, event: Event, frame: PhotoFrame, pixel: Vector) -> None:
        self.end = Vector(
            [min(max(at, 0), side) for at, side in zip(pixel, frame.size, strict=True)]
        )
        reach = GRAB_PIXELS / abs(frame.step.x)
        is_press = event.value == "PRESS"
        if event.type == "LEFTMOUSE" and self.start is not None:  # a release, or a second click
            if (self.end - self.start).length > max(reach, SHORTEST_MARK):
                self.rows.append([self.axis, *self.start, *self.end])
                self.start = None
                self._follow_lines(context)
        elif event.type == "LEFTMOUSE" and is_press:
            self._begin_line(reach)
        elif event.type.lower() in AXIS_EDGES and is_press:
            self.axis = event.type.lower()
        elif event.type == "BACK_SPACE" and is_press:
            if self.start is None:
                del self.rows[-1:]
            self.start = None
            self._follow_lines(context)

    def _begin_line(self, reach: float) -> None:
        """At the pointer; or pick up the end that lies there, of a line of this axis."""
        self.start = self.end
        for row in self.rows:
            for taken, other in ((row[1:3], row[3:]), (row[3:], row[1:3])):
                if row[0] == self.axis and math.dist(taken, self.end) < reach:
                    self.rows.remove(row)
                    self.start = Vector(other)
                    return

    def _follow_lines(self, context: Context) -> None:
        """Show the camera that they give, and go on to an axis that lacks lines."""
        from ..core.calibration.marked import Marks, fit_marks
        from ..core.calibration.walls import azimuth_of

        settings = context.scene.pano_extrapolate
        marks = Marks(tuple(settings.horizon) if settings.use_horizon else None, self.rows)
        held = ["hfov_deg"] if settings.hold_hfov else []
        held += ["shift_x", "shift_y"] if settings.hold_shift else []
        marked = fit_marks(self.before, marks, held)
        self.agrees = marked.agrees
        if marks.has_level_lines:
            self.wall_azimuth_deg = azimuth_of(marked.camera.yaw_deg)
        self.show(marked.camera)
        if marks.count(self.axis) >= LINES_PER_AXIS:
            lacking = (axis for axis in AXIS_EDGES if marks.count(axis) < LINES_PER_AXIS)
            self.axis = next(lacking, self.axis)

    def strokes(self, frame: PhotoFrame) -> Iterator[tuple[Colour, list[Vector]]]:
        drawing = [] if self.start is None else [[self.axis, *self.start, *self.end]]
        for axis, *values in [*self.rows, *drawing]:
            first, second = (frame.to_region(Vector(end)) for end in (values[:2], values[2:]))
            yield AXIS_COLOURS[axis], [first, second, *_cross(first), *_cross(second)]

    def apply(self, settings: bpy.types.PropertyGroup) -> None:
        if self.rows:  # an angle that was typed before would overrule them
            settings.hold_pitch = False
            settings.hold_roll = False
        settings.lines = json.dumps(self.rows) if self.rows else ""
        settings.use_lines = bool(self.rows)

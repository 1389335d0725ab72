"""The base of the tools that take clicks in the photo."""

import bpy
from bpy.types import Context, Event
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from ..core.errors import PanoError
from ..interface.drawing import draw_lines
from ..scene.owned import RECORD, calibration_of, part_of
from .rig import RigOperator

NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF_MOTION")  # zoom in, to click exactly
LINE_COLOUR = (1.0, 0.75, 0.1, 1.0)
LINE_PIXELS = 2


class PhotoFrame:
    """Between a viewport's pixels and the photo's, as the view through the camera lies now."""

    def __init__(self, scene: bpy.types.Scene, region: bpy.types.Region) -> None:
        camera = part_of(scene, "Camera")
        if not (camera and camera == scene.camera and region.data.view_perspective == "CAMERA"):
            raise PanoError("look through the rig's camera to click in the photo")
        _, bottom_right, _, top_left = (
            location_3d_to_region_2d(region, region.data, camera.matrix_world @ corner)
            for corner in camera.data.view_frame(scene=scene)
        )
        calibration = calibration_of(scene)
        span = bottom_right - top_left
        self.size = Vector((calibration["width"], calibration["height"]))
        self.origin = top_left
        self.step = Vector((span.x / self.size.x, span.y / self.size.y))

    def to_photo(self, point: Vector) -> Vector:
        offset = point - self.origin
        return Vector((offset.x / self.step.x, offset.y / self.step.y))

    def to_region(self, pixel: Vector) -> Vector:
        return self.origin + pixel * self.step

    def holds(self, pixel: Vector) -> bool:
        return 0 <= pixel.x <= self.size.x and 0 <= pixel.y <= self.size.y


class ClickTool(RigOperator):
    """Asks for one click for each of its `prompts`. Backspace takes one back, and Esc cancels."""

    prompts: tuple[str, ...] = ()
    handler = None

    def locate(self, context: Context, point: Vector) -> Vector:
        """What to keep of a place in the viewport. Raises `PanoError` if it will not do."""
        frame = PhotoFrame(context.scene, self.region)
        if not frame.holds(pixel := frame.to_photo(point)):
            raise PanoError("outside the photo")
        return pixel

    def lines(self, _points: list[Vector]) -> list[Vector]:
        """Pairs of the photo's pixels to join, given the clicks and then the pointer."""
        return []

    def outcome(self, _context: Context, _points: list[Vector]) -> str:
        """What the last click would give, were it made here."""
        return ""

    def finish(self, context: Context, points: list[Vector]) -> set[str]:
        raise NotImplementedError

    def invoke(self: bpy.types.Operator, context: Context, _event: Event) -> set[str]:
        if context.area is None or context.area.type != "VIEW_3D":
            self.report({"ERROR"}, "use this tool in the 3D Viewport")
            return {"CANCELLED"}
        # In a quad view the last is the one that can look through the camera.
        self.region = [each for each in context.area.regions if each.type == "WINDOW"][-1]
        self.area = context.area
        self.clicks: list[Vector] = []
        self.pointer: list[Vector] = []  # empty while it is nowhere that will do
        self.prepare(context)
        self.handler = bpy.types.SpaceView3D.draw_handler_add(
            self.draw_overlay, (), "WINDOW", "POST_PIXEL"
        )
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        self._say("")
        return {"RUNNING_MODAL"}

    def prepare(self, context: Context) -> None:
        """Marks are pixels of the photo, or of a clip's first frame."""
        self.region.data.view_perspective = "CAMERA"
        if frames := context.scene[RECORD].get("frames"):
            context.scene.frame_set(frames[0])

    def modal(self: bpy.types.Operator, context: Context, event: Event) -> set[str]:
        if event.type.startswith(NAVIGATION):
            return {"PASS_THROUGH"}
        pressed = event.type if event.value == "PRESS" and event.type != "MOUSEMOVE" else None
        if pressed in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if pressed == "BACK_SPACE":
            del self.clicks[-1:]
        self._follow_pointer(context, event)
        if pressed != "LEFTMOUSE" or not self.pointer:
            return {"RUNNING_MODAL"}
        self.clicks += self.pointer
        if len(self.clicks) < len(self.prompts):
            self._say("")
            return {"RUNNING_MODAL"}
        self.cancel(context)
        try:
            return self.finish(context, self.clicks)
        except PanoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    def _follow_pointer(self, context: Context, event: Event) -> None:
        point = Vector((event.mouse_x - self.region.x, event.mouse_y - self.region.y))
        self.pointer = []
        try:
            points = [*self.clicks, self.locate(context, point)]
            self._say(self.outcome(context, points) if len(points) == len(self.prompts) else "")
        except PanoError as error:
            self._say(str(error))
        else:
            self.pointer = points[-1:]

    def _say(self, remark: str) -> None:
        prompt = f"Click {self.prompts[len(self.clicks)]} (Esc cancels)"
        self.area.header_text_set(f"{prompt}: {remark}" if remark else prompt)
        self.area.tag_redraw()

    def draw_overlay(self) -> None:
        is_here = bpy.context.region == self.region
        if is_here and (ends := self.overlay_ends(bpy.context.scene)):
            draw_lines(ends, LINE_COLOUR, LINE_PIXELS)

    def overlay_ends(self, scene: bpy.types.Scene) -> list[Vector]:
        """`lines`, in the viewport's pixels."""
        try:
            frame = PhotoFrame(scene, self.region)
        except PanoError:  # the view has left the camera, as the header says
            return []
        return [frame.to_region(end) for end in self.lines(self.clicks + self.pointer)]

    def cancel(self, context: Context) -> None:
        """Blender also calls this when a file is loaded, or a dialog of the tool's is closed."""
        if self.handler:
            bpy.types.SpaceView3D.draw_handler_remove(self.handler, "WINDOW")
            self.handler = None
            self.area.header_text_set(None)
            self.area.tag_redraw()
            context.window.cursor_modal_restore()

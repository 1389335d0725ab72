"""The buttons that paint a mask, over the photo or over the panorama."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty
from bpy.types import Context, Event
from mathutils import Vector

from ..core.errors import PanoError
from ..interface.drawing import draw_image, draw_lines
from ..interface.preferences import absolute
from ..scene.masks import MASKS, PANORAMA_SIZE, drop_painting, fill_outline
from ..scene.owned import calibration_of, part_of
from .clicking import LINE_COLOUR, LINE_PIXELS, ClickTool, PhotoFrame
from .rig import RigOperator

MASK_TINT = (0.5, 0.1, 0.0, 0.0)  # added where the mask is white
PANORAMA_SHARE = 0.65  # of the viewport's width; the sidebar covers some of the rest
PANORAMA_LEFT = 0.06
FEWEST_CORNERS = 3


def _role() -> object:
    return EnumProperty(items=[(role, role, "") for role in MASKS], options={"HIDDEN"})


class PanoramaFrame:
    """As `PhotoFrame`, for the panorama that is drawn flat over the viewport."""

    def __init__(self, region: bpy.types.Region) -> None:
        self.size = Vector(PANORAMA_SIZE)
        self.step = min(PANORAMA_SHARE * region.width / self.size.x, region.height / self.size.y)
        top = (region.height + self.step * self.size.y) / 2
        self.origin = Vector((PANORAMA_LEFT * region.width, top))

    def to_photo(self, point: Vector) -> Vector:
        return Vector((point.x - self.origin.x, self.origin.y - point.y)) / self.step

    def to_region(self, pixel: Vector) -> Vector:
        return self.origin + self.step * Vector((pixel.x, -pixel.y))


class PaintMask(ClickTool, bpy.types.Operator):
    """Click or drag round a part of the picture, then press Enter"""

    bl_idname = "pano_extrapolate.paint_mask"
    bl_label = "Paint Mask"

    role: _role()
    erase: BoolProperty(description="Paint black", options={"HIDDEN", "SKIP_SAVE"})
    outline: CollectionProperty(
        type=bpy.types.OperatorMousePath,
        description="Each corner's `loc`, in pixels from the picture's top left corner",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    prompts = ("or drag round the part, then press Enter",)

    def frame(self, scene: bpy.types.Scene) -> PhotoFrame | PanoramaFrame:
        is_panorama = MASKS[self.role].is_panorama
        return PanoramaFrame(self.region) if is_panorama else PhotoFrame(scene, self.region)

    def prepare(self, context: Context) -> None:
        ClickTool.prepare(self, context)
        self.corners: list[Vector] = []
        self.is_dragging = False

    def locate(self, context: Context, point: Vector) -> Vector:
        """An outline may run outside the picture, to take in its edge."""
        return self.frame(context.scene).to_photo(point)

    def modal(self, context: Context, event: Event) -> set[str]:
        pressed = event.type if event.value == "PRESS" else None
        if pressed in ("RET", "NUMPAD_ENTER"):
            self.cancel(context)
            for corner in self.corners:
                self.outline.add().loc = corner
            return self.execute(context)
        if pressed == "BACK_SPACE":
            del self.corners[-1:]
        if event.type == "LEFTMOUSE":
            self.is_dragging = bool(pressed)
            self._follow_pointer(context, event)
        elif (outcome := ClickTool.modal(self, context, event)) != {"RUNNING_MODAL"}:
            return outcome
        if self.is_dragging:
            self.corners += self.pointer
        return {"RUNNING_MODAL"}

    def draw_overlay(self) -> None:
        if bpy.context.region != self.region:
            return
        scene = bpy.context.scene
        try:
            frame = self.frame(scene)
        except PanoError:  # the view has left the camera, as the header says
            return
        rectangle = frame.to_region(Vector((0, 0))), frame.to_region(frame.size)
        if MASKS[self.role].is_panorama and (panorama := part_of(scene, "Set Picture")):
            draw_image(panorama, *rectangle)
        if mask := part_of(scene, self.role):
            draw_image(mask, *rectangle, MASK_TINT)
        if points := [frame.to_region(corner) for corner in self.corners + self.pointer]:
            sides = zip(points, points[1:] + points[:1], strict=True)
            draw_lines([end for side in sides for end in side], LINE_COLOUR, LINE_PIXELS)

    def execute(self, context: Context) -> set[str]:
        try:
            self._fill(context.scene)
        except PanoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        context.scene.pano_extrapolate.paintings += 1
        return {"FINISHED"}

    def _fill(self, scene: bpy.types.Scene) -> None:
        if len(self.outline) < FEWEST_CORNERS:
            raise PanoError("an outline needs at least three corners")
        mask = MASKS[self.role]
        photo = calibration_of(scene)
        width, height = PANORAMA_SIZE if mask.is_panorama else (photo["width"], photo["height"])
        shares = [(corner.loc[0] / width, corner.loc[1] / height) for corner in self.outline]
        start = absolute(getattr(scene.pano_extrapolate, mask.option))
        fill_outline(scene, self.role, shares, not self.erase, Path(start) if start else None)


class ClearMask(RigOperator, bpy.types.Operator):
    """Stop using what you painted. It is kept in the file"""

    bl_idname = "pano_extrapolate.clear_mask"
    bl_label = "Clear Painting"

    role: _role()

    def execute(self, context: Context) -> set[str]:
        drop_painting(context.scene, self.role)
        context.scene.pano_extrapolate.paintings += 1
        return {"FINISHED"}

"""The top of the Pano tab: the photo, the button, what needs attention, and the usual tools."""

import bpy
from bpy.types import Context, UILayout

from ..interface.live import follower
from ..interface.messages import without_flags
from ..scene.masks import MASKS
from ..scene.owned import calibration_of, has_rig, held_roles, kept_names, part_of
from ..worker.client import worker
from .widgets import MAIN_PANEL, Sidebar, paragraph

VALUE_NAMES = {"hfov_deg": "field of view", "pitch_deg": "pitch", "roll_deg": "roll"}
MOST_KEPT_NAMES = 3


def _doubts(scene: bpy.types.Scene) -> list[str]:
    calibration = calibration_of(scene)
    unsure = calibration.get("unsure", [])
    doubts = [without_flags(doubt) for doubt in calibration.get("doubts", ())]
    return doubts or [f"Unsure of the {VALUE_NAMES[name]}" for name in unsure]


def _tracking(scene: bpy.types.Scene) -> str:
    """How well the camera follows a clip. Empty unless it was solved."""
    tracking = calibration_of(scene).get("tracking", {})
    if "error_px" not in tracking:
        return ""
    text = "{kind}: error {error_px:.2f} px ({worst_error_px:.2f} at frame {worst_frame})"
    return text.format_map(tracking).capitalize()


def _draw_camera_tools(layout: UILayout, settings: bpy.types.PropertyGroup) -> None:
    row = layout.row(align=True)
    row.enabled = not settings.use_scene_camera
    row.operator("pano_extrapolate.drag_horizon")
    row.operator("pano_extrapolate.draw_lines")


class MainPanel(Sidebar, bpy.types.Panel):
    bl_idname = MAIN_PANEL
    bl_label = "Pano Extrapolate"

    def draw(self, context: Context) -> None:
        layout = self.layout
        settings = context.scene.pano_extrapolate
        layout.prop(settings, "filepath")
        if not settings.filepath:
            layout.prop(settings, "image")
        row = layout.row()
        row.scale_y = 1.6
        if worker.activity:
            text = "Updating" if follower.job else f"{worker.activity} (Esc cancels)"
            row.progress(factor=worker.progress, text=text)
        else:
            row.operator("pano_extrapolate.extrapolate_environment", icon="WORLD")
        if has_rig(context.scene):
            self._draw_notices(context)
            self._draw_tools(context.scene)

    def _draw_notices(self, context: Context) -> None:
        scene = context.scene
        if follower.failed_id == scene.session_uid:
            paragraph(self.layout, context, without_flags(follower.error), "CANCEL")
        if scene.pano_extrapolate.is_behind and not scene.pano_extrapolate.live:
            paragraph(self.layout, context, "Live is off: press the button to update", "INFO")
        if worker.notice:
            paragraph(self.layout, context, worker.notice, "INFO")
        if tracking := _tracking(scene):
            paragraph(self.layout, context, tracking, "TRACKER")
        for doubt in _doubts(scene):
            paragraph(self.layout, context, doubt, "ERROR")
        if held := [role for role in held_roles(scene) if role not in MASKS]:
            box = self.layout.box()
            box.label(text="Held back, with your edits:", icon="LOCKED")
            for role in held:
                row = box.split(factor=0.65)
                row.label(text=part_of(scene, role).name, translate=False)
                row.operator("pano_extrapolate.rebuild_part").role = role
        if kept := kept_names(scene):
            more = len(kept) - MOST_KEPT_NAMES
            names = ", ".join(kept[-MOST_KEPT_NAMES:]) + (f" and {more} more" if more > 0 else "")
            paragraph(self.layout, context, f"Rebuilt. Kept in the file: {names}", "INFO")

    def _draw_tools(self, scene: bpy.types.Scene) -> None:
        column = self.layout.column(align=True)
        _draw_camera_tools(column, scene.pano_extrapolate)
        column.operator("pano_extrapolate.set_scale", icon="DRIVER_DISTANCE")
        column.operator("pano_extrapolate.sun_from_shadow", icon="LIGHT_SUN")
        column = self.layout.column(align=True)
        column.operator("pano_extrapolate.add_probes", icon="SHADING_RENDERED")
        column.operator("pano_extrapolate.drop_object", icon="SNAP_FACE")
        row = self.layout.row(align=True)
        row.operator("pano_extrapolate.export_files", text="Export Files", icon="EXPORT")
        row.operator("pano_extrapolate.remove_rig", icon="TRASH")

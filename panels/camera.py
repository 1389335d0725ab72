"""The camera's values, and the scale."""

import bpy
from bpy.types import Context

from .widgets import Folded, lockable


class CameraPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_camera"
    bl_label = "Camera and Scale"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        self.layout.prop(settings, "use_scene_camera")
        self.layout.prop(settings, "show_grid")
        column = self.layout.column(align=True)
        column.enabled = not settings.use_scene_camera
        for name in ("hfov", "pitch", "roll", "distortion", "shift", "camera_height"):
            lockable(column, settings, name, f"hold_{name}")
        if any(settings.known_ends):
            lockable(column, settings, "known_length", "use_known_length")
        column.prop(settings, "level_ground")
        if any(settings.horizon):
            column.prop(settings, "use_horizon")
        if settings.lines:
            column.prop(settings, "use_lines")

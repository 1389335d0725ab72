"""A clip as the plate."""

import bpy
from bpy.types import Context

from .widgets import Folded, fields


class ClipPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_clip"
    bl_label = "Clip"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        row = self.layout.row()
        row.active = not settings.filepath
        row.prop(settings, "movie_clip", text="")
        self.layout.prop(settings, "use_frames")
        is_range = settings.use_frames
        fields(self.layout.row(align=True), settings, first_frame=is_range, last_frame=is_range)

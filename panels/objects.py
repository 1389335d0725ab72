"""How objects are laid into the photo."""

import bpy
from bpy.types import Context

from ..scene.compositor import can_finish
from ..scene.owned import has_rig, part_of
from .widgets import Folded, fields, lockable, mask, paragraph


class CompositePanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_composite"
    bl_label = "Objects and Shadows"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        column = self.layout.column(align=True)
        for name in ("exposure", "warmth", "tint", "shadow_strength"):
            column.prop(settings, name)
        lockable(column, settings, "gloss", "hold_gloss")
        self.layout.prop(settings, "view")
        mask(self.layout, settings, "Holdout")
        if has_rig(context.scene):
            self._draw_focus(context)
        column = self.layout.column(align=True)
        column.label(text="Match the Photo")
        if has_rig(context.scene) and not can_finish(context.scene):
            text = "For grain and softness, remove the rig and press the button again"
            paragraph(column, context, text, "INFO")
        else:
            for name in ("grain", "softness", "black_level", "roll_off"):
                column.prop(settings, name)
        self.layout.prop(settings, "layers_folder")

    def _draw_focus(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        column = self.layout.column(align=True)
        column.operator("pano_extrapolate.set_focus", icon="CAMERA_DATA")
        if any(settings.focus):
            column.prop(settings, "use_focus")
        if settings.use_focus and (camera := part_of(context.scene, "Camera")):
            blur = camera.data.dof  # which is off if the photo seems sharp throughout
            fields(column, blur, use_dof=True, aperture_fstop=blur.use_dof)

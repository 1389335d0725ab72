"""The sun or a room's lamps, and where the sun reaches."""

import bpy
from bpy.types import Context, UILayout

from ..core.environment.lights import KEY_LIGHT
from ..scene.lights import LAMP_ROLE
from ..scene.owned import has_rig, part_of, parts_of
from .widgets import Folded, mask


def _draw_lamps(layout: UILayout, scene: bpy.types.Scene) -> None:
    for role, lamp in sorted(parts_of(scene).items()):
        if LAMP_ROLE.fullmatch(role) and isinstance(lamp, bpy.types.Object):
            row = layout.split(factor=0.75, align=True)
            row.prop(lamp.data, "energy", text=role)
            row.prop(lamp.data, "color", text="")


def _draw_sun(layout: UILayout, lamp: bpy.types.Object) -> None:
    layout.label(text="Key Light")
    layout.prop(lamp, "rotation_euler", index=2, text="Heading")
    layout.prop(lamp, "rotation_euler", index=0, text="From Zenith")
    layout.prop(lamp.data, "energy", text="Strength")
    if lamp.data.type == "SUN":
        layout.prop(lamp.data, "angle", text="Softness")
    layout.prop(lamp.data, "color", text="")
    layout.operator("pano_extrapolate.reset_key_light", text="Reset", icon="LOOP_BACK")


class LightPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_light"
    bl_label = "Light"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return has_rig(context.scene)

    def draw(self, context: Context) -> None:
        layout = self.layout
        settings = context.scene.pano_extrapolate
        _draw_lamps(layout.column(align=True), context.scene)
        if sun := part_of(context.scene, KEY_LIGHT):
            _draw_sun(layout.column(align=True), sun)
        if any(settings.sun_marks):
            layout.prop(settings, "use_sun_marks")
        mask(layout, settings, "Sunlit")
        layout.prop(settings, "fast_outdoor")

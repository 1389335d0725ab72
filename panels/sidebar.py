"""The Pano tab of the 3D Viewport's sidebar."""

import bpy
from bpy.types import Context

from ..client import worker
from ..scene.owned import has_rig, part_of, unsure_values

VALUE_NAMES = {"hfov_deg": "field of view", "pitch_deg": "pitch", "roll_deg": "roll"}


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Pano"


class MainPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_main"
    bl_label = "Pano Extrapolate"

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.pano_extrapolate
        layout.prop(settings, "filepath")
        if not settings.filepath:
            layout.prop(settings, "image")
        row = layout.row()
        row.scale_y = 1.6
        if worker.activity:
            row.progress(factor=worker.progress, text=f"{worker.activity} (Esc cancels)")
        else:
            row.operator("pano_extrapolate.extrapolate_environment", icon="WORLD")
        if not has_rig(context.scene):
            return
        for name in unsure_values(context.scene):
            layout.label(text=f"Unsure of the {VALUE_NAMES[name]}", icon="ERROR")
        column = layout.column(align=True)
        column.operator("pano_extrapolate.add_probes", icon="SHADING_RENDERED")
        column.operator("pano_extrapolate.drop_object", icon="SNAP_FACE")
        column.operator("pano_extrapolate.export_files", text="Export Files", icon="EXPORT")
        column.operator("pano_extrapolate.remove_rig", icon="TRASH")


class SurroundingsPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_surroundings"
    bl_parent_id = MainPanel.bl_idname
    bl_label = "Surroundings"

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.pano_extrapolate
        if panorama := part_of(context.scene, "Ambient"):
            layout.template_icon(panorama.preview_ensure().icon_id, scale=6)
        for name, active in {
            "label": not settings.like,
            "to_label": True,
            "blend": settings.to_label,
        }.items():
            row = layout.row()
            row.active = bool(active)
            row.prop(settings, name)
        for name in ("like", "seed", "width"):
            layout.prop(settings, name)


class CameraPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_camera"
    bl_parent_id = MainPanel.bl_idname
    bl_label = "Camera"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        self.layout.prop(settings, "use_scene_camera")
        column = self.layout.column(align=True)
        column.enabled = not settings.use_scene_camera
        for name in ("hfov", "pitch", "roll", "camera_height"):
            row, held = column.row(align=True), getattr(settings, f"hold_{name}")
            value = row.row(align=True)
            value.enabled = held
            value.prop(settings, name)
            row.prop(settings, f"hold_{name}", text="", icon="LOCKED" if held else "UNLOCKED")


class LightPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_light"
    bl_parent_id = MainPanel.bl_idname
    bl_label = "Key Light"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return part_of(context.scene, "Key Light") is not None

    def draw(self, context: Context) -> None:
        lamp, column = part_of(context.scene, "Key Light"), self.layout.column(align=True)
        column.prop(lamp, "rotation_euler", index=2, text="Heading")
        column.prop(lamp, "rotation_euler", index=0, text="From Zenith")
        column.prop(lamp.data, "energy", text="Strength")
        column.prop(lamp.data, "angle", text="Softness")
        column.prop(lamp.data, "color", text="")

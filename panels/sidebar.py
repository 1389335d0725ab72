"""The Pano tab of the 3D Viewport's sidebar."""

import textwrap

import bpy
from bpy.types import Context

from ..interface.live import follower
from ..scene.animation import blend_by_frame
from ..scene.owned import has_rig, is_baked, part_of, unsure_values
from ..worker.client import worker

LETTER_PIXELS = 8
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
            text = "Updating" if follower.job else f"{worker.activity} (Esc cancels)"
            row.progress(factor=worker.progress, text=text)
        else:
            row.operator("pano_extrapolate.extrapolate_environment", icon="WORLD")
        if not has_rig(context.scene):
            return
        for line in textwrap.wrap(follower.error, int(context.region.width / LETTER_PIXELS)):
            layout.label(text=line)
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
        if (panorama := part_of(context.scene, "Ambient")) and panorama.preview:
            layout.template_icon(panorama.preview.icon_id, scale=8)
        has_steering, blends = not settings.hdri, bool(settings.to_label and not settings.hdri)
        column = layout.column()
        for name, active in {
            "label": has_steering and not settings.like,
            "to_label": has_steering,
            "blend": blends,
            "like": has_steering,
            "seed": has_steering,
            "hdri": True,
            "hdri_turn": not has_steering,
            "width": True,
        }.items():
            row = column.row(align=True)
            row.active = active
            row.prop(settings, name)
            if name == "blend":
                row.operator("pano_extrapolate.bake_blend", text="", icon="ACTION")
        column.prop(settings, "live")
        if has_rig(context.scene) and not is_baked(context.scene) and blend_by_frame(context.scene):
            layout.operator("pano_extrapolate.bake_blend", text="Bake the Keyframes", icon="ERROR")


class CameraPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_camera"
    bl_parent_id = MainPanel.bl_idname
    bl_label = "Camera"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        self.layout.prop(settings, "use_scene_camera")
        self.layout.prop(settings, "show_grid")
        column = self.layout.column(align=True)
        column.enabled = not settings.use_scene_camera
        for name in ("hfov", "pitch", "roll", "camera_height"):
            row, held = column.row(align=True), getattr(settings, f"hold_{name}")
            row.prop(settings, name)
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
        column.operator("pano_extrapolate.reset_key_light", text="Reset", icon="LOOP_BACK")


class CompositePanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_composite"
    bl_parent_id = MainPanel.bl_idname
    bl_label = "Objects and Shadows"

    def draw(self, context: Context) -> None:
        settings, column = context.scene.pano_extrapolate, self.layout.column(align=True)
        for name in ("exposure", "warmth", "tint", "shadow_strength"):
            column.prop(settings, name)
        for name in ("fast_outdoor", "layers_folder"):
            self.layout.prop(settings, name)

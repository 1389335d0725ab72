"""The Pano tab of the 3D Viewport's sidebar. What most shots need is open, and the rest folded."""

import textwrap

import bpy
from bpy.types import Context, UILayout

from ..interface.live import follower
from ..scene.animation import blend_by_frame
from ..scene.compositor import can_finish
from ..scene.owned import calibration_of, has_rig, held_roles, is_baked, kept_names, part_of
from ..worker.client import worker

LETTER_PIXELS = 8
VALUE_NAMES = {"hfov_deg": "field of view", "pitch_deg": "pitch", "roll_deg": "roll"}
MOST_KEPT_NAMES = 3


def _paragraph(layout: UILayout, context: Context, text: str, icon: str) -> None:
    """Blender's labels do not wrap."""
    pixels = LETTER_PIXELS * (context.preferences.system.ui_scale or 1)
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, max(int(context.region.width / pixels), 1))):
        column.label(text=line, icon="BLANK1" if index else icon)


def _doubts(scene: bpy.types.Scene) -> list[str]:
    calibration = calibration_of(scene)
    unsure = calibration.get("unsure", [])
    return calibration.get("doubts") or [f"Unsure of the {VALUE_NAMES[name]}" for name in unsure]


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Pano"


class MainPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_main"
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
            self._draw_tools()

    def _draw_notices(self, context: Context) -> None:
        scene = context.scene
        if follower.failed_id == scene.session_uid:
            _paragraph(self.layout, context, follower.error, "CANCEL")
        if worker.notice:
            _paragraph(self.layout, context, worker.notice, "INFO")
        for doubt in _doubts(scene):
            _paragraph(self.layout, context, doubt, "ERROR")
        if held := held_roles(scene):
            box = self.layout.box()
            box.label(text="Held back, with your edits:", icon="LOCKED")
            for role in held:
                row = box.split(factor=0.65)
                row.label(text=part_of(scene, role).name, translate=False)
                row.operator("pano_extrapolate.rebuild_part").role = role
        if kept := kept_names(scene):
            more = len(kept) - MOST_KEPT_NAMES
            names = ", ".join(kept[-MOST_KEPT_NAMES:]) + (f" and {more} more" if more > 0 else "")
            _paragraph(self.layout, context, f"Rebuilt. Kept in the file: {names}", "INFO")

    def _draw_tools(self) -> None:
        column = self.layout.column(align=True)
        column.operator("pano_extrapolate.set_scale", icon="DRIVER_DISTANCE")
        column.operator("pano_extrapolate.sun_from_shadow", icon="LIGHT_SUN")
        column = self.layout.column(align=True)
        column.operator("pano_extrapolate.add_probes", icon="SHADING_RENDERED")
        column.operator("pano_extrapolate.drop_object", icon="SNAP_FACE")
        row = self.layout.row(align=True)
        row.operator("pano_extrapolate.export_files", text="Export Files", icon="EXPORT")
        row.operator("pano_extrapolate.remove_rig", icon="TRASH")


class Folded(Sidebar):
    bl_parent_id = MainPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012 - Blender wants a set


class SurroundingsPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_surroundings"
    bl_parent_id = MainPanel.bl_idname
    bl_label = "Surroundings"

    def draw(self, context: Context) -> None:
        scene = context.scene
        settings = scene.pano_extrapolate
        if (panorama := part_of(scene, "Ambient")) and panorama.preview:
            self.layout.template_icon(panorama.preview.icon_id, scale=8)
        is_invented = not settings.hdri
        _fields(self.layout, settings, label=is_invented and not settings.like, seed=is_invented)
        if has_rig(scene) and not is_baked(scene) and blend_by_frame(scene):
            text = "Bake the Keyframes"
            self.layout.operator("pano_extrapolate.bake_blend", text=text, icon="ERROR")


def _fields(layout: UILayout, settings: bpy.types.PropertyGroup, **is_active: bool) -> None:
    """A row for each setting, greyed while it has no effect."""
    for name, active in is_active.items():
        row = layout.row(align=True)
        row.active = active
        row.prop(settings, name)
        if name == "blend":
            row.operator("pano_extrapolate.bake_blend", text="", icon="ACTION")


class MoreSurroundingsPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_more_surroundings"
    bl_parent_id = SurroundingsPanel.bl_idname
    bl_label = "Blend, Reference and HDRI"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        is_invented = not settings.hdri
        _fields(
            self.layout.column(),
            settings,
            to_label=is_invented,
            blend=is_invented and bool(settings.to_label),
            like=is_invented,
            hdri=True,
            hdri_turn=not is_invented,
            width=True,
            live=True,
        )


class CameraPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_camera"
    bl_label = "Camera and Scale"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        self.layout.prop(settings, "use_scene_camera")
        self.layout.prop(settings, "show_grid")
        column = self.layout.column(align=True)
        column.enabled = not settings.use_scene_camera
        for name in ("hfov", "pitch", "roll", "camera_height"):
            is_held = getattr(settings, f"hold_{name}")
            row = column.row(align=True)
            row.prop(settings, name)
            row.prop(settings, f"hold_{name}", text="", icon="LOCKED" if is_held else "UNLOCKED")
        if any(settings.known_ends):
            row = column.row(align=True)
            row.prop(settings, "known_length")
            icon = "LOCKED" if settings.use_known_length else "UNLOCKED"
            row.prop(settings, "use_known_length", text="", icon=icon)


class LightPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_light"
    bl_label = "Key Light"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return part_of(context.scene, "Key Light") is not None

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        lamp = part_of(context.scene, "Key Light")
        if any(settings.sun_marks):
            self.layout.prop(settings, "use_sun_marks")
        column = self.layout.column(align=True)
        column.prop(lamp, "rotation_euler", index=2, text="Heading")
        column.prop(lamp, "rotation_euler", index=0, text="From Zenith")
        column.prop(lamp.data, "energy", text="Strength")
        if lamp.data.type == "SUN":
            column.prop(lamp.data, "angle", text="Softness")
        column.prop(lamp.data, "color", text="")
        column.operator("pano_extrapolate.reset_key_light", text="Reset", icon="LOOP_BACK")
        self.layout.prop(settings, "sunlit")


class CompositePanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_composite"
    bl_label = "Objects and Shadows"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        column = self.layout.column(align=True)
        for name in ("exposure", "warmth", "tint", "shadow_strength"):
            column.prop(settings, name)
        column = self.layout.column(align=True)
        column.label(text="Match the Photo")
        if has_rig(context.scene) and not can_finish(context.scene):
            text = "For grain and softness, remove the rig and press the button again"
            _paragraph(column, context, text, "INFO")
        else:
            for name in ("grain", "softness", "black_level", "roll_off"):
                column.prop(settings, name)
        for name in ("fast_outdoor", "layers_folder"):
            self.layout.prop(settings, name)

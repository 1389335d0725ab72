"""The panorama, and the ways to steer it."""

from pathlib import Path

import bpy
from bpy.types import Context

from ..core.library.poly_haven_names import CREDIT, holds_downloads
from ..scene.animation import blend_by_frame
from ..scene.owned import PANORAMA, has_rig, is_baked, part_of, sources_of
from .widgets import MAIN_PANEL, Folded, Sidebar, fields, paragraph


def borrowed_places(scene: bpy.types.Scene) -> list[str]:
    return [*dict.fromkeys(each["place"] for each in sources_of(scene).get("borrowed", ()))]


class SurroundingsPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PANO_PT_surroundings"
    bl_parent_id = MAIN_PANEL
    bl_label = "Surroundings"

    def draw(self, context: Context) -> None:
        scene = context.scene
        settings = scene.pano_extrapolate
        if (panorama := part_of(scene, PANORAMA)) and panorama.preview:
            self.layout.template_icon(panorama.preview.icon_id, scale=8)
        for place in borrowed_places(scene):
            is_credited = holds_downloads(Path(settings.library_folder() or "", place).parent)
            text = f"Borrowed from {place}" + (f". {CREDIT}" if is_credited else "")
            paragraph(self.layout, context, text, "ASSET_MANAGER")
        is_invented = not settings.hdri
        fields(self.layout, settings, label=is_invented and not settings.like, seed=is_invented)
        if has_rig(scene) and not is_baked(scene) and blend_by_frame(scene):
            text = "Bake the Keyframes"
            self.layout.operator("pano_extrapolate.bake_blend", text=text, icon="ERROR")


class MoreSurroundingsPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_more_surroundings"
    bl_parent_id = SurroundingsPanel.bl_idname
    bl_label = "Blend, Reference and HDRI"

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        is_invented = not settings.hdri
        column = self.layout.column()
        fields(column, settings, to_label=is_invented)
        row = column.row(align=True)
        fields(row, settings, blend=is_invented and bool(settings.to_label))
        row.operator("pano_extrapolate.bake_blend", text="", icon="ACTION")
        fields(column, settings, like=is_invented, hdri=True, hdri_turn=not is_invented)
        fields(column, settings, width=True, live=True)

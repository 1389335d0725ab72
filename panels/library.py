"""What the surroundings are made from: a library of HDRIs, and what else was shot on set."""

import bpy
from bpy.types import Context

from ..scene.owned import sources_of
from .surroundings import SurroundingsPanel
from .thumbnails import place_icon
from .widgets import Folded, fields, lockable, mask

THUMBNAIL_SCALE = 4  # in rows


class LibraryPanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_library"
    bl_parent_id = SurroundingsPanel.bl_idname
    bl_label = "Library"

    def draw_header(self, context: Context) -> None:
        self.layout.prop(context.scene.pano_extrapolate, "use_library", text="")

    def draw(self, context: Context) -> None:
        settings = context.scene.pano_extrapolate
        self.layout.active = settings.use_library and not settings.hdri
        self.layout.prop(settings, "library", text="")
        if not (folder := settings.library_folder()):
            return
        places = sources_of(context.scene).get("best_few", [])
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True)
        for place in dict.fromkeys(filter(None, [*places, settings.place])):
            cell = grid.column(align=True)
            cell.template_icon(place_icon(folder, place), scale=THUMBNAIL_SCALE)
            name = place.rpartition("/")[-1]
            is_picked = place == settings.place
            button = cell.operator(
                "pano_extrapolate.pick_place", text=name, translate=False, depress=is_picked
            )
            button.place = place


class EvidencePanel(Folded, bpy.types.Panel):
    bl_idname = "PANO_PT_evidence"
    bl_parent_id = SurroundingsPanel.bl_idname
    bl_label = "More Photos, and Repaint"

    def draw(self, context: Context) -> None:
        layout = self.layout
        settings = context.scene.pano_extrapolate
        layout.active = not settings.hdri
        for index, photo in enumerate(settings.also):
            column = layout.column(align=True)
            row = column.row(align=True)
            row.prop(photo, "filepath", text="")
            row.operator("pano_extrapolate.remove_photo", text="", icon="X").index = index
            lockable(column, photo, "turn", "hold_turn")
        layout.operator("pano_extrapolate.add_photo", icon="ADD")
        layout.prop(settings, "chrome_ball")
        layout.separator()
        mask(layout, settings, "Repaint")
        fields(layout, settings, repaint_label=True, repaint_seed=True)

"""What the surroundings are made from: a library of HDRIs, and what else was shot on set."""

from pathlib import Path

import bpy
from bpy.types import Context

from ..core.library.poly_haven_names import CREDIT, holds_downloads
from ..interface.errand import offers
from ..scene.owned import part_of, sources_of
from .surroundings import SurroundingsPanel, borrowed_places
from .thumbnails import place_icon
from .widgets import Folded, fields, lockable, mask, paragraph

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
        if folder := settings.library_folder():
            self._draw_places(context.scene, folder)
        self._draw_downloads(context)

    def _draw_downloads(self, context: Context) -> None:
        for offer in offers:
            box = self.layout.box()
            paragraph(box, context, f"{offer.summary}, into {offer.folder}", "IMPORT")
            row = box.row(align=True)
            row.operator("pano_extrapolate.download_hdris")
            row.operator("pano_extrapolate.decline_hdris")
        self.layout.operator("pano_extrapolate.find_hdris", icon="URL")
        self.layout.label(text=CREDIT)

    def _draw_places(self, scene: bpy.types.Scene, folder: str) -> None:
        settings = scene.pano_extrapolate
        for place in borrowed_places(scene):
            if holds_downloads(Path(folder, place).parent):
                text = f"Get {Path(place).name} at Full Size"
                self.layout.operator("pano_extrapolate.find_hdris", text=text).place = place
        places = sources_of(scene).get("best_few", [])
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True)
        for place in dict.fromkeys(filter(None, [*places, settings.place])):
            cell = grid.column(align=True)
            cell.template_icon(place_icon(folder, place), scale=THUMBNAIL_SCALE)
            name = Path(place).name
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
        layout.label(text="Chrome Ball")
        layout.prop(settings, "chrome_ball", text="")
        layout.separator()
        mask(layout, settings, "Repaint")
        has_mask = bool(settings.repaint or part_of(context.scene, "Repaint"))
        fields(layout, settings, repaint_label=has_mask, repaint_seed=has_mask)

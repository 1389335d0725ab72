"""What the sidebar's panels are built from."""

import textwrap

import bpy
from bpy.types import Context, UILayout

from ..scene.masks import MASKS
from ..scene.owned import has_rig

MAIN_PANEL = "PANO_PT_main"
LETTER_PIXELS = 8


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Pano"


class Folded(Sidebar):
    bl_parent_id = MAIN_PANEL
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012 - Blender wants a set


def paragraph(layout: UILayout, context: Context, text: str, icon: str) -> None:
    """Blender's labels do not wrap."""
    pixels = LETTER_PIXELS * (context.preferences.system.ui_scale or 1)
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, max(int(context.region.width / pixels), 1))):
        column.label(text=line, icon="BLANK1" if index else icon)


def fields(layout: UILayout, settings: bpy.types.PropertyGroup, **is_active: bool) -> None:
    """A row for each setting, greyed while it has no effect."""
    for name, active in is_active.items():
        row = layout.row(align=True)
        row.active = active
        row.prop(settings, name)


def lockable(layout: UILayout, settings: bpy.types.PropertyGroup, name: str, lock: str) -> None:
    """A value, beside the padlock that says whether it is the artist's or the estimate's."""
    row = layout.row(align=True)
    row.prop(settings, name)
    row.prop(settings, lock, text="", icon="LOCKED" if getattr(settings, lock) else "UNLOCKED")


def mask(layout: UILayout, settings: bpy.types.PropertyGroup, role: str) -> None:
    """A mask's file, and the buttons that paint it."""
    column = layout.column(align=True)
    column.prop(settings, MASKS[role].option)
    if not has_rig(settings.id_data):
        return
    row = column.row(align=True)
    for text, icon, erase in (("Paint", "ADD", False), ("Erase", "REMOVE", True)):
        button = row.operator("pano_extrapolate.paint_mask", text=text, icon=icon)
        button.role = role
        button.erase = erase
    row.operator("pano_extrapolate.clear_mask", text="", icon="X").role = role

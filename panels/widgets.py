"""What the sidebar's panels are built from."""

import textwrap

import bpy
from bpy.types import Context, UILayout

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

"""What the artist sets once for a machine."""

from pathlib import Path

import bpy
from bpy.props import StringProperty

from ..worker.client import worker

# As an extension, this module is within the package bl_ext.REPOSITORY.pano_extrapolate.
ADDON_ID = ".".join(__name__.split(".")[: 3 if __name__.startswith("bl_ext.") else 1])


def absolute(path: str) -> str | None:
    return str(Path(bpy.path.abspath(path)).absolute()) if path else None


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON_ID

    python: StringProperty(
        name="Python with PyTorch",
        description="Run the networks in this Python, to use a GPU. Empty uses Blender's own",
        subtype="FILE_PATH",
    )
    library: StringProperty(
        name="HDRI Library",
        description="A folder of HDRIs that the surroundings are borrowed from",
        subtype="DIR_PATH",
    )
    model: StringProperty(
        name="Panorama Model",
        description="A folder made by `pano-extrapolate train`. Empty uses the shipped model",
        subtype="DIR_PATH",
    )
    depth_model: StringProperty(
        name="Depth Model",
        description="A folder made by `train` or `export`; or, with PyTorch, a hub name",
    )

    def draw(self, _context: bpy.types.Context) -> None:
        for name in ("library", "python", "model", "depth_model"):
            self.layout.prop(self, name)
        if worker.activity:
            self.layout.progress(factor=worker.progress, text=f"{worker.activity} (Esc cancels)")
        else:
            self.layout.operator("pano_extrapolate.download_depth_model", icon="IMPORT")


def preference(name: str) -> str:
    """Empty if a script registered the add-on by hand, as it then has no preferences."""
    addon = bpy.context.preferences.addons.get(ADDON_ID)
    return str(getattr(addon.preferences, name)) if addon else ""


def set_preference(name: str, value: str) -> bool:
    """Returns whether there are any preferences to hold it."""
    if addon := bpy.context.preferences.addons.get(ADDON_ID):
        setattr(addon.preferences, name, value)
        bpy.context.preferences.is_dirty = True  # or Blender would not save it
    return bool(addon)

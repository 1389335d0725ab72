"""The engine works in metres, and a scene in whatever its unit scale says."""

import bpy


def units_per_metre(scene: bpy.types.Scene) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else 1 / units.scale_length

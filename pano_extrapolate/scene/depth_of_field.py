"""The photo's depth of field, on the rig's camera."""

import bpy

from ..core.geometry.focus import Focus

MILLIMETRE = 0.001


def match_focus(lens: bpy.types.Camera, focus: Focus | None, units_per_metre: float = 1) -> None:
    """Call it once the focal length is set."""
    lens.dof.use_dof = bool(focus and focus.aperture)
    if focus:
        lens.dof.focus_distance = focus.depth * units_per_metre
    if focus and focus.aperture:  # Cycles takes no notice of the scene's unit scale here
        lens.dof.aperture_fstop = lens.lens * MILLIMETRE / (focus.aperture * units_per_metre)

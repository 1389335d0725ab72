"""Reading the blend's keyframes, for baking."""

import bpy
from bpy_extras.anim_utils import action_get_channelbag_for_slot

STEPS = 13  # panoramas; frames in between cross-fade the two nearest


def blend_by_frame(scene: bpy.types.Scene) -> dict[int, float]:
    """Empty unless the surroundings change over the scene's frames."""
    settings = scene.pano_extrapolate
    animation = scene.animation_data
    if settings.hdri or not (settings.to_label and animation and animation.action):
        return {}
    channels = action_get_channelbag_for_slot(animation.action, animation.action_slot)
    if not (curve := channels and channels.fcurves.find(settings.path_from_id("blend"))):
        return {}
    frames = range(scene.frame_start, scene.frame_end + 1)
    blends = {frame: min(max(curve.evaluate(frame), 0), 1) for frame in frames}
    return blends if len(set(blends.values())) > 1 else {}


def steps_for(frames: dict[int, float]) -> tuple[float, ...]:
    """The blends to make panoramas for: the frames' own, if they are few."""
    blends = sorted(set(frames.values()))
    if len(blends) <= STEPS:
        return tuple(blends)
    low, high = blends[0], blends[-1]
    return (*(low + (high - low) * index / (STEPS - 1) for index in range(STEPS - 1)), high)

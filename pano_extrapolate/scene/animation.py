"""Reading the blend's keyframes, for baking."""

import bpy

from ..core.errors import PanoError

STEPS = 13  # panoramas; frames in between cross-fade the two nearest


def blend_by_frame(scene: bpy.types.Scene) -> dict[int, float]:
    settings, now, blends = scene.pano_extrapolate, scene.frame_current, {}
    if not settings.to_label or settings.hdri:
        raise PanoError("pick a label to blend to first")
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        blends[frame] = settings.blend
    scene.frame_set(now)
    if len(set(blends.values())) < 2:
        raise PanoError("the blend is the same on every frame: set keyframes on it first")
    return blends


def steps_for(frames: dict[int, float]) -> tuple[float, ...]:
    """The blends to make panoramas for: the frames' own, if they are few."""
    blends = sorted(set(frames.values()))
    if len(blends) <= STEPS:
        return tuple(blends)
    low, high = blends[0], blends[-1]
    return (*(low + (high - low) * index / (STEPS - 1) for index in range(STEPS - 1)), high)

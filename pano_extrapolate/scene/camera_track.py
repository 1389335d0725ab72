"""The keyframes of the rig's camera, one in each frame of the clip."""

from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix

from .owned import Owned

TRACK = "Camera Track"  # the action's role
TRACK_MARK = "pano_extrapolate_track"  # on the action
TRACKED = ("location", "rotation_euler")
LINEAR = 1  # Blender's number for that interpolation


def track_of(part: bpy.types.ID) -> bpy.types.Action | None:
    """The action that moves it, if that is a track of ours."""
    animation = getattr(part, "animation_data", None)
    action = animation and animation.action
    return action if action and TRACK_MARK in action else None


def has_own_animation(obj: bpy.types.Object) -> bool:
    """Whether the artist has animated it."""
    if not (animation := obj.animation_data):
        return False
    return not track_of(obj) or bool(animation.drivers or animation.nla_tracks)


def _new_action(name: str) -> bpy.types.Action:
    action = bpy.data.actions.new(name)
    action[TRACK_MARK] = True
    slot = action.slots.new("OBJECT", "Camera")
    action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
    return action


def track_curves(action: bpy.types.Action) -> bpy.types.bpy_prop_collection:
    return action.layers[0].strips[0].channelbags[0].fcurves


def _channels(poses: Sequence[Matrix]) -> np.ndarray:
    """(2, 3, frames), as `TRACKED`. Each turn follows on from the last, or the blur would spin."""
    turns = [poses[0].to_euler()]
    for pose in poses[1:]:
        turns.append(pose.to_euler("XYZ", turns[-1]))
    return np.array([[pose.translation for pose in poses], turns]).swapaxes(1, 2)


def animate_camera(owned: Owned, poses: Sequence[Matrix], first_frame: int) -> None:
    """A camera that stays where it is gets no keyframes."""
    camera = owned.get("Camera")
    if all(pose == poses[0] for pose in poses):
        if track_of(camera) and not has_own_animation(camera):
            camera.animation_data_clear()
        owned.discard(TRACK)
        return
    action = owned.part(TRACK, _new_action)
    curves = track_curves(action)
    curves.clear()
    frames = first_frame + np.arange(len(poses))
    for path, axes in zip(TRACKED, _channels(poses), strict=True):
        for index, values in enumerate(axes):
            curve = curves.new(path, index=index)
            curve.extrapolation = "LINEAR"  # so that the first and last frames blur as the rest do
            keys = curve.keyframe_points
            keys.add(len(frames))
            keys.foreach_set("co", np.stack([frames, values], 1).astype(np.float32).ravel())
            keys.foreach_set("interpolation", [LINEAR] * len(frames))
            curve.update()
    animation = camera.animation_data_create()
    if animation.action is None:
        animation.action = action
        animation.action_slot = action.slots[0]

"""Footage that the .blend file already has: a Movie Clip, and a camera that the artist tracked."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from ..core.options import LENS_OPTIONS, Options
from ..core.plate.readers import open_clip
from ..core.plate.sequence import LAST_NUMBER, pattern_of
from .inputs import with_scene_camera
from .units import units_per_metre


def footage_file(block: bpy.types.MovieClip | bpy.types.Image) -> Path:
    """Of a Movie Clip, or of an image that is a movie or a sequence."""
    path = Path(bpy.path.abspath(block.filepath, library=block.library))
    return pattern_of(path) if block.source == "SEQUENCE" else path


def frame_shift(clip: bpy.types.MovieClip | None) -> int:
    """From the numbers of a Movie Clip's own frames to the scene's."""
    if clip is None:
        return 0
    digits = LAST_NUMBER.search(Path(clip.filepath).stem) if clip.source == "SEQUENCE" else None
    return clip.frame_start - clip.frame_offset - (int(digits[0]) if digits else 1)


@contextmanager
def _frame_restored(scene: bpy.types.Scene) -> Iterator[None]:
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)


def _camera_now(options: Options, scene: bpy.types.Scene) -> dict[str, Any]:
    """As one of camera.json's `frames`, after constraints and parents have had their say."""
    held, anchor = with_scene_camera(options, scene)
    x, y, _ = anchor.translation / units_per_metre(scene)
    return {
        "hfov_deg": held.hfov,
        "yaw_deg": -math.degrees(anchor.to_euler().z),
        "pitch_deg": held.pitch,
        "roll_deg": held.roll,
        **{name: getattr(held, name) or 0 for name in LENS_OPTIONS},
        "position": [x, y, held.camera_height],
    }


def with_scene_track(
    options: Options, scene: bpy.types.Scene, plate: Path, shift: int
) -> tuple[Options, Matrix]:
    """`with_scene_camera`; but for a clip at its first frame, and with the camera's whole path."""
    if not (clip := open_clip(plate, options.frames)):
        return with_scene_camera(options, scene)
    with _frame_restored(scene):
        scene.frame_set(clip.numbers[0] + shift)
        held, anchor = with_scene_camera(options, scene)
        frames = []
        for number in clip.numbers:
            scene.frame_set(number + shift)
            frames.append({"frame": number, **_camera_now(options, scene)})
    # Named by its content, so that the worker keeps its results while the path is the same.
    text = json.dumps({"frames": frames})
    path = Path(bpy.app.tempdir, f"camera_{hashlib.sha256(text.encode()).hexdigest()[:16]}.json")
    if not path.exists():
        path.write_text(text, encoding="utf-8")
    return replace(held, camera_path=str(path)), anchor

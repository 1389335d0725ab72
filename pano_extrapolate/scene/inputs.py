"""Inputs that live in the .blend file: an image as the plate, and a camera matched by hand."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.errors import PanoError
from ..core.geometry.camera import camera_angles, field_of_view
from ..core.options import LENS_OPTIONS, RANGES, Options
from ..core.plate import Plate
from .masks import is_painted
from .migration import migrate
from .owned import Owned, calibration_of, part_of
from .units import units_per_metre


def image_file(image: bpy.types.Image, folder: Path) -> Path:
    """A file that holds the image: its own if it is unchanged, else one written in `folder`."""
    if image.source == "FILE" and not image.is_dirty:
        if not image.packed_file:
            return Path(bpy.path.abspath(image.filepath, library=image.library))
        (folder / "packed").write_bytes(image.packed_file.data)
        return folder / "packed"
    width, height = image.size
    if not width or image.channels != 4:
        raise PanoError(f"the image {image.name} has no colour pixels")
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    rgb = pixels[::-1, :, :3]
    return Plate(rgb if image.is_float else np.round(rgb * 255).astype(np.uint8)).write_copy(folder)


def painted_file(scene: bpy.types.Scene, role: str, folder: Path) -> Path | None:
    """A file that holds one of the rig's pictures, if the artist has painted or replaced it."""
    if not is_painted(scene, role):
        return None
    (folder / role).mkdir()
    return image_file(part_of(scene, role), folder / role)


def matched_camera(scene: bpy.types.Scene) -> bpy.types.Object | None:
    """The scene's camera; or, once the rig's has taken its place, the one that the rig follows."""
    if not (scene.camera and scene.camera == part_of(scene, "Camera")):
        return scene.camera
    owned = Owned(scene)
    migrate(owned)
    followed = owned.record.get("matched_camera")
    return followed if followed in scene.objects.values() else scene.camera


def _lens_options(scene: bpy.types.Scene, camera: bpy.types.Object) -> dict[str, Any]:
    kind = camera.data.type
    if kind == "PANO" and camera == part_of(scene, "Camera"):  # as it is for a lens that distorts
        found = calibration_of(scene)
        return {"hfov": found["hfov_deg"]} | {name: found.get(name) for name in LENS_OPTIONS}
    if kind != "PERSP":
        raise PanoError(f"{camera.name} is no perspective camera")
    corners = np.array(camera.data.view_frame(scene=scene))
    centre_x, centre_y, depth = corners.mean(0).tolist()
    width = float(np.ptp(corners[:, 0]))
    return {
        "hfov": field_of_view(width, -depth),
        "shift_x": centre_x / width,
        "shift_y": centre_y / width,
        "distortion": 0,
    }


def with_scene_camera(options: Options, scene: bpy.types.Scene) -> tuple[Options, Matrix]:
    """The options with the camera's values held, and where the rig must stand to be under it."""
    camera = matched_camera(scene)
    if not camera or camera.type != "CAMERA":
        raise PanoError("the scene has no perspective camera to use")
    lens = _lens_options(scene, camera)
    position, rotation, _ = camera.matrix_world.decompose()
    height = position.z / units_per_metre(scene)
    if height < RANGES["camera_height"][0]:
        raise PanoError("the scene's camera must be above the ground, which is z = 0")
    right, up, back = rotation.to_matrix().col
    yaw, pitch, roll = camera_angles(np.array([right, -back, up]))
    held = replace(
        options,
        **lens,
        pitch=pitch,
        roll=roll,
        horizon=None,
        lines=(),
        camera_height=height,
        known_length=None,
        ground="level",
    )
    turn = Matrix.Rotation(-math.radians(yaw), 4, "Z")
    return held, Matrix.Translation((position.x, position.y, 0)) @ turn

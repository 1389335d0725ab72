"""Bringing the record of a version 1 rig up to date. The rig itself is not changed.

Version 1 stored no fingerprints. Its nodes and settings were the same in every rig but for a few
values, so version_1.json holds their fingerprints without those, and the camera's follow from the
record. Meshes and pictures cannot be checked, so they are copied before they are first overwritten.
"""

import json
import re
from pathlib import Path

import bpy
from mathutils import Matrix

from ..core.geometry.camera import Camera
from ..core.options import DEFAULT_CAMERA_HEIGHT
from .camera import lens_settings
from .fingerprints import Fingerprint
from .owned import FORMAT_VERSION, Owned, is_baked, parts_of
from .viewpoint import Viewpoint

UNCHECKED = "unchecked"  # the record's section for the roles that are to be copied
PHOTO_MESHES = ("Set Data", "Skirts Data")
SAME_PLACE = 0.01  # camera heights
KNOWN_FINGERPRINTS = Path(__file__).with_name("version_1.json")


def migrate(owned: Owned) -> None:
    if owned.record["format_version"] == FORMAT_VERSION:
        return
    known = json.loads(KNOWN_FINGERPRINTS.read_text(encoding="utf-8"))
    if is_baked(owned.scene):
        known["Surroundings"] = known["Baked Surroundings"]
    if "camera" in owned.record:
        viewpoint = _viewpoint(owned)
        viewpoint.store(owned)
        for role, settings in _placing(viewpoint).items():
            known[role]["settings"] |= settings
        for role in ("Grey Ball", "Chrome Ball", "Glossy Ring"):
            known[role]["settings"]["scale"] = [owned.record.get("radius", 1)] * 3
        _find_matched_camera(owned, viewpoint)
        known["World"]["content"]["Mapping 1: Rotation"] = [0, 0, -viewpoint.anchor.to_euler().z]
    if "Surroundings" not in owned.record["parts"]:  # as in release 0.1
        known |= known["Release 0.1"]
    for role, part in parts_of(owned.scene).items():
        values = known.get(re.sub(r" \d+$", "", role), {"settings": {}, "content": {}})
        if isinstance(part, bpy.types.Image):
            values = {"settings": {}, "content": {"is painted": False}}
        if isinstance(part, bpy.types.Image) or role in PHOTO_MESHES:
            owned.section(UNCHECKED)[role] = True
        owned.section("fingerprints")[role] = Fingerprint(**values).to_json()
    owned.record["format_version"] = FORMAT_VERSION


def _viewpoint(owned: Owned) -> Viewpoint:
    """Only a rig that was built round the scene's camera stands away from the origin."""
    anchor = Matrix.Rotation(owned.record.get("turn", 0), 4, "Z")
    if (surfaces := owned.get("Set")) and (_uses_scene_camera(owned) or owned.record.get("turn")):
        anchor.translation = surfaces.location
    return Viewpoint(Camera.from_json(json.loads(owned.record["camera"])), _height(owned), anchor)


def _find_matched_camera(owned: Owned, viewpoint: Viewpoint) -> None:
    """The camera that the rig took the place of, if the rig was built round it."""
    before = owned.record["borrowed"].get("camera", {}).get("value")
    if before and _uses_scene_camera(owned):
        gap = before.matrix_world.translation - viewpoint.position
        if gap.length < SAME_PLACE * viewpoint.height:
            owned.record["matched_camera"] = before


def _uses_scene_camera(owned: Owned) -> bool:
    settings = getattr(owned.scene, "pano_extrapolate", None)
    return bool(settings and settings.use_scene_camera)


def _height(owned: Owned) -> float:
    """The materials project the photo from it. The camera itself may have been moved."""
    for role in ("Upright", "Ground"):
        for node in owned.get(role).node_tree.nodes if owned.get(role) else ():
            if node.type == "VECT_MATH" and node.operation == "SUBTRACT":
                return node.inputs[1].default_value[2]
    return DEFAULT_CAMERA_HEIGHT


def _placing(viewpoint: Viewpoint) -> dict[str, dict[str, object]]:
    """The settings that follow from the viewpoint, by role."""

    def placed(matrix: Matrix) -> dict[str, object]:
        return {"location": list(matrix.translation), "rotation_euler": list(matrix.to_euler())}

    return {
        "Camera": placed(viewpoint.pose),
        "Camera Data": dict(lens_settings(viewpoint.camera)),
        "Set": placed(viewpoint.anchor),
        "Skirts": placed(viewpoint.anchor),
    }

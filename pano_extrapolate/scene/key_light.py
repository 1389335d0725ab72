"""The key light, as a sun lamp that keeps the artist's edits."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Color, Matrix, Vector

from ..core.environment.lights import Sun
from .nodes import cleared
from .owned import Owned


def _owner(lamp: bpy.types.Object, name: str) -> Any:
    return lamp if name == "rotation_euler" else lamp.data


def _estimate(key: Sun, anchor: Matrix) -> dict[str, Any]:
    x, y, z = anchor.to_3x3() @ Vector(key.direction)
    colour = np.maximum(Color(key.irradiance).from_rec709_linear_to_scene_linear(), 0)
    strongest = float(colour.max())
    return {
        "rotation_euler": (math.atan2(math.hypot(x, y), z), 0.0, math.atan2(x, -y)),
        "energy": strongest,
        "color": (colour / strongest).tolist() if strongest else (1.0, 1.0, 1.0),
        "angle": math.radians(2 * key.radius_deg),
    }


def build_key_light(
    owned: Owned, key: Sun, anchor: Matrix, surroundings: bpy.types.NodeTree, afresh: bool
) -> None:
    """A value that the artist has changed since the last estimate stays, unless `afresh`."""
    last = {} if afresh or not owned.get("Key Light") else owned.record.get("key", {})
    lamp = owned.object("Key Light", lambda name: bpy.data.lights.new(name, "SUN"))
    estimate = _estimate(key, anchor)
    for name, value in estimate.items():
        if name not in last or np.allclose(getattr(_owner(lamp, name), name), last[name], 1e-4):
            setattr(_owner(lamp, name), name, value)
    owned.record["key"] = estimate
    lamp.location, lamp.is_shadow_catcher = anchor @ (5 * Vector(key.direction)), True
    nodes = cleared(lamp.data)
    gain = nodes.add("ShaderNodeGroup", node_tree=surroundings).outputs["Key Gain"]
    nodes.add("ShaderNodeOutputLight", {0: nodes("ShaderNodeEmission", {"Strength": gain})})
    nodes.arrange()
    _let_through_set(owned, lamp)


def _let_through_set(owned: Owned, lamp: bpy.types.Object) -> None:
    """The set casts no shadow from it: real shadows are in the plate, and a wall may be wrong."""
    blockers = owned.part("Key Light Blockers", bpy.data.collections.new)
    if owned.get("Set").name not in blockers.objects:
        blockers.objects.link(owned.get("Set"))
    blockers.collection_objects[0].light_linking.link_state = "EXCLUDE"
    lamp.light_linking.blocker_collection = blockers


def reset_key_light(scene: bpy.types.Scene) -> None:
    owned = Owned(scene)
    for name, value in owned.record.get("key", {}).items():
        setattr(_owner(owned.get("Key Light"), name), name, value)

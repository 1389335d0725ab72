"""The key light: a sun lamp that keeps the artist's edits, and hands them back to the engine.

The rig's record holds the values that the lamp was last given. Whatever differs from them is an
edit. The lamp has no nodes, which EEVEE and the exporters would not follow.
"""

import json
import math
from collections.abc import Collection
from typing import Any

import bpy
import numpy as np
from mathutils import Color, Euler, Matrix, Vector

from ..core.environment.lights import KEY_LIGHT, Sun
from .owned import Owned, is_baked, part_of
from .polish import keep_off_coat

BLOCKERS = "Key Light Blockers"
LAMP_DISTANCE = 5  # metres; it only says where the lamp is drawn
TOLERANCE = 1e-4
DECIMALS = 4  # of an edit's angles and colour, so that rounding is never taken for a new edit
UP = Vector((0, 0, 1))
GAIN_NODE = "Key Gain"  # in the surroundings' node group, while a blend is baked
GAIN_IN_STOPS = "log(max(gain, 1e-9), 2)"  # simple enough to run with Python scripts switched off


def _holder(lamp: bpy.types.Object, name: str) -> Any:
    return lamp if name == "rotation_euler" else lamp.data


def towards(lamp: bpy.types.Object) -> Vector:
    """The unit vector to a sun lamp, in the world."""
    # The world matrix lags behind an edit, so it is read only where the lamp's own will not do.
    matrix = lamp.matrix_world if lamp.parent or lamp.constraints else lamp.matrix_basis
    return (matrix.to_3x3() @ UP).normalized()


def _strength(lamp: bpy.types.Object) -> float:
    light = lamp.data
    is_driven = light.animation_data and light.animation_data.drivers.find("exposure")
    return light.energy * (1 if is_driven else 2**light.exposure)


def _colour(lamp: bpy.types.Object) -> Color:
    light = lamp.data
    tint = light.temperature_color if light.use_temperature else (1, 1, 1)
    return Color(np.multiply(light.color, tint))


def _edited(owned: Owned) -> set[str]:
    """The names of the lamp's values that the artist has changed."""
    lamp = owned.get(KEY_LIGHT)
    given = owned.record.get("key")
    if not (lamp and given and lamp.data.type == "SUN"):
        return set()
    then_and_now = {
        "rotation_euler": (Euler(given["rotation_euler"]).to_matrix() @ UP, towards(lamp)),
        "energy": (given["energy"], _strength(lamp)),
        "color": (given["color"], _colour(lamp)),
        "angle": (given["angle"], lamp.data.angle),
    }
    return {
        name
        for name, (then, now) in then_and_now.items()
        if np.linalg.norm(np.subtract(now, then)) > TOLERANCE * np.linalg.norm(then)
    }


def _values(sun: Sun, anchor: Matrix, kept_colour: Color | None) -> dict[str, Any]:
    """The lamp's values that give this light, with the artist's colour if there is one."""
    x, y, z = anchor.to_3x3() @ Vector(sun.direction)
    irradiance = np.maximum(Color(sun.irradiance).from_rec709_linear_to_scene_linear(), 0)
    strongest = float(irradiance.max())
    return {
        "rotation_euler": (math.atan2(math.hypot(x, y), z), 0.0, math.atan2(x, -y)),
        "energy": strongest / (max(kept_colour or [1]) or 1),
        "color": (irradiance / strongest).tolist() if strongest else (1.0, 1.0, 1.0),
        "angle": math.radians(2 * sun.radius_deg),
    }


def _give(lamp: bpy.types.Object, name: str, value: Any) -> None:
    """Set a value, and clear the other setting that would change its effect."""
    if name == "rotation_euler":
        lamp.rotation_mode = "XYZ"
    elif name == "energy":
        lamp.data.exposure = 0
    elif name == "color":
        lamp.data.use_temperature = False
    setattr(_holder(lamp, name), name, value)


def build_sun(owned: Owned, sun: Sun, anchor: Matrix, afresh: bool) -> None:
    """A value that the artist has changed stays, unless `afresh`."""
    kept = set() if afresh else _edited(owned)
    lamp = owned.object(sun.name, lambda name: bpy.data.lights.new(name, "SUN"))
    values = _values(sun, anchor, _colour(lamp) if "color" in kept else None)
    for name in values.keys() - kept:
        _give(lamp, name, values[name])
    # The engine echoes an edit, so the record keeps the value from before it, to tell it by.
    owned.record["key"] = values | {name: _plain(owned.record["key"][name]) for name in kept}
    lamp.location = anchor @ (LAMP_DISTANCE * Vector(sun.direction))
    lamp.is_shadow_catcher = True
    if gain_nodes(owned):
        lamp.data.node_tree.nodes.clear()
        lamp.data.use_nodes = False
    follow_baked_gain(owned)
    let_through_set(owned, lamp)


def _plain(stored: Any) -> Any:
    return np.array(stored).tolist()


def gain_nodes(owned: Owned) -> list[bpy.types.Node]:
    """Rigs up to release 0.3 read the gain through the lamp's nodes, which stops a glTF export."""
    tree = owned.get(KEY_LIGHT).data.node_tree
    groups = [node for node in tree.nodes if node.type == "GROUP"] if tree else []
    return [node for node in groups if node.node_tree == owned.get("Surroundings")]


def follow_baked_gain(owned: Owned) -> None:
    """While a blend is baked it drives the lamp's exposure, which leaves Strength to the artist."""
    lamp = owned.get(KEY_LIGHT)
    if lamp is None:
        return
    animation = lamp.data.animation_data
    curve = animation.drivers.find("exposure") if animation else None
    if curve and curve.driver.expression == GAIN_IN_STOPS:
        animation.drivers.remove(curve)
        lamp.data.exposure = 0
    if is_baked(owned.scene):
        driver = lamp.data.driver_add("exposure").driver
        gain = driver.variables.new()
        gain.name = "gain"
        gain.targets[0].id_type = "NODETREE"
        gain.targets[0].id = owned.get("Surroundings")
        gain.targets[0].data_path = f'nodes["{GAIN_NODE}"].outputs[0].default_value'
        driver.expression = GAIN_IN_STOPS


def let_through_set(owned: Owned, lamp: bpy.types.Object) -> None:
    """The set casts no shadow from it: real shadows are in the plate, and a wall may be wrong.

    Shadow linking on any lamp, even a dark one, slows the render, so it is the last resort.
    """
    keep_off_coat(owned, lamp)
    if not (owned.get("Set").visible_shadow and lamp.data.energy):
        if lamp.light_linking.blocker_collection == owned.get(BLOCKERS):
            lamp.light_linking.blocker_collection = None
        return
    blockers = owned.part(BLOCKERS, bpy.data.collections.new)
    if owned.get("Set").name not in blockers.objects:
        blockers.objects.link(owned.get("Set"))
    blockers.collection_objects[0].light_linking.link_state = "EXCLUDE"
    lamp.light_linking.blocker_collection = blockers


def reset_key_light(scene: bpy.types.Scene, only: Collection[str] | None = None) -> None:
    """Take back the artist's edits: all, or those to the values that are named."""
    owned = Owned(scene)
    lamp = owned.get(KEY_LIGHT)
    for name, value in owned.record.get("key", {}).items():
        if lamp and (only is None or name in only):
            _give(lamp, name, value)


def lamp_edits(scene: bpy.types.Scene) -> dict[str, Any]:
    """What the artist has changed on the lamp, as values for the engine's `Options`."""
    lamp = part_of(scene, KEY_LIGHT)
    if lamp is None:
        return {}
    owned = Owned(scene)
    edited = _edited(owned)
    edits: dict[str, Any] = {}
    if "rotation_euler" in edited:
        x, y, z = Matrix.Rotation(-owned.record["turn"], 3, "Z") @ towards(lamp)
        edits["sun"] = _rounded(np.degrees([math.atan2(x, y), math.atan2(z, math.hypot(x, y))]))
    if "energy" in edited:
        edits["sun_strength"] = max(_strength(lamp), 0)
    if "color" in edited:
        colour = _colour(lamp).from_scene_linear_to_rec709_linear()
        edits["sun_colour"] = _rounded(np.maximum(colour, 0))
    if "angle" in edited:
        edits["sun_softness"] = round(math.degrees(lamp.data.angle), DECIMALS)
    return edits


def _rounded(values: Any) -> tuple[float, ...]:
    return tuple(round(float(value), DECIMALS) for value in values)


def note_lamp_edits(scene: bpy.types.Scene, edits: dict[str, Any]) -> None:
    """Record the `lamp_edits` that the rig has just been built for."""
    Owned(scene).record["lamp_edits"] = json.dumps(edits)


def lamp_is_ahead(scene: bpy.types.Scene) -> bool:
    """Whether the lamp has been edited since the rest of the rig was built."""
    if part_of(scene, KEY_LIGHT) is None:
        return False
    return json.dumps(lamp_edits(scene)) != Owned(scene).record.get("lamp_edits", "{}")


def lamp_was_updated(scene: bpy.types.Scene, graph: bpy.types.Depsgraph) -> bool:
    lamp = part_of(scene, KEY_LIGHT)
    return lamp is not None and any(update.id.original == lamp for update in graph.updates)

"""Copies that stand in for the lamps which an exporter would drop, or make too bright."""

import math

import bpy
from mathutils import Vector

from ..core.environment.lights import KEY_LIGHT
from ..scene.key_light import gain_nodes
from ..scene.owned import Owned
from ..scene.units import units_per_metre

# On its axis, an area lamp is this many times as intense as a spot of the same power.
AREA_OVER_SPOT = 4


def area_sides(lamp: bpy.types.Object) -> tuple[float, float]:
    """An area lamp's width and height, in the world."""
    light = lamp.data
    scale = lamp.matrix_world.to_scale()
    height = light.size_y if light.shape in ("RECTANGLE", "ELLIPSE") else light.size
    return abs(light.size * scale.x), abs(height * scale.y)


def _turn_into_spot(copy: bpy.types.Object, lamp: bpy.types.Object, subject: Vector) -> None:
    """One that is as bright at `subject`. From close by, a point outshines a panel of its power."""
    area = math.prod(area_sides(lamp))
    square_distance = (lamp.matrix_world.translation - subject).length_squared
    nearness = square_distance / (square_distance + area / math.pi)
    copy.data.type = "SPOT"
    spot = copy.data  # read again, as it is now of another class
    spot.energy *= AREA_OVER_SPOT * nearness * (1 if lamp.data.normalize else area)
    spot.normalize = True
    spot.spot_size = lamp.data.spread
    spot.spot_blend = 1


def portable_lamp(
    owned: Owned, lamp: bpy.types.Object, has_area_lamps: bool
) -> bpy.types.Object | None:
    """A new object with new data, which the caller removes. None if the lamp exports as it is."""
    has_old_nodes = lamp == owned.get(KEY_LIGHT) and gain_nodes(owned)
    becomes_spot = lamp.data.type == "AREA" and not has_area_lamps
    units = units_per_metre(owned.scene)
    is_rescaled = lamp.data.type != "SUN" and not math.isclose(units, 1)
    if not (has_old_nodes or becomes_spot or is_rescaled):
        return None
    copy = bpy.data.objects.new(lamp.name.removeprefix("Pano "), lamp.data.copy())
    copy.matrix_basis = lamp.matrix_world
    copy.data.animation_data_clear()
    if has_old_nodes:
        copy.data.node_tree.nodes.clear()
        copy.data.use_nodes = False
    if becomes_spot:
        _turn_into_spot(copy, lamp, Vector(owned.record["foot"]))
    if is_rescaled and copy.data.normalize:  # its power would stay as the scene shrinks round it
        copy.data.energy /= units**2
    return copy

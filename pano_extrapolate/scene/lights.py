"""The environment's lights as Blender's lamps: one converter for each kind."""

import math
import re
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from mathutils import Color, Matrix, Vector

from ..core.environment.description import Environment
from ..core.environment.lights import AreaLamp, Sun
from .key_light import build_sun, let_through_set
from .owned import Owned, parts_of

LAMP_ROLE = re.compile(r"(Lamp \d+)( Data)?")


def build_area_lamp(owned: Owned, light: AreaLamp, anchor: Matrix, _afresh: bool) -> None:
    lamp = owned.object(light.name, lambda name: bpy.data.lights.new(name, "AREA"))
    facing = (anchor.to_3x3() @ Vector(light.direction)).to_track_quat("Z", "Y")
    lamp.location = anchor @ Vector(light.position)
    lamp.rotation_euler = facing.to_euler()
    lamp.is_shadow_catcher = True
    radiance = np.maximum(Color(light.radiance).from_rec709_linear_to_scene_linear(), 1e-9)
    lamp.data.size = light.side * anchor.median_scale
    lamp.data.color = radiance / radiance.max()
    lamp.data.energy = math.pi * radiance.max() * lamp.data.size**2
    let_through_set(owned, lamp)


CONVERTERS: dict[str, Callable[[Owned, Any, Matrix, bool], None]] = {
    Sun.kind: build_sun,
    AreaLamp.kind: build_area_lamp,
}


def build_lights(owned: Owned, source: Environment, anchor: Matrix, afresh: bool) -> None:
    """Call it after the set is built. The artist's edits to a lamp stay, unless `afresh`."""
    wanted = {light.name for light in source.lights}
    for role in parts_of(owned.scene):
        if (match := LAMP_ROLE.fullmatch(role)) and match[1] not in wanted:
            owned.discard(role)
    for light in source.lights:
        CONVERTERS[light.kind](owned, light, anchor, afresh)

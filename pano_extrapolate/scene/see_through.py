"""Letting the lights through the set, as a guessed wall must not put them out.

Shadow linking says just that, but costs Cycles two more rays at each bounce. It is quicker for the
set to cast no shadows, and to be clear to the few rays that head for a light, such as a mirror's.
Shadow rays would then reach the world from behind a wall too, so only bounces may look for it.
"""

import math
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from ..core.environment.description import Environment
from ..core.environment.lights import AreaLamp, Light, Sun, Triple
from .nodes import Nodes, Socket

SUN_MARGIN = 1.1  # on its radius, for rounding
# Of the sky, times the number of lights. Below it, bounces bring under 2% of a light's light.
BROAD_SHARE = 0.07


def shining(source: Environment) -> list[Light]:
    """A rig always has a sun, though it may have no power."""
    return [each for each in source.lights if not isinstance(each, Sun) or any(each.irradiance)]


def samples_world(source: Environment, fast_outdoor: bool) -> bool:
    """Whether Cycles should aim rays at it. In a room they are wasted; at an even sky, needless."""
    is_room = any(isinstance(light, AreaLamp) for light in source.lights)
    is_sunny_and_even = bool(shining(source)) and source.has_even_light
    return fast_outdoor or not (is_room or is_sunny_and_even)


def casts_shadows(source: Environment, fast_outdoor: bool) -> bool:
    return samples_world(source, fast_outdoor) and not fast_outdoor


def _solid_angle(light: Light, point: Triple) -> float:
    if isinstance(light, Sun):
        return math.tau * (1 - math.cos(math.radians(light.radius_deg)))
    return (light.side / math.dist(light.position, point)) ** 2


def broad(lights: Sequence[Light], point: Triple) -> list[Light]:
    """Those that Cycles finds partly by diffuse bounces, and not just by aiming at them."""
    least = BROAD_SHARE * math.tau
    return [light for light in lights if len(lights) * _solid_angle(light, point) > least]


def way_back(nodes: Nodes) -> Socket:
    """The unit vector to where the ray came from, in the object's axes."""
    incoming = nodes.add("ShaderNodeNewGeometry").outputs["Incoming"]
    local = nodes("ShaderNodeVectorTransform", {0: incoming}, convert_to="OBJECT")
    return nodes.vector("NORMALIZE", local)


def heads_for_sun(nodes: Nodes, back: Socket, sun: Sun) -> Socket:
    cosine = nodes.vector("DOT_PRODUCT", back, np.negative(sun.direction))
    return nodes.math("GREATER_THAN", cosine, math.cos(math.radians(SUN_MARGIN * sun.radius_deg)))


def _heads_for_lamp(nodes: Nodes, back: Socket, lamp: AreaLamp) -> Socket:
    """For the circle round its square, which takes fewer nodes."""
    here = nodes.add("ShaderNodeTexCoord").outputs["Object"]
    to_centre = nodes.vector("SUBTRACT", lamp.position, here)
    miss = nodes.vector("LENGTH", nodes.vector("CROSS_PRODUCT", to_centre, back))
    is_near = nodes.math("LESS_THAN", miss, lamp.side / math.sqrt(2))
    gap = nodes.vector("DOT_PRODUCT", to_centre, lamp.direction)
    is_before = nodes.math("GREATER_THAN", gap, 0)
    is_approaching = nodes.math("LESS_THAN", nodes.vector("DOT_PRODUCT", back, lamp.direction), 0)
    return nodes.math("MULTIPLY", is_near, nodes.math("MULTIPLY", is_before, is_approaching))


def clear_towards(nodes: Nodes, lights: Sequence[Light], shader: Socket) -> Socket:
    """The shader, but for a ray that would go on to meet one of these lights."""
    if not lights:
        return shader
    back = way_back(nodes)
    tests = (
        heads_for_sun(nodes, back, light)
        if isinstance(light, Sun)
        else _heads_for_lamp(nodes, back, light)
        for light in lights
    )
    heads_for_any = reduce(partial(nodes.math, "MAXIMUM"), tests)
    clear = nodes("ShaderNodeBsdfTransparent")
    return nodes("ShaderNodeMixShader", {0: heads_for_any, 1: shader, 2: clear})

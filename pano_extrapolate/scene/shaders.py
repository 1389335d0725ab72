"""The world, and the material that projects the panorama and the plate onto the mesh."""

import math

import bpy

from ..core.environment import Environment
from .nodes import Nodes, Socket, cleared

LARGEST_ALBEDO = 2.0
WALL_ALBEDO = (0.3, 0.3, 0.3, 1)
CLIPPED = 0.98


def _look_up(nodes: Nodes, direction: Socket, panorama: bpy.types.Image, turn: float = 0) -> Socket:
    """Blender's centre column is +x, and ours is +y."""
    turned = nodes("ShaderNodeMapping", {0: direction, "Rotation": (0, 0, -math.pi / 2 - turn)})
    return nodes("ShaderNodeTexEnvironment", {0: turned}, image=panorama)


def build_world(world: bpy.types.World, ambient: bpy.types.Image, turn: float) -> None:
    nodes = cleared(world)
    radiance = _look_up(nodes, nodes("ShaderNodeTexCoord"), ambient, turn)
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: radiance})})
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 512
    nodes.arrange()


def _with_plate(
    nodes: Nodes, direction: Socket, behind: Socket, plate: bpy.types.Image, source: Environment
) -> Socket:
    """The plate at its full resolution, wherever it reaches and is not clipped."""
    camera = source.camera
    right, forward, up = (nodes.vector("DOT_PRODUCT", direction, axis) for axis in camera.axes)
    centre_x, centre_y = camera.principal_point
    u, v = (
        nodes.math(
            "MULTIPLY_ADD", nodes.math("DIVIDE", along, forward), camera.focal / side, centre / side
        )
        for along, side, centre in (
            (right, camera.width, centre_x),
            (up, camera.height, camera.height - centre_y),
        )
    )
    position = nodes("ShaderNodeCombineXYZ", {0: u, 1: v})
    colour, framed = nodes.add(
        "ShaderNodeTexImage", {0: position}, image=plate, extension="CLIP"
    ).outputs
    seen = nodes.math(
        "MULTIPLY",
        nodes.math("GREATER_THAN", framed, 0.999),
        nodes.math("GREATER_THAN", forward, 0),
    )
    return nodes.mix(
        "MIX",
        nodes.math("MULTIPLY", seen, nodes.math("LESS_THAN", colour, CLIPPED)),
        behind,
        colour,
    )


def build_surface(
    material: bpy.types.Material,
    source: Environment,
    plate: bpy.types.Image,
    ambient: bpy.types.Image,
    ground_light: bpy.types.Image | None,
) -> None:
    """The ground's material if `ground_light` is given, else that of everything upright.

    Bounced light always reads the panorama, so nothing is lit twice. The camera sees a diffuse
    surface, on which the shadow catcher measures shadows. Mirrors see the ground de-lit, so that
    an object's reflection shows its own shadow; they see walls as photographed, so that an error
    in depth never shows as shading.
    """
    nodes = cleared(material)
    local = nodes.add("ShaderNodeTexCoord").outputs["Object"]
    direction = nodes.vector("SUBTRACT", local, (0, 0, source.camera_height))
    radiance = _with_plate(nodes, direction, _look_up(nodes, direction, ambient), plate, source)
    path = nodes.add("ShaderNodeLightPath").outputs
    if ground_light:
        ratio = nodes.vector("DIVIDE", radiance, _look_up(nodes, direction, ground_light))
        albedo = nodes.vector("MINIMUM", ratio, [LARGEST_ALBEDO] * 3)
        diffuse = nodes("ShaderNodeBsdfDiffuse", {0: albedo})
        is_lit = nodes.math("LESS_THAN", path["Diffuse Depth"], 0.5)
    else:
        diffuse, is_lit = nodes("ShaderNodeBsdfDiffuse", {0: WALL_ALBEDO}), path["Is Camera Ray"]
    emission = nodes("ShaderNodeEmission", {0: radiance})
    surface = nodes("ShaderNodeMixShader", {0: is_lit, 1: emission, 2: diffuse})
    nodes.add("ShaderNodeOutputMaterial", {0: surface})
    material.cycles.emission_sampling = "NONE"
    nodes.arrange()

"""The world, and the materials that project the panorama and the plate onto the mesh."""

from dataclasses import dataclass
from typing import Any

import bpy

from ..core.environment.description import Environment
from ..core.geometry.camera import Camera
from .nodes import Nodes, Socket, cleared

LARGEST_ALBEDO = 2.0
WALL_ALBEDO = (0.3, 0.3, 0.3, 1)
CLIPPED = 0.98


def _look_up(nodes: Nodes, direction: Socket, surroundings: bpy.types.NodeTree) -> Any:
    return nodes.add("ShaderNodeGroup", {0: direction}, node_tree=surroundings).outputs


def build_world(world: bpy.types.World, surroundings: bpy.types.NodeTree, turn: float) -> None:
    nodes = cleared(world)
    direction = nodes(
        "ShaderNodeMapping", {0: nodes("ShaderNodeTexCoord"), "Rotation": (0, 0, -turn)}
    )
    radiance = _look_up(nodes, direction, surroundings)["Radiance"]
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: radiance})})
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 512
    nodes.arrange()


def _with_plate(
    nodes: Nodes, direction: Socket, behind: Socket, plate: bpy.types.Image, camera: Camera
) -> Socket:
    """The plate at its full resolution, wherever it reaches and is not clipped."""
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


def _finish(material: bpy.types.Material, nodes: Nodes, surface: Socket, sampling: str) -> None:
    nodes.add("ShaderNodeOutputMaterial", {0: surface})
    material.cycles.emission_sampling = sampling
    nodes.arrange()


def _emit_unless(nodes: Nodes, is_lit: Socket, radiance: Socket, albedo: Any) -> Socket:
    emission = nodes("ShaderNodeEmission", {0: radiance})
    diffuse = nodes("ShaderNodeBsdfDiffuse", {0: albedo})
    return nodes("ShaderNodeMixShader", {0: is_lit, 1: emission, 2: diffuse})


@dataclass(frozen=True)
class Projection:
    """Bounced light always reads the panorama, so nothing is lit twice.

    The camera sees a diffuse surface, on which the shadow catcher measures shadows.
    """

    source: Environment
    plate: bpy.types.Image
    surroundings: bpy.types.NodeTree

    def _begin(self, material: bpy.types.Material) -> tuple[Nodes, Socket, Socket]:
        """The emptied tree, the radiance of the shaded point, and the light on the ground there."""
        nodes = cleared(material)
        local = nodes.add("ShaderNodeTexCoord").outputs["Object"]
        direction = nodes.vector("SUBTRACT", local, (0, 0, self.source.camera_height))
        around = _look_up(nodes, direction, self.surroundings)
        radiance = _with_plate(nodes, direction, around["Radiance"], self.plate, self.source.camera)
        return nodes, radiance, around["Ground Light"]

    def build_upright(self, material: bpy.types.Material) -> None:
        """Mirrors see it as photographed, so that an error in depth never shows as shading."""
        nodes, radiance, _ = self._begin(material)
        is_lit = nodes.add("ShaderNodeLightPath").outputs["Is Camera Ray"]
        _finish(material, nodes, _emit_unless(nodes, is_lit, radiance, WALL_ALBEDO), "NONE")

    def build_ground(self, material: bpy.types.Material) -> None:
        """Mirrors see it de-lit, so that an object's reflection shows its own shadow."""
        nodes, radiance, light = self._begin(material)
        albedo = nodes.vector(
            "MINIMUM", nodes.vector("DIVIDE", radiance, light), [LARGEST_ALBEDO] * 3
        )
        bounces = nodes.add("ShaderNodeLightPath").outputs["Diffuse Depth"]
        is_lit = nodes.math("LESS_THAN", bounces, 0.5)
        _finish(material, nodes, _emit_unless(nodes, is_lit, radiance, albedo), "NONE")

    def build_light(self, material: bpy.types.Material, strength: float) -> None:
        """Cycles samples it by its strength socket, and takes no notice of the picture."""
        nodes, radiance, _ = self._begin(material)
        colour = nodes.vector("DIVIDE", radiance, [strength] * 3)
        emission = nodes("ShaderNodeEmission", {0: colour, 1: strength})
        _finish(material, nodes, emission, "FRONT_BACK")

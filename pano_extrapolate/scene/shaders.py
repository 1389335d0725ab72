"""The materials that project the panorama and the plate onto the set.

Each has three outputs: one for Cycles, one for EEVEE, and a plain one that exporters can read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import bpy

from ..core.environment.description import Environment
from ..core.environment.lights import Light
from ..core.geometry.camera import Camera
from .layers_file import mark_as_occluder
from .nodes import Nodes, Socket, cleared
from .projecting import frame_position
from .see_through import broad, clear_towards
from .surroundings import look_up

LARGEST_ALBEDO = 2.0
# A shadow is a ratio of two renders, so any would do. Adaptive sampling leaves a dark one sooner.
CATCHER_ALBEDO = (0.05, 0.05, 0.05, 1)
BLACK = (0, 0, 0, 1)
OFF_GROUND = 0.02  # camera heights
CLIPPED = 0.98  # a plate's pixel above this says nothing of the true brightness


def add_portable_surface(
    nodes: Nodes, picture: bpy.types.Image, extension: str = "REPEAT"
) -> bpy.types.Node:
    """An output that glows with a picture through the UV map, which USD and glTF can both say."""
    glow = nodes("ShaderNodeTexImage", image=picture, extension=extension)
    inputs: dict[str | int, Any] = {"Emission Color": glow, "Emission Strength": 1}
    # With an index of refraction of 1 it reflects nothing, in any renderer.
    inputs |= {"Base Color": BLACK, "Specular IOR Level": 0, "IOR": 1, "Roughness": 1}
    return nodes.add("ShaderNodeOutputMaterial", {0: nodes("ShaderNodeBsdfPrincipled", inputs)})


def _with_plate(
    nodes: Nodes, direction: Socket, behind: Socket, plate: bpy.types.Image, camera: Camera
) -> Socket:
    """The plate at its full resolution, wherever it reaches and is not clipped."""
    u, v, forward = frame_position(nodes, direction, camera)
    position = nodes("ShaderNodeCombineXYZ", {0: u, 1: v})
    texture = nodes.add("ShaderNodeTexImage", {0: position}, image=plate, extension="EXTEND")
    colour, alpha = texture.outputs
    conditions = (
        nodes.math("GREATER_THAN", forward, 0),
        nodes.math("COMPARE", u, 0.5, 0.5),  # within 0..1
        nodes.math("COMPARE", v, 0.5, 0.5),
        nodes.math("GREATER_THAN", alpha, 0.5),  # not on a letterbox's bars
        nodes.math("LESS_THAN", colour, CLIPPED),
    )
    is_usable = reduce(partial(nodes.math, "MULTIPLY"), conditions)
    return nodes.mix("MIX", is_usable, behind, colour)


def _finish(
    material: bpy.types.Material, nodes: Nodes, cycles: Socket, eevee: Socket, sampling: str
) -> None:
    portable = next(node for node in nodes.added if node.type == "OUTPUT_MATERIAL")
    nodes.add("ShaderNodeOutputMaterial", {0: cycles}, target="CYCLES")
    nodes.add("ShaderNodeOutputMaterial", {0: eevee}, target="EEVEE")
    portable.is_active_output = True
    material.cycles.emission_sampling = sampling
    material.use_transparent_shadow = False  # which would slow every shadow ray
    nodes.arrange()


def _either(nodes: Nodes, condition: Socket, if_true: Socket, if_false: Socket) -> Socket:
    """Cycles skips the nodes that only the unused shader needs."""
    return nodes("ShaderNodeMixShader", {0: condition, 1: if_false, 2: if_true})


def _matt(nodes: Nodes, albedo: Any) -> Socket:
    return nodes("ShaderNodeBsdfDiffuse", {0: albedo})


class _Inputs(NamedTuple):
    """What a material of the set starts from."""

    nodes: Nodes
    radiance: Socket  # from the plate where it reaches
    soft_radiance: Socket  # from the panorama alone, which is quicker to read
    ground_light: Socket

    def unless_bounced(self, shader: Socket, let_through: Sequence[Light] = ()) -> Socket:
        nodes = self.nodes
        bounces = nodes.add("ShaderNodeLightPath").outputs["Diffuse Depth"]
        glow = nodes("ShaderNodeEmission", {0: self.soft_radiance})
        bounced = clear_towards(nodes, let_through, glow)
        return _either(nodes, nodes.math("LESS_THAN", bounces, 1), shader, bounced)

    def by_ray(self, camera: Socket, indirect: Socket) -> Socket:
        is_camera = self.nodes.add("ShaderNodeLightPath").outputs["Is Camera Ray"]
        return _either(self.nodes, is_camera, camera, indirect)


@dataclass(frozen=True)
class Projection:
    """Bounced light always reads the panorama, so nothing is lit twice.

    The camera sees a diffuse surface, on which the shadow catcher measures shadows. EEVEE has no
    shadow catcher, so there the camera sees the photo, with shadows on its ground.
    """

    source: Environment
    plate: bpy.types.Image
    surroundings: bpy.types.NodeTree
    shade_maps: bpy.types.NodeTree | None

    def _in_shade(self, nodes: Nodes, light: Socket) -> Socket:
        """The light on the ground, less the sun's where the plate's own shadows lie."""
        if self.source.shade is None:
            return light
        local = nodes.add("ShaderNodeTexCoord").outputs["Object"]
        sunlit = nodes("ShaderNodeGroup", {0: local}, node_tree=self.shade_maps)
        share = nodes.mix("MIX", sunlit, (*self.source.shade.darkness, 1), (1, 1, 1, 1))
        return nodes.vector("MULTIPLY", light, share)

    def _is_off_ground(self, nodes: Nodes) -> Socket:
        along_x, along_y = self.source.slope
        local = nodes.add("ShaderNodeTexCoord").outputs["Object"]
        height = nodes.vector("DOT_PRODUCT", local, (-along_x, -along_y, 1))
        return nodes.math("GREATER_THAN", height, OFF_GROUND * self.source.camera_height)

    def _begin(self, material: bpy.types.Material, panorama: bpy.types.Image) -> _Inputs:
        """Empty the material's tree, and read the pictures at the shaded point."""
        nodes = cleared(material)
        add_portable_surface(nodes, panorama)  # first, as the USD exporter reads the first BSDF
        local = nodes.add("ShaderNodeTexCoord").outputs["Object"]
        direction = nodes.vector("SUBTRACT", local, self.source.frames[0].position)
        around = look_up(nodes, direction, self.surroundings)
        sharp = _with_plate(nodes, direction, around["Radiance"], self.plate, self.source.camera)
        return _Inputs(nodes, sharp, around["Radiance"], around["Ground Light"])

    def build_upright(
        self, material: bpy.types.Material, panorama: bpy.types.Image, let_through: Sequence[Light]
    ) -> None:
        """Mirrors see it as photographed, so that an error in depth never shows as shading."""
        inputs = self._begin(material, panorama)
        nodes = inputs.nodes
        photographed = nodes("ShaderNodeEmission", {0: inputs.radiance})
        mark_as_occluder(nodes)
        mirror = clear_towards(nodes, let_through, photographed)
        indirect = inputs.unless_bounced(mirror, broad(let_through, self.source.foot))
        surface = inputs.by_ray(camera=_matt(nodes, CATCHER_ALBEDO), indirect=indirect)
        _finish(material, nodes, surface, photographed, "NONE")

    def build_ground(
        self, material: bpy.types.Material, panorama: bpy.types.Image, let_through: Sequence[Light]
    ) -> None:
        """Mirrors see it de-lit, so that an object's reflection shows its own shadow."""
        inputs = self._begin(material, panorama)
        nodes = inputs.nodes

        def de_lit(light: Socket) -> Socket:
            albedo = nodes.vector("DIVIDE", inputs.radiance, light)
            return _matt(nodes, nodes.vector("MINIMUM", albedo, [LARGEST_ALBEDO] * 3))

        # Only Cycles casts the real shadows again, so only there are they taken out.
        true_colour = de_lit(self._in_shade(nodes, inputs.ground_light))
        # The colour cancels out of a shadow, but it sets how strongly a reflection shows.
        caught = true_colour if self.source.gloss else _matt(nodes, CATCHER_ALBEDO)
        mark_as_occluder(nodes, self._is_off_ground(nodes))
        indirect = inputs.unless_bounced(true_colour, broad(let_through, self.source.foot))
        surface = inputs.by_ray(camera=caught, indirect=indirect)
        _finish(
            material, nodes, surface, inputs.unless_bounced(de_lit(inputs.ground_light)), "NONE"
        )

    def build_light(
        self, material: bpy.types.Material, panorama: bpy.types.Image, strength: float
    ) -> None:
        """Cycles samples it by its strength socket, and takes no notice of the picture."""
        nodes, radiance, *_ = self._begin(material, panorama)
        colour = nodes.vector("DIVIDE", radiance, [strength] * 3)
        emission = nodes("ShaderNodeEmission", {0: colour, 1: strength})
        mark_as_occluder(nodes)
        _finish(material, nodes, emission, emission, "FRONT_BACK")

"""The world, which shows the panorama."""

import bpy

from ..core.environment.description import Environment
from .nodes import cleared
from .owned import PANORAMA, Owned, is_baked
from .see_through import samples_world
from .surroundings import TO_BLENDER_PANORAMA, look_up

IMPORTANCE_MAP_WIDTH = 512


def build_world(owned: Owned, source: Environment, turn: float, fast_outdoor: bool) -> None:
    """`turn` is the rig's, in radians about z. Call it after the surroundings are built."""
    before = owned.get("World")
    world = owned.part("World", bpy.data.worlds.new)
    show_panorama(world, owned, turn)
    if not samples_world(source, fast_outdoor):
        world.cycles.sampling_method = "NONE"
    if before:  # one that is held back must agree with the set too, or it would shine twice
        before.cycles.sampling_method = world.cycles.sampling_method


def show_panorama(world: bpy.types.World, owned: Owned, turn: float) -> None:
    """The picture stands outside the surroundings' group, where the USD exporter can find it."""
    nodes = cleared(world)
    direction = nodes("ShaderNodeTexCoord")
    rotation = (0, 0, TO_BLENDER_PANORAMA - turn)
    turned = nodes("ShaderNodeMapping", {0: direction, "Rotation": rotation})
    radiance = nodes("ShaderNodeTexEnvironment", {0: turned}, image=owned.get(PANORAMA))
    if is_baked(owned.scene):
        in_rig = nodes("ShaderNodeVectorRotate", {0: direction, "Angle": -turn})
        animated = look_up(nodes, in_rig, owned.get("Surroundings"))["Radiance"]
        radiance = nodes.mix("MIX", 1, radiance, animated)
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: radiance})})
    nodes.arrange()
    world.cycles.sampling_method = "MANUAL"
    world.cycles.sample_map_resolution = IMPORTANCE_MAP_WIDTH
    # EEVEE would turn a bright window into a sun of its own, which the set would then block.
    world.sun_threshold = 0

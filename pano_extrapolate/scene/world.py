"""The world, which shows the panorama."""

import bpy

from .nodes import cleared
from .owned import Owned, is_baked
from .surroundings import TO_BLENDER_PANORAMA, look_up

IMPORTANCE_MAP_WIDTH = 512


def build_world(owned: Owned, turn: float) -> bpy.types.World:
    """`turn` is the rig's, in radians about z. Call it after the surroundings are built.

    The picture stands outside the surroundings' node group, where the USD exporter can find it.
    """
    world = owned.part("World", bpy.data.worlds.new)
    nodes = cleared(world)
    direction = nodes("ShaderNodeTexCoord")
    rotation = (0, 0, TO_BLENDER_PANORAMA - turn)
    turned = nodes("ShaderNodeMapping", {0: direction, "Rotation": rotation})
    radiance = nodes("ShaderNodeTexEnvironment", {0: turned}, image=owned.get("Ambient"))
    if is_baked(owned.scene):
        in_rig = nodes("ShaderNodeVectorRotate", {0: direction, "Angle": -turn})
        animated = look_up(nodes, in_rig, owned.get("Surroundings"))["Radiance"]
        radiance = nodes.mix("MIX", 1, radiance, animated)
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: radiance})})
    nodes.arrange()
    world.cycles.sampling_method = "MANUAL"
    world.cycles.sample_map_resolution = IMPORTANCE_MAP_WIDTH
    return world

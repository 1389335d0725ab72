"""The node group that every shader reads the panorama through: still, or baked as an animation.

A baked one holds its steps in one packed picture and picks among them by keyframes, so it renders
without the add-on and without other files.
"""

import math
from pathlib import Path

import bpy
import numpy as np

from ..core.environment import description as names
from ..core.environment.description import Environment
from .nodes import Nodes, Socket
from .owned import Owned, is_baked

OUTPUTS = {"Radiance": "Color", "Ground Light": "Color", "Key Gain": "Float"}
BAKED_PARTS = ("Ambient Steps", "Ground Light Steps", "Blend")


def _emptied(owned: Owned) -> tuple[Nodes, Socket]:
    """The group's tree, and its input: a direction in the rig's own axes."""
    group = owned.part(
        "Surroundings", lambda name: bpy.data.node_groups.new(name, "ShaderNodeTree")
    )
    if not group.interface.items_tree:
        group.interface.new_socket("Direction", socket_type="NodeSocketVector")
        for name, kind in OUTPUTS.items():
            group.interface.new_socket(name, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
    group.nodes.clear()
    for role in BAKED_PARTS:
        owned.discard(role)
    nodes = Nodes(group)
    return nodes, nodes("NodeGroupInput")


def _build_still(owned: Owned) -> None:
    """Blender's centre column is +x, and ours is +y."""
    nodes, direction = _emptied(owned)
    turned = nodes("ShaderNodeMapping", {0: direction, "Rotation": (0, 0, -math.pi / 2)})
    radiance, light = (
        nodes("ShaderNodeTexEnvironment", {0: turned}, image=owned.get(role))
        for role in ("Ambient", "Ground Light")
    )
    nodes.add("NodeGroupOutput", {0: radiance, 1: light, 2: 1})
    nodes.arrange()


def _between_steps(
    nodes: Nodes, u: Socket, v: Socket, step: Socket, steps: bpy.types.Image, count: int
) -> Socket:
    half_row = 0.5 * count / steps.size[1]  # so that no step bleeds into the next
    v = nodes.math("MINIMUM", nodes.math("MAXIMUM", v, half_row), 1 - half_row)
    heights = (nodes.math("ADD", v, nodes.math(way, step)) for way in ("FLOOR", "CEIL"))
    places = (
        nodes("ShaderNodeCombineXYZ", {0: u, 1: nodes.math("DIVIDE", y, count)}) for y in heights
    )
    below, above = (nodes("ShaderNodeTexImage", {0: place}, image=steps) for place in places)
    return nodes.mix("MIX", nodes.math("FRACT", step), below, above)


def _build_baked(owned: Owned, source: Environment, frames: dict[int, float]) -> None:
    nodes, direction = _emptied(owned)
    x, y, z = nodes.add("ShaderNodeSeparateXYZ", {0: nodes.vector("NORMALIZE", direction)}).outputs
    u = nodes.math("MULTIPLY_ADD", nodes.math("ARCTAN2", x, y), 1 / math.tau, 0.5)
    v = nodes.math("MULTIPLY_ADD", nodes.math("ARCSINE", z), 1 / math.pi, 0.5)
    step, gain = nodes("ShaderNodeValue", label="Step"), nodes("ShaderNodeValue", label="Key Gain")
    count = len(source.blends)
    for socket, values in ((step, range(count)), (gain, source.key.gains)):
        for frame, blend in frames.items():
            socket.default_value = np.interp(blend, source.blends, values)
            socket.keyframe_insert("default_value", frame=frame)
    owned.part("Blend", lambda _: nodes.tree.animation_data.action)
    files = {"Ambient Steps": names.DOME_STEPS, "Ground Light Steps": names.GROUND_LIGHT_STEPS}
    radiance, light = (
        _between_steps(nodes, u, v, step, owned.image(role, source.folder / name), count)
        for role, name in files.items()
    )
    nodes.add("NodeGroupOutput", {0: radiance, 1: light, 2: gain})
    nodes.arrange()


def _load_dome(owned: Owned, folder: Path) -> None:
    """With a thumbnail of our own: Blender's are made in a thread, which an undo can crash."""
    preview = owned.image("Ambient", folder / names.DOME).preview_ensure()
    pixels = np.load(folder / names.THUMBNAIL)[::-1]
    icon = pixels[::8, ::8]
    preview.image_size, preview.icon_size = pixels.shape[::-1], icon.shape[::-1]
    preview.image_pixels.foreach_set(pixels.ravel())
    preview.icon_pixels.foreach_set(icon.ravel())


def build_surroundings(
    owned: Owned, source: Environment, frames: dict[int, float]
) -> bpy.types.NodeTree:
    """`frames` gives each frame's blend, if the source has steps."""
    _load_dome(owned, source.folder)
    owned.image("Ground Light", source.folder / names.GROUND_LIGHT)
    if source.blends:
        _build_baked(owned, source, frames)
    else:
        _build_still(owned)
    return owned.get("Surroundings")


def show_preview(owned: Owned, folder: Path) -> None:
    _load_dome(owned, folder)
    if is_baked(owned.scene):
        _build_still(owned)

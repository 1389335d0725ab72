"""The node group that the set's shaders read the panorama through: still, or baked as an animation.

A baked one holds its steps in one packed picture and picks among them by keyframes, so it renders
without the add-on and without other files.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.environment import description as names
from ..core.environment.description import Environment
from ..core.environment.lights import Sun
from .key_light import GAIN_NODE, follow_baked_gain
from .nodes import Nodes, Socket
from .owned import PANORAMA, Owned, is_baked

OUTPUTS = ("Radiance", "Ground Light")
PANORAMA_STEPS = f"{PANORAMA} Steps"
BAKED_PARTS = (PANORAMA_STEPS, "Ground Light Steps", "Blend")
TO_BLENDER_PANORAMA = -math.pi / 2  # about z: Blender's centre column is +x, and ours is +y
ICON_STRIDE = 8  # thumbnail pixels to one of the icon


def look_up(nodes: Nodes, direction: Socket, surroundings: bpy.types.NodeTree) -> Any:
    """The group's `OUTPUTS` along a direction in the rig's own axes."""
    return nodes.add("ShaderNodeGroup", {0: direction}, node_tree=surroundings).outputs


def _emptied(owned: Owned) -> tuple[Nodes, Socket]:
    """The group's tree, and its input."""
    group = owned.part(
        "Surroundings", lambda name: bpy.data.node_groups.new(name, "ShaderNodeTree")
    )
    if not group.interface.items_tree:
        group.interface.new_socket("Direction", socket_type="NodeSocketVector")
        for name in OUTPUTS:
            group.interface.new_socket(name, in_out="OUTPUT", socket_type="NodeSocketColor")
    if old_gain := group.interface.items_tree.get(GAIN_NODE):  # of a rig up to release 0.3
        group.interface.remove(old_gain)
    group.nodes.clear()
    for role in BAKED_PARTS:
        owned.discard(role)
    nodes = Nodes(group)
    return nodes, nodes("NodeGroupInput")


def _build_still(owned: Owned) -> None:
    nodes, direction = _emptied(owned)

    def read(role: str) -> Socket:
        texture = nodes.add("ShaderNodeTexEnvironment", {0: direction}, image=owned.get(role))
        # A Mapping node would work its matrix out anew for every ray.
        texture.texture_mapping.rotation.z = TO_BLENDER_PANORAMA
        return texture.outputs[0]

    nodes.add("NodeGroupOutput", {0: read(PANORAMA), 1: read("Ground Light")})
    nodes.arrange()


def _between_steps(
    nodes: Nodes, u: Socket, v: Socket, step: Socket, steps: bpy.types.Image, count: int
) -> Socket:
    half_row = 0.5 * count / steps.size[1]  # so that no step bleeds into the next
    v = nodes.math("MINIMUM", nodes.math("MAXIMUM", v, half_row), 1 - half_row)

    def read(rounding: str) -> Socket:
        height = nodes.math("ADD", v, nodes.math(rounding, step))
        place = nodes("ShaderNodeCombineXYZ", {0: u, 1: nodes.math("DIVIDE", height, count)})
        return nodes("ShaderNodeTexImage", {0: place}, image=steps)

    return nodes.mix("MIX", nodes.math("FRACT", step), read("FLOOR"), read("CEIL"))


def _animated(nodes: Nodes, name: str, by_frame: dict[int, float]) -> Socket:
    socket = nodes("ShaderNodeValue", name=name, label=name)
    for frame, value in by_frame.items():
        socket.default_value = value
        socket.keyframe_insert("default_value", frame=frame)
    return socket


def _build_baked(owned: Owned, source: Environment, frames: dict[int, float]) -> None:
    def by_frame(by_step: Sequence[float]) -> dict[int, float]:
        values = np.interp(list(frames.values()), source.blends, by_step)
        return dict(zip(frames, values.tolist(), strict=True))

    nodes, direction = _emptied(owned)
    count = len(source.blends)
    x, y, z = nodes.add("ShaderNodeSeparateXYZ", {0: nodes.vector("NORMALIZE", direction)}).outputs
    u = nodes.math("MULTIPLY_ADD", nodes.math("ARCTAN2", x, y), 1 / math.tau, 0.5)
    v = nodes.math("MULTIPLY_ADD", nodes.math("ARCSINE", z), 1 / math.pi, 0.5)
    step = _animated(nodes, "Step", by_frame(range(count)))
    sun = next(light for light in source.lights if isinstance(light, Sun))
    _animated(nodes, GAIN_NODE, by_frame(sun.gains))  # the lamp's driver reads it
    owned.part("Blend", lambda _: nodes.tree.animation_data.action)
    domes = owned.image(PANORAMA_STEPS, source.folder / names.DOME_STEPS)
    lights = owned.image("Ground Light Steps", source.folder / names.GROUND_LIGHT_STEPS)
    radiance = _between_steps(nodes, u, v, step, domes, count)
    light = _between_steps(nodes, u, v, step, lights, count)
    nodes.add("NodeGroupOutput", {0: radiance, 1: light})
    nodes.arrange()


def _load_dome(owned: Owned, folder: Path) -> None:
    """With a thumbnail of our own: Blender's are made in a thread, which an undo can crash."""
    preview = owned.image(PANORAMA, folder / names.DOME).preview_ensure()
    pixels = np.load(folder / names.THUMBNAIL)[::-1]
    icon = pixels[::ICON_STRIDE, ::ICON_STRIDE]
    preview.image_size = pixels.shape[::-1]
    preview.icon_size = icon.shape[::-1]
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
        follow_baked_gain(owned)

"""The File Output node that writes a multilayer EXR beside each render."""

import bpy

from .compositor_tree import HAS_ONE_TREE
from .nodes import Nodes, Socket
from .owned import Owned

FILE_NAME = "layers_####"
OCCLUDERS = "Pano Occluders"  # a shader AOV, which is 1 on whatever stands on the set's ground
HAS_DATA = "pano_extrapolate_data"  # on the node, once it has the data layers
PASSES = ("use_pass_z", "use_pass_cryptomatte_object", "use_pass_cryptomatte_material")


def mark_as_occluder(material: Nodes, where: Socket | float = 1.0) -> None:
    """Cycles writes a shadow catcher's AOV twice, once for each path that it splits there."""
    material.add(
        "ShaderNodeOutputAOV", {"Value": material.math("DIVIDE", where, 2)}, aov_name=OCCLUDERS
    )


def _add_layers(node: bpy.types.Node, layers: dict[str, Socket]) -> None:
    for name, socket in layers.items():
        if HAS_ONE_TREE:
            node.layer_slots.new(name)
        else:
            node.file_output_items.new("RGBA" if socket.type == "RGBA" else "FLOAT", name)
        node.id_data.links.new(socket, node.inputs[name])


def add_layers_node(nodes: Nodes, layers: dict[str, Socket]) -> bpy.types.Node:
    """Muted, until it is given a folder."""
    node = nodes.add("CompositorNodeOutputFile", mute=True)
    if HAS_ONE_TREE:
        node.format.file_format = "OPEN_EXR_MULTILAYER"
        node.layer_slots.clear()
    else:
        node.format.media_type = "MULTI_LAYER_IMAGE"
    _add_layers(node, layers)
    return node


def set_folder(node: bpy.types.Node, folder: str) -> None:
    node.mute = not folder
    if HAS_ONE_TREE:
        node.base_path = f"{folder}/{FILE_NAME}"
    else:
        node.directory = folder
        node.file_name = FILE_NAME


def add_data_layers(owned: Owned, node: bpy.types.Node, render: bpy.types.Node) -> None:
    """Depth, occluders and Cryptomatte. Their passes take memory, so they wait to be asked for."""
    if node.get(HAS_DATA):
        return
    layer = owned.scene.view_layers[render.layer]
    if OCCLUDERS not in layer.aovs:
        aov = layer.aovs.add()
        aov.name = OCCLUDERS
        aov.type = "VALUE"
    for name in PASSES:
        owned.borrow(layer.path_from_id(name), True)
    passes = {socket.name: socket for socket in render.outputs if socket.enabled}
    if OCCLUDERS in passes:  # the scene is set to Cycles
        mattes = {name: socket for name, socket in passes.items() if name.startswith("Crypto")}
        _add_layers(node, {"depth": passes["Depth"], "occluders": passes[OCCLUDERS], **mattes})
        node.format.color_depth = "32"  # Cryptomatte's IDs need every bit
        node[HAS_DATA] = True


def remove_occluders_pass(scene: bpy.types.Scene) -> None:
    for layer in scene.view_layers:
        if OCCLUDERS in layer.aovs:
            layer.aovs.remove(layer.aovs[OCCLUDERS])

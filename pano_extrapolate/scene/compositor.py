"""composite = plate x shadows x (1 - alpha) + the objects, with their highlights rolled off."""

from collections.abc import Callable
from typing import Any

import bpy

from .nodes import Nodes, Socket
from .owned import Owned

MARK = "pano_extrapolate"  # on the nodes that we added, or muted, in Blender 4's own scene tree
KNEE = 0.7
GATE = (0.01, 0.02)  # changes in the shadow pass between which it fades in
GATE_BLUR_PIXELS = 4
WHITE = (1, 1, 1, 1)
IS_LEGACY = bpy.app.version < (5, 0)
Recipe = Callable[[Nodes, Any], Socket]  # from the render layer's outputs to the result


def shadows(nodes: Nodes, layers: Any) -> Socket:
    """The shadow pass, kept at exactly 1 away from objects, where the denoiser would disturb it."""
    raw = layers.get("Noisy Shadow Catcher") or layers["Shadow Catcher"]
    blur = nodes.add("CompositorNodeBlur", {0: nodes.mix("DIFFERENCE", 1, raw, WHITE)})
    blur.inputs["Size"].default_value = (GATE_BLUR_PIXELS, GATE_BLUR_PIXELS)
    low, high = GATE
    gate = nodes.math(
        "MULTIPLY_ADD", blur.outputs[0], 1 / (high - low), low / (low - high), clamp=True
    )
    return nodes.mix("MIX", gate, WHITE, layers["Shadow Catcher"])


def objects_alone(nodes: Nodes, layers: Any) -> Socket:
    """Premultiplied RGBA, with each straight channel bent towards 1 above the knee."""
    *channels, alpha = nodes.add("CompositorNodeSeparateColor", {0: layers["Image"]}).outputs
    coverage, bent = nodes.math("MAXIMUM", alpha, 1e-4), []
    for channel in channels:
        straight = nodes.math("DIVIDE", channel, coverage)
        below = nodes.math("MINIMUM", straight, KNEE)
        above = nodes.math("DIVIDE", nodes.math("SUBTRACT", straight, below), 1 - KNEE)
        rolled = nodes.math("MULTIPLY_ADD", nodes.math("TANH", above), 1 - KNEE, below)
        bent.append(nodes.math("MULTIPLY", rolled, alpha))
    return nodes("CompositorNodeCombineColor", dict(enumerate([*bent, alpha])))


def over_plate(plate: bpy.types.Image) -> Recipe:
    def recipe(nodes: Nodes, layers: Any) -> Socket:
        scale = nodes.add("CompositorNodeScale", {0: nodes("CompositorNodeImage", image=plate)})
        if IS_LEGACY:
            scale.space = "RENDER_SIZE"
        else:
            scale.inputs["Type"].default_value = "Render Size"
        shaded = nodes.mix("MULTIPLY", 1, scale.outputs[0], shadows(nodes, layers))
        behind = nodes.mix("MIX", layers["Alpha"], shaded, (0, 0, 0, 1))
        result = nodes.mix("ADD", 1, behind, objects_alone(nodes, layers))
        return nodes.mix("ADD", 1, (0, 0, 0, 1), result)  # opaque: a mix keeps the first alpha

    return recipe


def build_compositor(owned: Owned, layer: str, recipe: Recipe) -> None:
    nodes = Nodes(_scene_tree(owned) if IS_LEGACY else _own_tree(owned))
    layers = nodes.add("CompositorNodeRLayers", scene=owned.scene, layer=layer).outputs
    output = "CompositorNodeComposite" if IS_LEGACY else "NodeGroupOutput"
    nodes.tree.nodes.active = nodes.add(output, {0: recipe(nodes, layers)})
    for node in nodes.added:
        node[MARK] = "added"
    nodes.arrange()


def _own_tree(owned: Owned) -> bpy.types.NodeTree:
    tree = owned.part(
        "Composite", lambda name: bpy.data.node_groups.new(name, "CompositorNodeTree")
    )
    tree.nodes.clear()
    if not tree.interface.items_tree:
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    owned.borrow("compositing_node_group", tree)
    return tree


def _scene_tree(owned: Owned) -> bpy.types.NodeTree:
    """Blender 4 has one tree to a scene: our nodes join the artist's, whose output is muted."""
    owned.borrow("use_nodes", True)
    remove_compositor(owned.scene)
    for node in owned.scene.node_tree.nodes:
        if node.type == "COMPOSITE" and not node.mute:
            node.mute, node[MARK] = True, "muted"
    return owned.scene.node_tree


def remove_compositor(scene: bpy.types.Scene) -> None:
    """Undo `_scene_tree`. On Blender 5 the tree is an owned part like any other."""
    if IS_LEGACY and scene.node_tree:
        for node in list(scene.node_tree.nodes):
            if node.get(MARK) == "added":
                scene.node_tree.nodes.remove(node)
            elif node.pop(MARK, None):
                node.mute, scene.node_tree.nodes.active = False, node

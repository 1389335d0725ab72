"""composite = plate x shadows x (1 - alpha) + the objects, with their highlights rolled off."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy

from .nodes import Nodes, Socket
from .owned import Owned

MARK = "pano_extrapolate"  # on the nodes that we added, and on those of the artist's that we muted
ROLE = "pano_extrapolate_role"  # on those that are set later
KNEE = 0.7
GATE = (0.01, 0.02)  # changes in the shadow pass between which it fades in
GATE_BLUR_PIXELS = 4
WHITE, BLACK = (1, 1, 1, 1), (0, 0, 0, 1)
LAYERS_NAME = "layers_####"
ROLES = {"Render", "Plate", "Object Gain", "Shadow Strength", "Layers"}
IS_LEGACY = bpy.app.version < (5, 0)
Recipe = Callable[[Nodes, Any], Socket]  # from the render layer's outputs to the result


@dataclass(frozen=True)
class Grade:
    exposure: float  # stops
    warmth: float
    tint: float
    shadow_strength: float
    layers_folder: str

    @property
    def gain(self) -> tuple[float, ...]:
        stops = self.warmth + self.tint / 2, -self.tint / 2, -self.warmth + self.tint / 2
        return *(2 ** (self.exposure + each) for each in stops), 1


def _named(role: str, socket: Socket) -> Socket:
    socket.node[ROLE] = socket.node.label = role
    return socket


def _tree(scene: bpy.types.Scene) -> bpy.types.NodeTree | None:
    return scene.node_tree if IS_LEGACY else scene.compositing_node_group


def _by_role(scene: bpy.types.Scene) -> dict[str, bpy.types.Node]:
    tree = _tree(scene)
    return {node[ROLE]: node for node in tree.nodes if ROLE in node} if tree else {}


def apply_grade(scene: bpy.types.Scene, grade: Grade) -> None:
    nodes = _by_role(scene)
    if gain := nodes.get("Object Gain"):
        gain.inputs[2].default_value = grade.gain
    if strength := nodes.get("Shadow Strength"):
        strength.inputs[1].default_value = grade.shadow_strength
    if layers := nodes.get("Layers"):
        layers.mute = not grade.layers_folder
        if IS_LEGACY:
            layers.base_path = f"{grade.layers_folder}/{LAYERS_NAME}"
        else:
            layers.directory, layers.file_name = grade.layers_folder, LAYERS_NAME


def shadows(nodes: Nodes, layers: Any) -> Socket:
    """The shadow pass, kept at exactly 1 away from objects, where the denoiser would disturb it."""
    raw = layers.get("Noisy Shadow Catcher") or layers["Shadow Catcher"]
    blur = nodes.add("CompositorNodeBlur", {0: nodes.mix("DIFFERENCE", 1, raw, WHITE)})
    blur.inputs["Size"].default_value = (GATE_BLUR_PIXELS, GATE_BLUR_PIXELS)
    low, high = GATE
    gate = nodes.math(
        "MULTIPLY_ADD", blur.outputs[0], 1 / (high - low), low / (low - high), clamp=True
    )
    gated = nodes.mix("MIX", gate, WHITE, layers["Shadow Catcher"])
    return _named("Shadow Strength", nodes("ShaderNodeGamma", {0: gated, 1: 1}))


def _rolled_off(nodes: Nodes, objects: Socket) -> Socket:
    """Premultiplied RGBA, with each straight channel bent towards 1 above the knee."""
    *channels, alpha = nodes.add("CompositorNodeSeparateColor", {0: objects}).outputs
    coverage, bent = nodes.math("MAXIMUM", alpha, 1e-4), []
    for channel in channels:
        straight = nodes.math("DIVIDE", channel, coverage)
        below = nodes.math("MINIMUM", straight, KNEE)
        above = nodes.math("DIVIDE", nodes.math("SUBTRACT", straight, below), 1 - KNEE)
        rolled = nodes.math("MULTIPLY_ADD", nodes.math("TANH", above), 1 - KNEE, below)
        bent.append(nodes.math("MULTIPLY", rolled, alpha))
    return nodes("CompositorNodeCombineColor", dict(enumerate([*bent, alpha])))


def objects_alone(nodes: Nodes, layers: Any) -> Socket:
    return _rolled_off(nodes, layers["Image"])


def _add_layers_file(nodes: Nodes, layers: dict[str, Socket]) -> None:
    node = nodes.add("CompositorNodeOutputFile", mute=True)
    node[ROLE] = "Layers"
    if IS_LEGACY:
        node.format.file_format = "OPEN_EXR_MULTILAYER"
        node.layer_slots.clear()
    else:
        node.format.media_type = "MULTI_LAYER_IMAGE"
    for name, socket in layers.items():
        node.layer_slots.new(name) if IS_LEGACY else node.file_output_items.new("RGBA", name)
        nodes.feed(node.inputs[name], socket)


def _over_plate(plate: bpy.types.Image) -> Recipe:
    def recipe(nodes: Nodes, layers: Any) -> Socket:
        picture = _named("Plate", nodes("CompositorNodeImage", image=plate))
        scale = nodes.add("CompositorNodeScale", {0: picture})
        if IS_LEGACY:
            scale.space = "RENDER_SIZE"
        else:
            scale.inputs["Type"].default_value = "Render Size"
        shade = shadows(nodes, layers)
        # A mix takes its first input's pixel grid. The scaled plate's can miss a row of the render.
        photo = nodes.mix("MIX", 1, shade, scale.outputs[0])
        objects = _named("Object Gain", nodes.mix("MULTIPLY", 1, layers["Image"], WHITE))
        _add_layers_file(nodes, {"plate": photo, "shadows": shade, "objects": objects})
        behind = nodes.mix("MIX", layers["Alpha"], nodes.mix("MULTIPLY", 1, photo, shade), BLACK)
        result = nodes.mix("ADD", 1, behind, _rolled_off(nodes, objects))
        return nodes.mix("ADD", 1, BLACK, result)  # opaque: a mix keeps the first alpha

    return recipe


def ensure_compositor(owned: Owned, layer: str, plate: bpy.types.Image) -> None:
    """Nodes that are still whole are kept, with whatever the artist has wired among them."""
    nodes = _by_role(owned.scene)
    if nodes.keys() == ROLES:
        nodes["Render"].scene = owned.scene
        nodes["Render"].layer, nodes["Plate"].image = layer, plate
    else:
        build_compositor(owned, layer, _over_plate(plate))


def build_compositor(owned: Owned, layer: str, recipe: Recipe) -> None:
    nodes = Nodes(_scene_tree(owned) if IS_LEGACY else _own_tree(owned))
    layers = nodes.add("CompositorNodeRLayers", scene=owned.scene, layer=layer).outputs
    layers[0].node[ROLE] = "Render"
    output = "CompositorNodeComposite" if IS_LEGACY else "NodeGroupOutput"
    nodes.tree.nodes.active = nodes.add(output, {0: recipe(nodes, layers)})
    for node in nodes.added:
        node[MARK] = "added"
    nodes.arrange()


def _own_tree(owned: Owned) -> bpy.types.NodeTree:
    tree = owned.part(
        "Composite", lambda name: bpy.data.node_groups.new(name, "CompositorNodeTree")
    )
    if not tree.interface.items_tree:
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    for each in filter(None, (_tree(owned.scene), tree)):  # Blender 4 put ours in the scene's
        _remove_nodes(each)
    owned.borrow("compositing_node_group", tree)
    return tree


def _scene_tree(owned: Owned) -> bpy.types.NodeTree:
    """Blender 4 has one tree to a scene: our nodes join the artist's, whose output is muted."""
    owned.borrow("use_nodes", True)
    _remove_nodes(owned.scene.node_tree)
    for node in owned.scene.node_tree.nodes:
        if node.type == "COMPOSITE" and not node.mute:
            node.mute, node[MARK] = True, "muted"
    return owned.scene.node_tree


def _remove_nodes(tree: bpy.types.NodeTree) -> None:
    for node in list(tree.nodes):
        if node.get(MARK) == "added":
            tree.nodes.remove(node)
        elif node.pop(MARK, None):
            node.mute, tree.nodes.active = False, node


def remove_compositor(owned: Owned) -> None:
    """On Blender 5 the tree is ours, and goes with the rig unless the artist has added to it."""
    if own := owned.get("Composite"):
        own.use_fake_user = any(MARK not in node for node in own.nodes)
    elif tree := _tree(owned.scene):
        _remove_nodes(tree)

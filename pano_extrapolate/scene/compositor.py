"""The rig's compositor nodes. An update adds what is missing, and never rebuilds what is there.

    Render Layers ---+
    Plate -----------+--- Formula ---+--- output
    Holdout ---------+               +--- Layers (File Output)

Release 0.3 laid an earlier formula out as loose nodes. They stay, with whatever the artist has
wired among them, and still follow the exposure, warmth, tint, shadows and layers.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np

from ..core.environment.description import Environment
from ..core.imaging.formula import Controls
from . import layers_file
from .compositor_tree import (
    HAS_ONE_TREE,
    MARK,
    PART,
    ROLE,
    attach_tree,
    detach_tree,
    find_tree,
    tree_to_change,
)
from .formula_nodes import BLACK, build_formula, input_name, socket_value
from .masks import HOLDOUT_MATTE
from .nodes import Nodes, Socket
from .owned import Owned, has_rig
from .views import PHOTO

GIVEN = "pano_extrapolate_given"  # on a node: the values that we last gave it
VIEW = "pano_extrapolate_view"  # on the formula's node
RENDER_PASSES = ("Image", "Alpha", "Shadow Catcher", "Noisy Shadow Catcher")
OUTPUT_NODE = "CompositorNodeComposite" if HAS_ONE_TREE else "NodeGroupOutput"
PLATE_PATH = "//textures/plate."  # how the path of a rig's own plate starts
# In release 0.3's nodes: the role of the node whose last input each control sets.
LOOSE_CONTROLS = {"gain": "Object Gain", "shadow_strength": "Shadow Strength"}


@dataclass(frozen=True)
class Grade:
    exposure: float = 0.0  # stops
    warmth: float = 0.0
    tint: float = 0.0
    shadow_strength: float = 1.0
    layers_folder: str = ""
    grain: float = 1.0
    softness: float = 1.0
    black_level: float = 1.0
    roll_off: float = 1.0
    view: str = PHOTO

    def controls(self) -> Controls:
        stops = self.warmth + self.tint / 2, -self.tint / 2, -self.warmth + self.tint / 2
        return Controls(
            gain=tuple(2 ** (self.exposure + each) for each in stops),
            shadow_strength=self.shadow_strength,
            grain=self.grain,
            softness=self.softness,
            black_level=self.black_level,
            roll_off=self.roll_off,
        )


def _by_role(tree: bpy.types.NodeTree | None) -> dict[str, bpy.types.Node]:
    """The first with each role: the artist's duplicate of a node carries its role too."""
    return {node[ROLE]: node for node in reversed(tree.nodes) if ROLE in node} if tree else {}


def can_finish(scene: bpy.types.Scene) -> bool:
    """Whether the grain, softness, black level and roll-off have any effect."""
    return "Formula" in _by_role(find_tree(scene))


def _is_news(node: bpy.types.Node, name: str, value: object) -> bool:
    """Note a value for a node. One that it has had already must not undo an edit made there."""
    if GIVEN not in node:
        node[GIVEN] = {}
    is_news = node[GIVEN].get(name) != repr(value)
    node[GIVEN][name] = repr(value)
    return bool(is_news)


def _in_use(sockets: Iterable[Socket]) -> list[Socket]:
    """Blender 5 turns Blender 4's Mix node into one with a set of sockets for each data type."""
    return [socket for socket in sockets if socket.enabled]


def _input_for(nodes: Mapping[str, bpy.types.Node], field: str) -> Socket | None:
    if formula := nodes.get("Formula"):
        return formula.inputs.get(input_name(field))
    loose = nodes.get(LOOSE_CONTROLS.get(field, ""))
    return _in_use(loose.inputs)[-1] if loose else None


def _give_formula(nodes: Mapping[str, bpy.types.Node], values: Mapping[str, Any]) -> None:
    for field, value in values.items():
        if (socket := _input_for(nodes, field)) and _is_news(socket.node, field, value):
            socket.default_value = socket_value(value)


def _formula_group(owned: Owned, view: str) -> bpy.types.NodeTree:
    role = "Formula" if view == PHOTO else f"Formula {view}"
    if (old := owned.get(role)) and "Holdout" not in old.interface.items_tree:
        old.use_fake_user = True  # it is an earlier release's, and the artist may have edited it
        owned.disown(role)
    return owned.part(role, partial(build_formula, view=view))


def _swap_group(node: bpy.types.Node, group: bpy.types.NodeTree) -> None:
    """Values and links stay, by their sockets' names."""
    values = {each.name: np.array(each.default_value).tolist() for each in node.inputs}
    sources = [(link.from_socket, each.name) for each in node.inputs for link in each.links]
    targets = [(each.name, link.to_socket) for each in node.outputs for link in each.links]
    node.node_tree = None
    node.node_tree = group
    for name in values.keys() & node.inputs.keys():
        node.inputs[name].default_value = values[name]
    for socket, name in sources:
        if name in node.inputs:
            node.id_data.links.new(socket, node.inputs[name])
    for name, socket in targets:
        if name in node.outputs:
            node.id_data.links.new(node.outputs[name], socket)


def _use_view(owned: Owned, formula: bpy.types.Node, view: str) -> None:
    _swap_group(formula, _formula_group(owned, view))
    formula[VIEW] = view


def apply_grade(scene: bpy.types.Scene, grade: Grade) -> None:
    if not has_rig(scene) or not (tree := tree_to_change(scene)):
        return
    nodes = _by_role(tree)
    if (formula := nodes.get("Formula")) and formula.get(VIEW, PHOTO) != grade.view:
        _use_view(Owned(scene), formula, grade.view)
    _give_formula(nodes, grade.controls()._asdict())
    if grade.layers_folder and "Layers" not in nodes and (layers := _layer_sockets(nodes)):
        builder = Nodes(tree)
        nodes["Layers"] = _with_role("Layers", layers_file.add_layers_node(builder, layers))
        _mark_added(builder)
    if node := nodes.get("Layers"):
        if _is_news(node, "folder", grade.layers_folder):
            layers_file.set_folder(node, grade.layers_folder)
        if grade.layers_folder and "Render" in nodes:
            layers_file.add_data_layers(Owned(scene), node, nodes["Render"])


def _layer_sockets(nodes: Mapping[str, bpy.types.Node]) -> dict[str, Socket]:
    if formula := nodes.get("Formula"):
        return {socket.name.lower(): socket for socket in formula.outputs[1:]}
    roles = {"plate": "Plate", "shadows": "Shadow Strength", "objects": "Object Gain"}
    return {name: _in_use(nodes[role].outputs)[0] for name, role in roles.items() if role in nodes}


def _with_role(role: str, node: bpy.types.Node) -> bpy.types.Node:
    node[ROLE] = role
    node.label = role
    return node


def _mark_added(builder: Nodes) -> None:
    for node in builder.added:
        node[MARK] = "added"
    builder.arrange()


def _outputs(tree: bpy.types.NodeTree) -> list[bpy.types.Node]:
    return [node for node in tree.nodes if node.bl_idname == OUTPUT_NODE and not node.mute]


def _loose_nodes_are_whole(tree: bpy.types.NodeTree) -> bool:
    """Whether release 0.3's nodes are there, with a render, some plate and an output."""
    scales = (node for node in tree.nodes if node.type == "SCALE" and MARK in node)
    has_plate = any(node.inputs[0].is_linked for node in scales)
    return has_plate and _by_role(tree).keys() >= {"Render", "Object Gain"} and bool(_outputs(tree))


def _add_output(builder: Nodes, result: Socket) -> None:
    """It takes over from any other, which stays in the tree unless it is an idle one of ours."""
    tree = builder.tree
    for node in _outputs(tree):
        if MARK in node and not node.inputs[0].is_linked:
            tree.nodes.remove(node)
        elif HAS_ONE_TREE:
            node.mute = True
            node[MARK] = node.get(MARK, "muted")
    tree.nodes.active = builder.add(OUTPUT_NODE, {0: result})
    if not HAS_ONE_TREE:
        tree.nodes.active.is_active_output = True


def _add_missing_nodes(
    owned: Owned, tree: bpy.types.NodeTree, layer: str, photo: bpy.types.Image
) -> None:
    """Only a new node's links are made, and only to inputs that are free."""
    builder = Nodes(tree)
    found = _by_role(tree)
    render = found.get("Render") or _with_role(
        "Render", builder.add("CompositorNodeRLayers", scene=owned.scene, layer=layer)
    )
    formula = found.get("Formula") or _with_role(
        "Formula",
        builder.add("CompositorNodeGroup", node_tree=_formula_group(owned, PHOTO)),
    )
    sources = {name: render.outputs.get(name) for name in RENDER_PASSES}
    if not formula.inputs["Plate"].is_linked:
        plate = found.get("Plate") or _with_role(
            "Plate", builder.add("CompositorNodeImage", image=photo)
        )
        sources |= {"Plate": plate.outputs["Image"], "Plate Alpha": plate.outputs["Alpha"]}
    # Without denoising there is no separate noisy pass. Its link goes dead if that is switched off.
    sources["Noisy Shadow Catcher"] = sources["Noisy Shadow Catcher"] or sources["Shadow Catcher"]
    formula.inputs["Noisy Shadow Catcher"].default_value = BLACK
    for name, socket in sources.items():
        is_new = socket and (socket.node in builder.added or formula in builder.added)
        if is_new and not formula.inputs[name].is_linked:
            tree.links.new(socket, formula.inputs[name])
    if formula in builder.added or not _outputs(tree):
        _add_output(builder, formula.outputs["Image"])
    if formula in builder.added:
        _move_layers_to(builder, formula, found.get("Layers"))
    _mark_added(builder)


def _move_layers_to(builder: Nodes, formula: bpy.types.Node, node: bpy.types.Node | None) -> None:
    layers = _layer_sockets({"Formula": formula})
    if node is None:
        _with_role("Layers", layers_file.add_layers_node(builder, layers))
        return
    for name, socket in layers.items():
        if name in node.inputs:
            builder.feed(node.inputs[name], socket)


def _show_plate(node: bpy.types.Node, plate: bpy.types.Image, is_new_photo: bool) -> None:
    """A clean plate that the artist has picked stays, for as long as the photo is the same."""
    picked = node.image
    if picked and picked != plate and not picked.filepath_raw.startswith(PLATE_PATH):
        if not is_new_photo:
            return
        picked.use_fake_user = True  # or it would be gone once the file is saved
    node.image = plate


def _show_holdout(owned: Owned, tree: bpy.types.NodeTree) -> None:
    """Its node is there only while there is a matte. Another that the artist has wired in stays."""
    nodes = _by_role(tree)
    matte = owned.get(HOLDOUT_MATTE)
    node = nodes.get("Holdout")
    if node and not (node.image or matte):
        tree.nodes.remove(node)
    elif node:
        node.image = node.image or matte
    elif matte and (formula := nodes.get("Formula")):
        if "Holdout" not in formula.inputs:
            _use_view(owned, formula, formula.get(VIEW, PHOTO))
        if not formula.inputs["Holdout"].is_linked:
            builder = Nodes(tree)
            node = _with_role("Holdout", builder.add("CompositorNodeImage", image=matte))
            builder.feed(formula.inputs["Holdout"], node.outputs["Image"])
            node[MARK] = "added"
            node.location = formula.location.x - 600, formula.location.y


def ensure_compositor(
    owned: Owned, layer: str, plate: bpy.types.Image, source: Environment
) -> None:
    """Call it before the record takes the new `plate_id`."""
    if plate.alpha_mode != "CHANNEL_PACKED":
        plate.alpha_mode = "CHANNEL_PACKED"  # alpha only marks the bars, which keep their colour
    tree = attach_tree(owned)
    needs_formula = owned.get(HOLDOUT_MATTE) or not _loose_nodes_are_whole(tree)
    if needs_formula or "Formula" in _by_role(tree):
        _add_missing_nodes(owned, tree, layer, plate)
    _show_holdout(owned, tree)
    nodes = _by_role(tree)
    nodes["Render"].scene = owned.scene
    nodes["Render"].layer = layer
    if "Plate" in nodes:
        is_new_photo = source.plate_id != owned.record.get("plate_id")
        _show_plate(nodes["Plate"], plate, is_new_photo)
    _give_formula(nodes, source.finish._asdict())


def remove_compositor(owned: Owned) -> None:
    """A tree of the rig's own goes with the rig, unless the artist has added to it."""
    layers_file.remove_occluders_pass(owned.scene)
    if not (tree := tree_to_change(owned.scene)):
        return
    if tree == owned.get(PART):
        tree.use_fake_user = any(MARK not in node for node in tree.nodes)
        detach_tree(owned, tree)
        return
    for node in list(tree.nodes):
        if node.get(MARK) == "added":
            tree.nodes.remove(node)
        elif node.pop(MARK, None):
            node.mute = False
            tree.nodes.active = node

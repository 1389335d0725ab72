"""What a clip needs in the compositor that a still does not.

A still is packed as linear light, with its bars in its alpha. A clip is linked as it was shot.
"""

from collections.abc import Mapping
from functools import partial

import bpy
import numpy as np

from ..core.environment.footage import ClipLink, Decoding
from .compositor_tree import MARK, ROLE
from .formula_nodes import COLOUR
from .nodes import Nodes
from .owned import Owned

BARS = "Bars"
DECODING = "Clip Decoding"  # the role of a node, and of its group
DECODES = "pano_extrapolate_decodes"  # on that node
BESIDE_PLATE = (200, -300)


def _with_role(tree: bpy.types.NodeTree, role: str) -> bpy.types.Node | None:
    return next((node for node in tree.nodes if node.get(ROLE) == role), None)


def _add_beside(plate: bpy.types.Node, kind: str, role: str, row: int) -> bpy.types.Node:
    node = Nodes(plate.id_data).add(kind, label=role)
    node[ROLE] = role
    node[MARK] = "added"
    node.location = np.add(plate.location, np.multiply(BESIDE_PLATE, (1, row)))
    return node


def _hand_over(old: bpy.types.NodeSocket, new: bpy.types.NodeSocket) -> None:
    """Whatever reads one output reads the other."""
    for reader in [link.to_socket for link in old.links]:
        old.id_data.links.new(new, reader)


def _show_bars(owned: Owned, plate: bpy.types.Node, has_bars: bool) -> None:
    """The first frame's alpha marks them."""
    node = _with_role(plate.id_data, BARS)
    if has_bars:
        node = node or _add_beside(plate, "CompositorNodeImage", BARS, row=1)
        node.image = owned.get("Plate")
        _hand_over(plate.outputs["Alpha"], node.outputs["Alpha"])
    elif node:
        _hand_over(node.outputs["Alpha"], plate.outputs["Alpha"])
        plate.id_data.nodes.remove(node)


def _shape(mapping: bpy.types.CurveMapping, light: list[float]) -> None:
    """The curve that acts on all three channels."""
    mapping.use_clip = False
    points = mapping.curves[3].points
    points[0].location = 0, light[0]
    points[1].location = 1, light[-1]
    for signal, value in zip(np.linspace(0, 1, len(light))[1:-1], light[1:-1], strict=True):
        points.new(signal, value)
    mapping.update()


def _build_decoding(name: str, decoding: Decoding) -> bpy.types.NodeTree:
    nodes = Nodes(bpy.data.node_groups.new(name, "CompositorNodeTree"))
    for side in ("INPUT", "OUTPUT"):
        nodes.tree.interface.new_socket("Image", in_out=side, socket_type=COLOUR)
    curve = nodes.add("CompositorNodeCurveRGB", {"Image": nodes("NodeGroupInput")})
    _shape(curve.mapping, decoding["curve"])
    channels = [nodes.vector("DOT_PRODUCT", curve.outputs[0], row) for row in decoding["matrix"]]
    light = nodes("CompositorNodeCombineColor", dict(enumerate(channels)))
    nodes.add("NodeGroupOutput", {0: light})
    nodes.arrange()
    return nodes.tree


def _decode(owned: Owned, plate: bpy.types.Node, decoding: Decoding | None) -> None:
    """Blender 4 has no HLG or PQ, and Blender 5's put white elsewhere than the engine does."""
    tree = plate.id_data
    if node := _with_role(tree, DECODING):
        if node.get(DECODES) == repr(decoding):
            return
        _hand_over(node.outputs[0], plate.outputs["Image"])
        tree.nodes.remove(node)
    owned.discard(DECODING)
    if decoding:
        node = _add_beside(plate, "CompositorNodeGroup", DECODING, row=0)
        node.node_tree = owned.part(DECODING, partial(_build_decoding, decoding=decoding))
        node[DECODES] = repr(decoding)
        _hand_over(plate.outputs["Image"], node.outputs[0])
        tree.links.new(plate.outputs["Image"], node.inputs[0])


def adapt_plate_node(
    owned: Owned, tree: bpy.types.NodeTree, links: Mapping[bpy.types.Image, ClipLink | None]
) -> None:
    """To the image that it shows. For one with no link, it takes away what a clip has left."""
    if plate := _with_role(tree, "Plate"):
        link = links.get(plate.image)
        _show_bars(owned, plate, bool(link and link.has_bars))
        _decode(owned, plate, link.decoding if link else None)

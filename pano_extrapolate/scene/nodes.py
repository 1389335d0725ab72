"""Node trees written as expressions."""

from collections import defaultdict
from typing import Any, TypeAlias

import bpy

Socket: TypeAlias = bpy.types.NodeSocket

BLENDER_4_COMPOSITOR_NODES = {
    "ShaderNodeGamma": "CompositorNodeGamma",
    "ShaderNodeMixRGB": "CompositorNodeMixRGB",
}


class Nodes:
    """Adds nodes to a tree. An input is a socket to link, or a value to set."""

    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree
        self.added: list[bpy.types.Node] = []

    def add(
        self, kind: str, inputs: dict[str | int, Any] | None = None, **settings: Any
    ) -> bpy.types.Node:
        if self.tree.type == "COMPOSITING" and bpy.app.version < (5, 0):
            kind = BLENDER_4_COMPOSITOR_NODES.get(kind, kind)
        node = self.tree.nodes.new(kind)
        self.added.append(node)
        for name, value in settings.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            self.feed(node.inputs[key], value)
        return node

    def __call__(
        self, kind: str, inputs: dict[str | int, Any] | None = None, **settings: Any
    ) -> Socket:
        """Add a node and return its first output."""
        return next(out for out in self.add(kind, inputs, **settings).outputs if out.enabled)

    def feed(self, socket: Socket, value: Any) -> None:
        if isinstance(value, bpy.types.NodeSocket):
            self.tree.links.new(value, socket)
        else:
            socket.default_value = value

    def math(self, operation: str, *operands: Any, clamp: bool = False) -> Socket:
        inputs: dict[str | int, Any] = dict(enumerate(operands))
        return self("ShaderNodeMath", inputs, operation=operation, use_clamp=clamp)

    def vector(self, operation: str, *operands: Any) -> Socket:
        return self("ShaderNodeVectorMath", dict(enumerate(operands)), operation=operation)

    def mix(self, blend: str, factor: Any, first: Any, second: Any) -> Socket:
        return self("ShaderNodeMixRGB", {0: factor, 1: first, 2: second}, blend_type=blend)

    def arrange(self) -> None:
        """Lay the added nodes out in columns, left to right, so that an artist can read them."""
        column = dict.fromkeys(self.added, 0)
        readers = defaultdict(list)
        for link in self.tree.links:
            readers[link.from_node].append(link.to_node)
        for node in reversed(self.added):
            column[node] = max((column.get(reader, -1) + 1 for reader in readers[node]), default=0)
        filled = dict.fromkeys(column.values(), 0)
        for node, index in column.items():
            node.location = -300 * index, -600 - 260 * filled[index]
            filled[index] += 1


def cleared(owner: bpy.types.ID) -> Nodes:
    """The emptied shader tree of a material, a world or a lamp."""
    if owner.node_tree is None:
        owner.use_nodes = True
    owner.node_tree.nodes.clear()
    return Nodes(owner.node_tree)

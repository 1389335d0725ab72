"""The composite's formula as a node group, built by running it on sockets in place of arrays."""

from dataclasses import dataclass
from typing import Any

import bpy

from ..core.imaging.finish import Finish
from ..core.imaging.formula import Controls, Formula, Objects, Value
from .nodes import Nodes, Socket
from .views import PHOTO, view_nodes

BLUR_SIZE_IN_SIGMAS = 3  # Blender's Gaussian reaches this far
NOISE_SEEDS_PER_FRAME = 8
BLACK = (0, 0, 0, 1)
WHITE = (1, 1, 1, 1)
COLOUR = "NodeSocketColor"
NUMBER = "NodeSocketFloat"
# The group's pictures, and what each is when nothing is linked to it.
PICTURE_INPUTS = {
    "Plate": BLACK,
    "Plate Alpha": 1.0,
    "Image": (0, 0, 0, 0),
    "Alpha": 0.0,
    "Shadow Catcher": WHITE,
    "Noisy Shadow Catcher": BLACK,  # as when denoising is off: it lets every shadow through
    "Holdout": 0.0,
}
OUTPUTS = ("Image", "Plate", "Shadows", "Objects")
# A Math node's operation, and the Mix node's that does the same to colours.
BLEND_TYPES = {"MINIMUM": "DARKEN", "MAXIMUM": "LIGHTEN"}


def input_name(field: str) -> str:
    """Of the group's input for a field of `Controls` or `Finish`."""
    return field.replace("_", " ").title() if field in Controls._fields else f"Measured {field}"


def socket_value(value: Any) -> Any:
    """A colour socket takes an alpha too."""
    return (*value, 1)[:4] if isinstance(value, tuple) else value


@dataclass(frozen=True)
class Wire:
    """A node's output. Arithmetic on it adds nodes."""

    nodes: Nodes
    socket: Socket

    @property
    def is_colour(self) -> bool:
        return bool(self.socket.type == "RGBA")

    def grey(self) -> "Wire":
        """A grey picture that a node has made a colour, as a number again."""
        return Wire(self.nodes, self.nodes("CompositorNodeSeparateColor", {0: self.socket}))

    def __add__(self, other: Value) -> "Wire":
        return _combine(self.nodes, "ADD", self, other)

    def __sub__(self, other: Value) -> "Wire":
        return _combine(self.nodes, "SUBTRACT", self, other)

    def __rsub__(self, other: Value) -> "Wire":
        return _combine(self.nodes, "SUBTRACT", other, self)

    def __mul__(self, other: Value) -> "Wire":
        return _combine(self.nodes, "MULTIPLY", self, other)

    def __truediv__(self, other: Value) -> "Wire":
        return _combine(self.nodes, "DIVIDE", self, other)

    __radd__ = __add__
    __rmul__ = __mul__


def _plain(value: Value) -> Any:
    return value.socket if isinstance(value, Wire) else value


def _combine(nodes: Nodes, operation: str, *operands: Value) -> Wire:
    if not any(isinstance(each, Wire) and each.is_colour for each in operands):
        return Wire(nodes, nodes.math(operation, *map(_plain, operands)))
    first, second = (each.socket if isinstance(each, Wire) else (each,) * 4 for each in operands)
    return Wire(nodes, nodes.mix(BLEND_TYPES.get(operation, operation), 1, first, second))


@dataclass(frozen=True)
class NodeOperations:
    nodes: Nodes

    def minimum(self, first: Value, second: Value) -> Wire:
        return _combine(self.nodes, "MINIMUM", first, second)

    def maximum(self, first: Value, second: Value) -> Wire:
        return _combine(self.nodes, "MAXIMUM", first, second)

    def power(self, base: Wire, exponent: Value) -> Wire:
        if base.is_colour:
            return self._add("ShaderNodeGamma", base, exponent)
        return _combine(self.nodes, "POWER", base, exponent)

    def tanh(self, value: Wire) -> Wire:
        *channels, _ = self.nodes.add("CompositorNodeSeparateColor", {0: value.socket}).outputs
        bent = (self.nodes.math("TANH", channel) for channel in channels)
        return self._add("CompositorNodeCombineColor", *bent)

    def blur(self, picture: Wire, sigma: Value) -> Wire:
        size = _plain(sigma * BLUR_SIZE_IN_SIGMAS)
        sides = size if isinstance(sigma, Wire) else (size, size)
        blurred = Wire(
            self.nodes, self.nodes("CompositorNodeBlur", {0: picture.socket, "Size": sides})
        )
        return blurred if picture.is_colour else blurred.grey()

    def noise(self, like: Wire, seed: int) -> Wire:
        """It is new in each frame."""
        pixel = self._add("CompositorNodeImageCoordinates", like).socket.node.outputs["Pixel"]
        frame = Wire(self.nodes, self.nodes.add("CompositorNodeSceneTime").outputs["Frame"])
        node = self.nodes.add("ShaderNodeTexWhiteNoise", noise_dimensions="4D")
        self.nodes.feed(node.inputs["Vector"], pixel)
        self.nodes.feed(node.inputs["W"], (frame * NOISE_SEEDS_PER_FRAME + seed).socket)
        return Wire(self.nodes, node.outputs["Value"])

    def _add(self, kind: str, *inputs: Value) -> Wire:
        return Wire(self.nodes, self.nodes(kind, dict(enumerate(map(_plain, inputs)))))


def _declare_sockets(tree: bpy.types.NodeTree) -> None:
    numbers = Controls()._asdict() | Finish()._asdict()
    inputs = PICTURE_INPUTS | {input_name(field): value for field, value in numbers.items()}
    for name, value in inputs.items():
        kind = COLOUR if isinstance(value, tuple) else NUMBER
        socket = tree.interface.new_socket(name, in_out="INPUT", socket_type=kind)
        socket.default_value = socket_value(value)
    for name in OUTPUTS:
        tree.interface.new_socket(name, in_out="OUTPUT", socket_type=COLOUR)


def _at_render_size(picture: Wire, render: Wire) -> Wire:
    nodes = picture.nodes
    scale = nodes.add("CompositorNodeScale", {0: picture.socket})
    if bpy.app.version < (5, 0):
        scale.space = "RENDER_SIZE"
    else:
        scale.inputs["Type"].default_value = "Render Size"
    # A mix takes its first input's pixel grid. The scaled picture's can miss a row of the render.
    return Wire(nodes, nodes.mix("MIX", 1, render.socket, scale.outputs[0]))


def _width(picture: Wire) -> Wire:
    nodes = picture.nodes
    size = nodes.add("CompositorNodeImageInfo", {0: picture.socket}).outputs["Resolution"]
    return Wire(nodes, nodes("ShaderNodeSeparateXYZ", {0: size}))


def _with_alpha(colour: Wire, alpha: Value) -> Socket:
    *channels, _ = colour.nodes.add("CompositorNodeSeparateColor", {0: colour.socket}).outputs
    return colour.nodes("CompositorNodeCombineColor", dict(enumerate([*channels, _plain(alpha)])))


def build_formula(name: str, view: str = PHOTO) -> bpy.types.NodeTree:
    """It holds no setting but the view: the rest comes in through its inputs."""
    nodes = Nodes(bpy.data.node_groups.new(name, "CompositorNodeTree"))
    _declare_sockets(nodes.tree)
    given = {each.name: Wire(nodes, each) for each in nodes.add("NodeGroupInput").outputs}
    render = given["Image"]
    operations = NodeOperations(nodes)
    measured: dict[str, Value] = {field: given[input_name(field)] for field in Finish._fields}
    measured["blur"] *= operations.minimum(_width(render) / _width(given["Plate"]), 1)  # a preview
    controls = Controls(*(given[input_name(field)] for field in Controls._fields))

    def transform(colour: Wire) -> Wire:
        return Wire(nodes, view_nodes(nodes, view, colour.socket))

    formula = Formula(
        operations, Finish(**measured), controls, None if view == PHOTO else transform
    )

    plate = _at_render_size(given["Plate"], render)
    inside_bars = _at_render_size(given["Plate Alpha"], render).grey()
    shown = inside_bars * (1 - _at_render_size(given["Holdout"], render).grey())
    shadows = formula.shadows(given["Shadow Catcher"], given["Noisy Shadow Catcher"])
    objects = formula.graded(Objects(render, given["Alpha"]))
    outputs: dict[str | int, Socket] = {
        "Image": _with_alpha(formula.over(plate, shadows, formula.finished(objects), 1 - shown), 1),
        "Plate": _with_alpha(plate, 1),
        "Shadows": _with_alpha(1 + (shadows - 1) * shown, 1),
        "Objects": _with_alpha(objects.colour * shown, objects.alpha * shown),
    }
    nodes.add("NodeGroupOutput", outputs)
    nodes.arrange()
    return nodes.tree

"""`core.geometry.lens`, as shader nodes."""

from ..core.geometry import lens
from .nodes import Nodes, Socket


def distorted_depth(nodes: Nodes, right: Socket, forward: Socket, up: Socket, k1: float) -> Socket:
    """The depth that a ray must be given, for a pinhole to put it where this lens does.

    It is 0 outside the lens's image circle.
    """
    factor, is_tangent = lens.factor_of(k1)
    aside = nodes.math(
        "SQRT", nodes.math("MULTIPLY_ADD", right, right, nodes.math("MULTIPLY", up, up))
    )
    angle = nodes.math("ARCTAN2", aside, forward)
    scaled = nodes.math("MINIMUM", nodes.math("MULTIPLY", angle, float(factor)), lens.RIGHT_ANGLE)
    bent = nodes.math("TANGENT" if is_tangent else "SINE", scaled)
    depth = nodes.math("DIVIDE", aside, nodes.math("DIVIDE", bent, float(factor)))
    return nodes.math("MULTIPLY", depth, nodes.math("LESS_THAN", angle, lens.IMAGE_CIRCLE))

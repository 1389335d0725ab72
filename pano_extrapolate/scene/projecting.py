"""A camera's projection, as shader nodes."""

from ..core.geometry.camera import Camera
from .lens_nodes import distorted_depth
from .nodes import Nodes, Socket

FARTHEST = 100  # in frames. Far past it, Cycles' texture lookup overflows and gives garbage


def frame_position(
    nodes: Nodes, ray: Socket, camera: Camera, nearest: float = 1e-6
) -> tuple[Socket, Socket, Socket]:
    """The texture coordinates u and v that a ray from the camera has in its picture, and its depth.

    A ray with less depth than `nearest` is projected as if it had that much.
    """
    right, depth, up = (nodes.vector("DOT_PRODUCT", ray, axis) for axis in camera.axes)
    if camera.distortion:
        depth = distorted_depth(nodes, right, depth, up, camera.distortion)
    ahead = nodes.math("MAXIMUM", depth, nearest)

    def to_frame(along: Socket, side: float, centre: float) -> Socket:
        slope = nodes.math("DIVIDE", along, ahead)
        place = nodes.math("MULTIPLY_ADD", slope, camera.focal / side, centre / side)
        return nodes("ShaderNodeClamp", {0: place, 1: -FARTHEST, 2: FARTHEST})

    centre_x, centre_y = camera.principal_point
    u = to_frame(right, camera.width, centre_x)
    v = to_frame(up, camera.height, camera.height - centre_y)
    return u, v, depth

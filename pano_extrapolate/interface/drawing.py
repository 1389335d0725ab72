"""Lines and pictures over the 3D Viewport."""

from collections.abc import Sequence

import bpy
from mathutils import Vector

Colour = tuple[float, float, float, float]


def draw_lines(
    ends: Sequence[Vector], colour: Colour, width: float, behind_objects: bool = False
) -> None:
    """`ends` come in pairs. Call it from a draw handler: only there is a GPU at hand."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width)
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("LESS_EQUAL" if behind_objects else "NONE")
    batch_for_shader(shader, "LINES", {"pos": [end.to_3d() for end in ends]}).draw(shader)
    gpu.state.blend_set("NONE")
    gpu.state.depth_test_set("NONE")


def draw_image(
    image: bpy.types.Image, top_left: Vector, bottom_right: Vector, tint: Colour | None = None
) -> None:
    """In the viewport's pixels. With a `tint`, it is added to what is there in that colour."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    (left, top), (right, bottom) = top_left, bottom_right
    corners = {
        "pos": ((left, bottom), (right, bottom), (left, top), (right, top)),
        "texCoord": ((0, 0), (1, 0), (0, 1), (1, 1)),
    }
    shader = gpu.shader.from_builtin("IMAGE_COLOR")
    shader.uniform_sampler("image", gpu.texture.from_image(image))
    shader.uniform_float("color", tint or (1, 1, 1, 1))
    gpu.state.blend_set("ADDITIVE_PREMULT" if tint else "NONE")
    batch_for_shader(shader, "TRI_STRIP", corners).draw(shader)
    gpu.state.blend_set("NONE")

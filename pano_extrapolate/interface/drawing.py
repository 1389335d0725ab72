"""Lines over the 3D Viewport."""

from collections.abc import Sequence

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

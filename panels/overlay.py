"""The horizon and a ground grid, drawn over the photo in the camera's view."""

import math
from typing import Any

import bpy
from mathutils import Vector

from ..interface.drawing import draw_lines
from ..scene.owned import part_of
from ..scene.viewpoint import wall_turn

CELLS = 16  # on each side of the camera
HORIZON_METRES = 5000
LINE_PIXELS = 1.2
COLOURS = {"grid": (0.3, 0.8, 1.0, 0.45), "horizon": (1.0, 0.75, 0.1, 0.9)}
_handlers: list[Any] = []


def guide_lines(scene: bpy.types.Scene) -> dict[str, list[Vector]]:
    """The ends of each line. A cell is 1, 2 or 5 times a power of ten, in metres."""
    anchor = part_of(scene, "Set").matrix_basis @ wall_turn(scene)
    height = part_of(scene, "Camera").location.z / (anchor.median_scale or 1)
    decade = 10 ** math.floor(math.log10(max(height, 0.01)))
    cell = max((n * decade for n in (1, 2, 5) if n * decade <= height), default=decade)
    offsets = [cell * n for n in range(-CELLS, CELLS + 1)]
    ends = offsets[0], offsets[-1]
    grid = [(offset, end, 0.0) for offset in offsets for end in ends]
    turns = [math.tau * (n + step) / 16 for n in range(16) for step in (0, 1)]
    horizon = [(HORIZON_METRES * math.cos(t), HORIZON_METRES * math.sin(t), height) for t in turns]
    lines = {"grid": grid + [(y, x, z) for x, y, z in grid], "horizon": horizon}
    return {name: [anchor @ Vector(end) for end in points] for name, points in lines.items()}


def _draw() -> None:
    context = bpy.context
    scene = context.scene
    is_wanted = scene.pano_extrapolate.show_grid and context.space_data.overlay.show_overlays
    is_rigged = part_of(scene, "Set") and scene.camera and scene.camera == part_of(scene, "Camera")
    if is_wanted and is_rigged and context.region_data.view_perspective == "CAMERA":
        for name, ends in guide_lines(scene).items():
            draw_lines(ends, COLOURS[name], LINE_PIXELS, behind_objects=True)


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")

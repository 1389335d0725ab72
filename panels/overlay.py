"""The horizon and a ground grid, drawn over the photo in the camera's view."""

from typing import Any

import bpy
from mathutils import Vector

from ..core.geometry.camera import Camera
from ..core.geometry.guides import COLOURS, among_walls, guides, seen_guides
from ..interface.drawing import draw_lines
from ..scene.owned import calibration_of, part_of
from ..scene.viewpoint import Viewpoint, wall_turn

LINE_PIXELS = 1.2
TOOLS_WITH_A_GRID = ("drag_horizon", "draw_lines")  # they draw that of the camera to come
_handlers: list[Any] = []


def guide_lines(scene: bpy.types.Scene) -> dict[str, list[Vector]]:
    """The ends of each line, in the scene."""
    anchor = part_of(scene, "Set").matrix_basis @ wall_turn(scene)
    height = part_of(scene, "Camera").location.z / (anchor.median_scale or 1)
    calibration = calibration_of(scene)
    camera = among_walls(Camera.from_json(calibration), calibration.get("wall_azimuth_deg"))
    return {
        name: [anchor @ Vector(end) for end in lines.reshape(-1, 3).tolist()]
        for name, lines in guides(camera, height).items()
    }


def bent_lines(scene: bpy.types.Scene, viewpoint: Viewpoint) -> dict[str, list[Vector]]:
    """The viewport draws every camera as a pinhole, so these lie on the camera's frame, bent."""
    camera = viewpoint.camera
    lens = part_of(scene, "Camera")
    top_right, _, bottom_left, top_left = (
        lens.matrix_world @ (corner * viewpoint.anchor.median_scale)
        for corner in lens.data.view_frame(scene=scene)
    )
    right = (top_right - top_left) / camera.width
    down = (bottom_left - top_left) / camera.height
    azimuth = calibration_of(scene).get("wall_azimuth_deg")
    return {
        name: [top_left + x * right + y * down for x, y in pieces.reshape(-1, 2).tolist()]
        for name, pieces in seen_guides(camera, viewpoint.height, azimuth).items()
    }


def _draw() -> None:
    context = bpy.context
    scene = context.scene
    is_wanted = scene.pano_extrapolate.show_grid and context.space_data.overlay.show_overlays
    is_rigged = part_of(scene, "Set") and scene.camera and scene.camera == part_of(scene, "Camera")
    if not (is_wanted and is_rigged and context.region_data.view_perspective == "CAMERA"):
        return
    if any(tool.bl_idname.endswith(TOOLS_WITH_A_GRID) for tool in context.window.modal_operators):
        return
    viewpoint = Viewpoint.of(scene)
    if viewpoint and viewpoint.camera.distortion:
        for name, ends in bent_lines(scene, viewpoint).items():
            draw_lines(ends, COLOURS[name], LINE_PIXELS)
    else:
        for name, ends in guide_lines(scene).items():  # the set would hide the distant horizon
            draw_lines(ends, COLOURS[name], LINE_PIXELS, behind_objects=name == "grid")


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")

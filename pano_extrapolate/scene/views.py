"""Blender's view transforms, for the objects alone: on arrays, and as compositor nodes.

Each leads from the scene's light to the light that a display would give off. The render's own view
stays plain, so the plate comes through as it was.
"""

from functools import cache, partial
from pathlib import Path

import bpy
import numpy as np

from ..core.arrays import Array
from .colour_spaces import LINEAR, SRGB, choose
from .nodes import Nodes, Socket

PHOTO = "photo"  # no transform: highlights roll off as the plate's do
DISPLAY_SPACES = {
    "agx": "AgX Base sRGB",
    "filmic": "Filmic sRGB",
    "neutral": "Khronos PBR Neutral sRGB",
}
WORKING_SPACES = ("scene_linear", *LINEAR)


def view_nodes(nodes: Nodes, view: str, colour: Socket) -> Socket:
    for source, target in ((WORKING_SPACES, (DISPLAY_SPACES[view],)), (SRGB, WORKING_SPACES)):
        node = nodes.add("CompositorNodeConvertColorSpace", {0: colour})
        choose(partial(setattr, node, "from_color_space"), source)
        choose(partial(setattr, node, "to_color_space"), target)
        colour = node.outputs[0]
    return colour


@cache
def _processors(view: str) -> list:
    bpy.utils.expose_bundled_modules()
    import PyOpenColorIO

    folder = bpy.utils.system_resource("DATAFILES", path="colormanagement")
    config = PyOpenColorIO.Config.CreateFromFile(str(Path(folder, "config.ocio")))
    steps = ((LINEAR[0], DISPLAY_SPACES[view]), (SRGB[0], LINEAR[0]))
    return [config.getProcessor(*step).getDefaultCPUProcessor() for step in steps]


def view_array(view: str, colour: Array) -> Array:
    shown = np.array(colour, np.float32, order="C")
    for processor in _processors(view):
        processor.applyRGB(shown)
    return shown

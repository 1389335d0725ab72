"""Time renders against a scene built by hand: bench_render.py [MEGAPIXELS ...].

That baseline has the same objects, samples and denoiser, the panorama as its world, and one shadow
catcher plane. F12 on the rig is timed at the first size, and the whole command at each.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import bpy
import cv2
import numpy as np
from bench_tools import seconds
from demo_plate import DEMO_CAMERA, bundled_view
from pano_extrapolate.core.io.files import write_picture

from pano_extrapolate.blender import quiet
from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.surroundings import TO_BLENDER_PANORAMA

PLACES = {"indoors": "interior", "outdoors": "sunset"}
MEGAPIXELS = (0.7, 8)
CHECK_SIDE = 12  # pixels


def make_plate(path: Path, place: str, megapixels: float) -> None:
    """With crisp checks along its top, as the command renders less for a soft plate."""
    camera = DEMO_CAMERA.resized(round((megapixels * 1.5e6) ** 0.5))
    light = cv2.resize(bundled_view(place), (camera.width, camera.height))
    squares = np.indices((3 * CHECK_SIDE, camera.width)) // CHECK_SIDE
    light[: 3 * CHECK_SIDE] = squares.sum(0)[..., None] % 2
    write_picture(path, light)


def rebuild_by_hand(scene: bpy.types.Scene, panorama: Path) -> None:
    bpy.data.batch_remove([obj for obj in scene.objects if obj.is_shadow_catcher])
    bpy.ops.mesh.primitive_plane_add(size=100)
    bpy.context.object.is_shadow_catcher = True
    scene.world = bpy.data.worlds.new("HDRI")
    nodes = cleared(scene.world)
    rotation = (0, 0, TO_BLENDER_PANORAMA)
    turned = nodes("ShaderNodeMapping", {0: nodes("ShaderNodeTexCoord"), "Rotation": rotation})
    light = nodes(
        "ShaderNodeTexEnvironment", {0: turned}, image=bpy.data.images.load(str(panorama))
    )
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: light})})
    scene.render.use_compositing = False
    scene.view_layers[0].cycles.use_pass_shadow_catcher = False
    scene.cycles.property_unset("use_light_tree")


def _f12() -> float:
    with quiet():
        return seconds(bpy.ops.render.render)


def render_rows(
    folder: Path, sizes: Sequence[float] = MEGAPIXELS
) -> Iterator[tuple[str, float, float]]:
    """The work, its seconds, and those of the baseline's F12."""
    for megapixels in sizes:
        for where, place in PLACES.items():
            plate = folder / f"{place}_{round(megapixels * 1000)}.png"
            make_plate(plate, place, megapixels)
            command = [sys.executable, "-m", "pano_extrapolate", "composite", plate, "-o", folder]
            cold = seconds(partial(subprocess.run, command, check=True, capture_output=True))
            results = plate.with_suffix("")
            with quiet():
                bpy.ops.wm.open_mainfile(filepath=str(results / "scene.blend"))
            on_rig = _f12() if megapixels == sizes[0] else None
            rebuild_by_hand(bpy.context.scene, results / "panorama.exr")
            baseline = _f12()
            if on_rig:
                yield f"F12 on the rig, {where}, {megapixels:g} MP", on_rig, baseline
            yield f"Command: cold composite, {where}, {megapixels:g} MP", cold, baseline


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        wanted = [float(each) for each in sys.argv[1:]] or MEGAPIXELS
        for work, ours, by_hand in render_rows(Path(scratch), wanted):
            print(
                f"{work}: {ours:.3g} s, by hand {by_hand:.3g} s, {ours / by_hand:.2f}", flush=True
            )

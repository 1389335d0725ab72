"""The benchmark's renders, and their baseline: the scene that an artist would build by hand.

That has the same objects, samples and denoiser, the panorama as its world, and one shadow catcher
plane.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path

import bpy
import cv2
import numpy as np
from bench_tools import COMMAND, Cost, Row, compared, cost, run_afresh, run_quietly
from demo_plate import DEMO_CAMERA, bundled_view
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.io.files import write_picture
from pano_extrapolate.core.io.movie_file import write_movie

from pano_extrapolate.blender import quiet
from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.surroundings import TO_BLENDER_PANORAMA

PLACES = {"indoors": "interior", "outdoors": "sunset"}  # among Blender's own HDRIs
CHECK_SIDE = 12  # pixels
CLIP_FRAMES = 10
PAN_DEG = 0.5  # from one frame to the next


def camera_with(megapixels: float) -> Camera:
    aspect = DEMO_CAMERA.width / DEMO_CAMERA.height
    return DEMO_CAMERA.resized(round((megapixels * 1e6 * aspect) ** 0.5))


def make_plate(path: Path, place: str, megapixels: float) -> None:
    """With crisp checks along its top, as the command renders less for a soft plate."""
    camera = camera_with(megapixels)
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


@dataclass
class Still:
    """Each cost is measured once, as several rows share it."""

    folder: Path
    where: str
    megapixels: float

    @property
    def title(self) -> str:
        return f"{self.where}, {self.megapixels:g} MP"

    @cached_property
    def results(self) -> Path:
        return self.folder / f"{self.where}_{round(self.megapixels * 1000)}"

    @cached_property
    def composite(self) -> Cost:
        plate = self.results.with_suffix(".png")
        make_plate(plate, PLACES[self.where], self.megapixels)
        return cost(partial(run_quietly, *COMMAND, "composite", plate, "-o", self.folder))

    def _f12(self, by_hand: bool) -> Cost:
        assert self.composite  # which writes the scene
        with quiet():
            bpy.ops.wm.open_mainfile(filepath=str(self.results / "scene.blend"))
            if by_hand:
                rebuild_by_hand(bpy.context.scene, self.results / "panorama.exr")
            return cost(bpy.ops.render.render)

    @cached_property
    def baseline(self) -> Cost:
        return self._f12(by_hand=True)

    def f12_row(self) -> Row:
        work = f"F12 on the rig, {self.title}"
        return compared(work, self._f12(by_hand=False), "plain F12", self.baseline)

    def composite_row(self) -> Row:
        work = f"Command: cold composite, {self.title}"
        return compared(work, self.composite, "plain F12", self.baseline)

    def _pan(self) -> Iterator[np.ndarray]:
        camera = camera_with(self.megapixels)
        for index in range(CLIP_FRAMES):
            turned = replace(camera, yaw_deg=camera.yaw_deg + index * PAN_DEG)
            yield bundled_view(PLACES[self.where], turned)

    def clip_row(self) -> Row:
        """Each frame bears its share of the clip's start, tracking and encoding."""
        frames = list(self._pan())
        movie = self.folder / "pan.mp4"
        first = self.folder / "first.png"
        write_movie(movie, map(to_bytes, frames), Fraction(24))
        write_picture(first, frames[0])
        clip, still = (
            cost(partial(run_afresh, *COMMAND, "composite", plate)) for plate in (movie, first)
        )
        frame = Cost(clip.wall / CLIP_FRAMES, clip.cpu and clip.cpu / CLIP_FRAMES)
        work = f"Command: a frame of a {CLIP_FRAMES}-frame pan, {self.title}"
        return compared(work, frame, "a still", still)

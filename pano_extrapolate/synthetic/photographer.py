"""Choosing where to stand in a synthetic scene, and writing what is seen from there."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

import bpy
import cv2
import numpy as np
from mathutils import Vector

from ..core.arrays import Array
from ..core.geometry import sphere
from ..core.geometry.camera import Camera
from ..core.imaging.colour import auto_exposure
from ..core.inference.views import random_frame
from ..core.io import files
from ..scene.camera import Point, make_panoramic, match_camera, set_resolution
from ..scene.render import render_passes
from . import daylight, lamplight
from .passes import Occluders, Passes
from .skies import Sky
from .stage import Layout, Stage

PANORAMA_HEIGHT = 256
PROBE_HEIGHT = 32
PROBE_SAMPLES = 12
PROBE_STEP_BACK = 0.12  # of the way from the surface to the camera
OUTDOOR_PIXELS = 448 * 294
INDOOR_PIXELS = 308 * 224  # rooms have no crisp shadows to resolve
SKIES_PER_VIEW = 5
LAMPS_PER_VIEW = 5  # besides the light that it was rendered in
SUNNY_SHARE = 0.8
TYPICAL_SHARE = 0.6  # of views, whose camera is held as most people hold one
CLOSE_UP_SHARE = 0.3
CLOSE_UP_DISTANCES = (0.35, 2.2)  # metres
STEEPEST_CLOSE_UP = 1.4  # radians
FLAT_LAY_SHARE = 0.2  # of close-ups, which look straight down at a table
FLAT_LAY_DISTANCES = (0.5, 1.2)
FLAT_LAY_ANGLES = (1.1, 1.56)
NEAREST = 0.35  # metres; a view whose median depth is less was taken from inside something
SKY_DEPTH = 9000
STOPS_OF_HEADROOM = 0.5  # views are stored dark, so that training can also expose them less

Record: TypeAlias = dict[str, Any]  # a view's JSON file


class Photographer:
    def __init__(self, stage: Stage, layout: Layout, out: Path) -> None:
        self.stage = stage
        self.layout = layout
        self.out = out
        self.scene = bpy.context.scene
        self.noise = np.random.default_rng(stage.random.getrandbits(32))
        self.scene.render.film_transparent = not layout.indoors
        self.scene.cycles.max_bounces = 3 if layout.indoors else 1
        self.samples = 4 if layout.indoors else 2
        self.occluders = Occluders(self.scene)
        if not layout.indoors:
            stage.white_sky()

    def cover(self, name: str, views: int) -> None:
        places = sorted(self.layout.standpoints, key=lambda point: -min(_elbow_room(point), 0.9))
        for index, place in enumerate(places[:views]):
            self.stage.switch_lamps()
            self._view(f"{name}_{index}", *self._frame(place))
        passes = self._panorama(places[0], PANORAMA_HEIGHT, self.samples)
        radiance = passes.colour
        if not self.layout.indoors:
            radiance = daylight.relight(passes, self._sky(), self.occluders, self.noise).radiance
        files.write_exr(self.out / "panoramas" / self.layout.label / f"{name}.exr", radiance)
        files.write_exr(self.out / "distances" / f"{name}.exr", passes.depth)

    def _sky(self) -> Sky:
        return self.stage.pick_sky(self.stage.chance(SUNNY_SHARE)).aimed(self.stage.random)

    def _frame(self, place: Point) -> tuple[Camera, Point]:
        stage = self.stage
        layout = self.layout
        camera = random_frame(stage.random, INDOOR_PIXELS if layout.indoors else OUTDOOR_PIXELS)
        if layout.still_lifes and stage.chance(CLOSE_UP_SHARE):
            return _close_up(stage, layout, camera)
        if stage.chance(TYPICAL_SHARE):
            pitch = stage.uniform(-25, 0) if layout.indoors else stage.uniform(-16, 6)
            hfov = stage.uniform(50, 90) * min(1, camera.width / camera.height)
            camera = replace(camera, hfov_deg=hfov, pitch_deg=pitch, roll_deg=camera.roll_deg / 4)
        if stage.chance(0.8 if layout.indoors else 0.6):  # people aim across open space
            inwards = math.degrees(math.atan2(-place[0], -place[1]))
            camera = replace(camera, yaw_deg=inwards + stage.uniform(-35, 35))
        return camera, place

    def _view(self, name: str, camera: Camera, place: Point) -> None:
        match_camera(self.scene.camera, camera, place)
        passes = self._render(camera.rays(), place, self.samples)
        if np.median(passes.depth) < NEAREST:
            return
        record = {"camera": asdict(camera), "camera_height": place[2]}
        if self.layout.indoors:
            self._under_lamps(name, camera, passes, record)
        else:
            self._under_skies(name, passes, record)

    def _under_lamps(self, name: str, camera: Camera, view: Passes, record: Record) -> None:
        probe = self._probe(view)
        lightings = [(view.colour, probe.colour)]
        for _ in range(LAMPS_PER_VIEW):
            if lamp := lamplight.pick_lamp(probe, camera, view.eye, self.noise):
                lightings.append(lamplight.relight(view, probe, lamp, self.occluders, self.noise))
        for index, (radiance, probed) in enumerate(lightings):
            stem = self.out / "views" / f"{name}_{index}"
            gain = _write_view(stem, radiance, view)
            probe_path = stem.with_suffix(".probe.exr")
            files.write_exr(probe_path, probed * gain)
            files.write_json(stem.with_suffix(".json"), record | {"probe": probe_path.name})

    def _under_skies(self, name: str, view: Passes, record: Record) -> None:
        for index in range(SKIES_PER_VIEW):
            stem = self.out / "views" / f"{name}_{index}"
            sky = self._sky()
            lit = daylight.relight(view, sky, self.occluders, self.noise)
            gain = _write_view(stem, lit.radiance, view)
            files.write_picture(stem.with_suffix(".sunlit.png"), lit.sunlit)
            sun = sky.sun and {
                "direction": sky.sun.direction.tolist(),
                "radius_deg": sky.sun.radius_deg,
                "irradiance": (sky.sun.irradiance * gain).tolist(),
            }
            light = {"sun": sun, "fill": (lit.fill * gain).tolist()}
            files.write_json(stem.with_suffix(".json"), record | {"daylight": light})

    def _probe(self, view: Passes) -> Passes:
        """The light where an object would stand: low in the middle of the frame."""
        rows, columns = view.depth.shape
        pixel = int(0.8 * rows), columns // 2
        reach = min(view.depth[pixel], np.median(view.depth)) * (1 - PROBE_STEP_BACK)
        x, y, z = view.eye + view.rays[pixel] * reach
        self.scene.cycles.use_denoising = False
        probe = self._panorama((x, y, z), PROBE_HEIGHT, PROBE_SAMPLES)
        self.scene.cycles.use_denoising = True
        return probe

    def _panorama(self, place: Point, height: int, samples: int) -> Passes:
        make_panoramic(self.scene.camera, place)
        return self._render(sphere.directions(height), place, samples)

    def _render(self, rays: Array, place: Point, samples: int) -> Passes:
        set_resolution(self.scene, rays.shape[1], rays.shape[0])
        self.scene.cycles.samples = samples
        passes = render_passes(self.scene)
        depth = passes["Depth.Z"]
        return Passes(
            colour=np.maximum(passes["Combined"][..., :3], 0),
            cover=passes["Combined"][..., 3],
            albedo=passes["DiffCol" if bpy.app.version < (5, 0) else "Diffuse Color"][..., :3],
            openness=passes["AO" if bpy.app.version < (5, 0) else "Ambient Occlusion"][..., 0],
            normals=cv2.merge([passes[f"Normal.{axis}"] for axis in "XYZ"]),
            depth=np.where(depth < SKY_DEPTH, depth, np.inf),
            rays=rays,
            eye=np.array(place, np.float32),
        )


def _write_view(stem: Path, radiance: Array, passes: Passes) -> float:
    """Returns the gain by which the picture was exposed."""
    gain = auto_exposure(radiance[::4, ::4]) * 2**-STOPS_OF_HEADROOM
    files.write_picture(stem.with_suffix(".jpg"), radiance * gain)
    files.write_exr(stem.with_suffix(".exr"), passes.depth)
    return gain


def _elbow_room(point: Point) -> float:
    """Metres to the nearest surface."""
    scene = bpy.context.scene
    graph = bpy.context.evaluated_depsgraph_get()
    casts = [scene.ray_cast(graph, point, ray) for ray in sphere.directions(2).reshape(-1, 3)]
    return min(((at - Vector(point)).length for hit, at, *_ in casts if hit), default=math.inf)


def _close_up(stage: Stage, layout: Layout, shape: Camera) -> tuple[Camera, Point]:
    surface = stage.random.choice(layout.still_lifes)
    hfov = stage.uniform(30, 70)
    distance = math.exp(stage.uniform(*np.log(CLOSE_UP_DISTANCES)))
    around = stage.uniform(-0.9, 0.9)
    above = stage.uniform(0.1, min(STEEPEST_CLOSE_UP, 1.2 / distance))
    if stage.chance(FLAT_LAY_SHARE):
        distance = stage.uniform(*FLAT_LAY_DISTANCES)
        above = stage.uniform(*FLAT_LAY_ANGLES)
    back = sphere.to_direction(np.array(math.pi + around), np.array(above))
    target = surface.translation + Vector((0, 0, 0.12))
    offset = surface.to_3x3() @ Vector(back) * distance
    yaw, pitch = np.degrees(sphere.to_angles(-np.array(offset))).tolist()
    x, y, z = target + offset
    return Camera(shape.width, shape.height, hfov, pitch, shape.roll_deg, yaw), (x, y, z)

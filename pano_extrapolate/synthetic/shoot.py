"""Build one scene per seed and photograph it: one panorama and several views, each with depth.

OUT/panoramas/LABEL/SEED.exr   OUT/distances/SEED.exr   OUT/views/SEED_N.{jpg,exr,json}
"""

import math
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

from ..core.arrays import Array
from ..core.geometry import sphere
from ..core.geometry.camera import Camera
from ..core.imaging.colour import auto_exposure
from ..core.inference.views import BACKBONE_PIXELS, random_frame
from ..core.io import files
from ..scene.camera import Point, make_panoramic, match_camera, set_resolution
from ..scene.render import render_passes, use_draft_quality
from .exteriors import landscape, street
from .furniture import Catalogue
from .interiors import room
from .stage import Assets, Layout, Stage

PANORAMA_HEIGHT = 256
SCENES = [
    (room, "living room"),
    (street, "street"),
    (room, "classroom"),
    (landscape, "lawn"),
    (room, "living room"),
    (street, "promenade"),
    (room, "workshop"),
    (landscape, "forest"),
    (room, "living room"),
    (street, "street"),
    (room, "corridor"),
    (landscape, "mountain"),
    (room, "living room"),
    (street, "street"),
    (room, "classroom"),
    (landscape, "snow field"),
]


def shoot(
    seeds: Iterable[int], furniture: Path, textures: Path, skies: Path, out: Path, views: int
) -> None:
    """Render each seed that `out` does not hold yet."""
    _reset()
    with tempfile.TemporaryDirectory() as scratch:
        catalogue = Catalogue(furniture, Path(scratch))
        assets = Assets(catalogue, sorted(textures.glob("*.jpg")), sorted(skies.glob("*.exr")))
        for seed in seeds:
            if not (out / "distances" / f"{seed:05}.exr").exists():
                stage = Stage(assets, seed)
                build, label = SCENES[seed % len(SCENES)]
                _photograph(stage, build(stage, label), f"{seed:05}", out, views)
                stage.clear()


def _reset() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    use_draft_quality(scene, samples=4)
    scene.cycles.max_bounces, scene.cycles.transparent_max_bounces = 3, 6
    scene.cycles.use_light_tree, scene.cycles.filter_width = False, 1.2
    scene.render.use_persistent_data = scene.view_layers[0].use_pass_z = True
    scene.world = bpy.data.worlds.new("sky")
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 512
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(scene.camera)


def _photograph(stage: Stage, layout: Layout, name: str, out: Path, views: int) -> None:
    scene = bpy.context.scene
    standpoints = sorted(layout.standpoints, key=lambda point: -min(_elbow_room(point), 0.9))
    panorama_path = Path("panoramas", layout.label, f"{name}.exr")
    for index, position in enumerate(standpoints[:views]):
        camera = random_frame(stage.random, BACKBONE_PIXELS)
        if layout.still_lifes and index > 4:
            camera, position = _close_up(stage, layout, camera)
        elif stage.chance(0.8 if layout.indoors else 0.4):  # people aim across open space
            inwards = math.degrees(math.atan2(-position[0], -position[1]))
            camera = replace(camera, yaw_deg=inwards + stage.uniform(-35, 35))
        match_camera(scene.camera, camera, position)
        colour, depth = _render(camera.width, camera.height)
        if np.median(depth) < 0.35:  # the camera is inside something
            continue
        stem = out / "views" / f"{name}_{index}"
        files.write_picture(stem.with_suffix(".jpg"), colour * auto_exposure(colour))
        files.write_exr(stem.with_suffix(".exr"), depth)
        shares_light = index == 0 or not layout.indoors
        lit_by = (".." / panorama_path).as_posix() if shares_light else None
        record = {"camera": asdict(camera), "camera_height": position[2], "panorama": lit_by}
        files.write_json(stem.with_suffix(".json"), record)
    make_panoramic(scene.camera, standpoints[0])
    colour, distance = _render(2 * PANORAMA_HEIGHT, PANORAMA_HEIGHT)
    files.write_exr(out / panorama_path, colour)
    files.write_exr(out / "distances" / f"{name}.exr", distance)


def _elbow_room(point: Point) -> float:
    """Metres to the nearest surface."""
    scene, graph = bpy.context.scene, bpy.context.evaluated_depsgraph_get()
    casts = [scene.ray_cast(graph, point, ray) for ray in sphere.directions(3).reshape(-1, 3)]
    return min(((at - Vector(point)).length for hit, at, *_ in casts if hit), default=math.inf)


def _close_up(stage: Stage, layout: Layout, shape: Camera) -> tuple[Camera, Point]:
    surface = stage.random.choice(layout.still_lifes)
    hfov, distance = stage.uniform(22, 70), stage.uniform(0.9, 2.2)
    around, above = stage.uniform(-0.9, 0.9), stage.uniform(0.05, min(0.9, 1.2 / distance))
    back = sphere.to_direction(np.array(math.pi + around), np.array(above))
    target = surface.translation + Vector((0, 0, 0.12))
    offset = surface.to_3x3() @ Vector(back) * distance
    yaw, pitch = np.degrees(sphere.to_angles(-np.array(offset))).tolist()
    x, y, z = target + offset
    return Camera(shape.width, shape.height, hfov, pitch, shape.roll_deg, yaw), (x, y, z)


def _render(width: int, height: int) -> tuple[Array, Array]:
    set_resolution(bpy.context.scene, width, height)
    passes = render_passes(bpy.context.scene)
    depth = passes["Depth.Z"]
    return np.maximum(passes["Combined"][..., :3], 0), np.where(depth < 9000, depth, np.inf)

"""The manual's plate and sculpture, staged with the scene generator from drawn tiles alone."""

import math
import tempfile
from pathlib import Path

import bpy
import cv2
import numpy as np
from mathutils import Matrix, Vector
from pano_extrapolate.core.arrays import Array
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.io.files import write_picture
from PIL import Image, ImageDraw

from pano_extrapolate.scene.camera import match_camera, set_resolution
from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.render import render_passes
from pano_extrapolate.synthetic.exteriors import house
from pano_extrapolate.synthetic.furniture import Catalogue
from pano_extrapolate.synthetic.props import Species
from pano_extrapolate.synthetic.stage import Assets, Stage, frame

CAMERA = Camera(1200, 750, hfov_deg=62, pitch_deg=-7)
EYE = (0, 0, 1.6)
SUN = sphere.to_direction(*np.radians([-125, 40]))
SUN_IRRADIANCE = (9.5, 8.4, 6.8)
SKY = (0.36, 0.54, 0.92, 1)
SEED = 4
TILE_SIDE = 768
# Each kind of tile: its colour, and its courses and the stones in each, if it is laid.
TILES = {
    "Paving": ((0.42, 0.37, 0.32), (12, 8)),
    "Bricks": ((0.5, 0.22, 0.14), (24, 8)),
    "Plaster": ((0.8, 0.66, 0.45), None),
    "Roofing": ((0.4, 0.16, 0.1), (10, 10)),
    "Grass": ((0.16, 0.3, 0.05), None),
    "Bark": ((0.16, 0.12, 0.09), None),
}
JOINT = 3  # pixels
# x, y and the turn of each house, and of each tree with its height.
HOUSES = ((-9.0, 17.0, 0.25), (1.0, 19.5, 0.25), (11.0, 22.0, 0.25), (12.0, 10.0, -1.3))
TREES = ((-8.3, 2.0, 7.5), (-7.0, 13.0, 6.5), (5.5, 15.0, 7.0))
BOLLARDS = ((-0.75, 4.3), (1.9, 5.0), (4.55, 5.7))
ROPE_HEIGHT = 0.88
ROPE_SAG = 0.2
ROPE_PIXELS = 4
ROPE_OVERSAMPLING = 3


def _tile(
    colour: tuple[float, ...], bond: tuple[int, int] | None, rng: np.random.Generator
) -> Array:
    noise = rng.standard_normal((TILE_SIDE, TILE_SIDE), np.float32)
    tone = 1 + sum(0.12 * blur * cv2.GaussianBlur(noise, (0, 0), blur) for blur in (0.8, 3, 9))
    if bond:
        tall, wide = (TILE_SIDE / count for count in bond)
        y, x = np.indices(noise.shape)
        course = (y // tall).astype(int)
        x = (x + course % 2 * wide / 2) % TILE_SIDE
        tone = tone * rng.uniform(0.8, 1.15, bond)[course, (x // wide).astype(int)]
        tone[(y % tall < JOINT) | (x % wide < JOINT)] *= 0.45
    return np.multiply.outer(tone, colour).astype(np.float32)


def _bollard(x: float, y: float, iron: bpy.types.Material) -> None:
    bpy.ops.mesh.primitive_cylinder_add(radius=0.07, depth=0.95, location=(x, y, 0.475))
    bpy.context.object.data.materials.append(iron)
    bpy.ops.object.shade_auto_smooth()
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.09, location=(x, y, 1))
    bpy.context.object.data.materials.append(iron)
    bpy.context.object.data.shade_smooth()


def _finish(
    colour: tuple[float, ...], roughness: float, metal: float = 0, coat: float = 0
) -> bpy.types.Material:
    material = bpy.data.materials.new("finish")
    nodes = cleared(material)
    shader = nodes(
        "ShaderNodeBsdfPrincipled",
        {
            "Base Color": (*colour, 1),
            "Roughness": roughness,
            "Metallic": metal,
            "Coat Weight": coat,
        },
    )
    nodes.add("ShaderNodeOutputMaterial", {0: shader})
    return material


def _light(scene: bpy.types.Scene) -> None:
    scene.world = bpy.data.worlds.new("sky")
    nodes = cleared(scene.world)
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: SKY})})
    bpy.ops.object.light_add(type="SUN", rotation=Vector(SUN).to_track_quat("Z", "Y").to_euler())
    sun = bpy.context.object.data
    sun.energy = max(SUN_IRRADIANCE)
    sun.color = np.divide(SUN_IRRADIANCE, sun.energy)


def render_courtyard(camera: Camera = CAMERA, samples: int = 12) -> Array:
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    rng = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for kind, (colour, bond) in TILES.items():
            write_picture(folder / f"{kind}.jpg", _tile(colour, bond, rng))
        stage = Stage(Assets(Catalogue(folder, folder), sorted(folder.glob("*.jpg")), []), SEED)
        stage.box(frame(0, 0, 0, 0.25), (0, 0, -1), (300, 300, 1), stage.textured("Paving", 3))
        for x, y, turn in HOUSES:
            house(stage, frame(x, y, 0, turn), 10.3, most_floors=3)
        species = Species(stage)
        for x, y, height in TREES:
            species.tree(frame(x, y), height)
        iron = _finish((0.02, 0.025, 0.025), roughness=0.45)
        for x, y in BOLLARDS:
            _bollard(x, y, iron)
        _light(scene)
        bpy.ops.object.camera_add()
        scene.camera = bpy.context.object
        match_camera(scene.camera, camera, EYE)
        set_resolution(scene, camera.width, camera.height)
        scene.render.engine = "CYCLES"
        scene.cycles.samples = samples
        scene.cycles.max_bounces = 3
        scene.cycles.denoising_quality = "BALANCED"
        return render_passes(scene)["Combined"][..., :3]


def rope_matte() -> Image.Image:
    """Where a rope that hangs between the first two bollards would show in the plate."""
    along = np.linspace(0, 1, 50)[:, None]
    ground = (1 - along) * BOLLARDS[0] + along * BOLLARDS[1]
    heights = ROPE_HEIGHT - ROPE_SAG * 4 * along * (1 - along)
    fine = CAMERA.resized(ROPE_OVERSAMPLING * CAMERA.width)
    x, y = fine.project(np.hstack([ground, heights]) - EYE)
    matte = Image.new("L", (fine.width, fine.height))
    line = np.stack([x, y], 1).ravel().tolist()
    ImageDraw.Draw(matte).line(line, 255, ROPE_OVERSAMPLING * ROPE_PIXELS, joint="curve")
    return matte.reduce(ROPE_OVERSAMPLING)


def save_sculpture(path: Path) -> None:
    """A lacquered trefoil knot and a chrome ball, at their true size."""
    bpy.ops.wm.read_homefile(use_empty=True)
    angles = np.linspace(0, math.tau, 240, endpoint=False)
    across = np.sin(angles) + 2 * np.sin(2 * angles)
    up = 2 * np.cos(2 * angles) - np.cos(angles)
    points = 0.24 * np.stack([across, np.sin(3 * angles), up - up.min() + 0.55], 1)
    curve = bpy.data.curves.new("knot", "CURVE")
    curve.dimensions = "3D"
    curve.bevel_depth = 0.24 * 0.55
    curve.bevel_resolution = 10
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", np.pad(points, ((0, 0), (0, 1)), constant_values=1).ravel())
    spline.use_cyclic_u = True
    curve.materials.append(_finish((0.5, 0.005, 0.005), roughness=0.25, coat=1))
    knot = bpy.data.objects.new("knot", curve)
    knot.matrix_basis = Matrix.Translation((-0.6, 0, 0))
    bpy.context.scene.collection.objects.link(knot)
    bpy.ops.mesh.primitive_uv_sphere_add(segments=96, ring_count=48, radius=0.5)
    ball = bpy.context.object
    ball.location = (0.9, 0.1, 0.5)
    ball.data.shade_smooth()
    ball.data.materials.append(_finish((0.9, 0.9, 0.9), roughness=0.03, metal=1))
    bpy.ops.wm.save_as_mainfile(filepath=str(path))

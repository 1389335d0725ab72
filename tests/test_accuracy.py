"""The rig against a full render of a room, given the room's exact light and depth."""

import bmesh
import bpy
import cv2
import numpy as np
import pytest
from helpers import render
from mathutils import Matrix
from pano_extrapolate.core.depth.geometry import Geometry
from pano_extrapolate.core.environment.assembly import write_environment
from pano_extrapolate.core.environment.description import Environment
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.lighting.panorama import Panorama
from pano_extrapolate.core.plate import Plate

from pano_extrapolate.api import Options, Shot, runtime
from pano_extrapolate.scene.camera import make_panoramic, match_camera, set_resolution
from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.render import render_passes, use_draft_quality
from pano_extrapolate.scene.rig import build_rig

pytestmark = pytest.mark.slow

CAMERA = Camera(240, 150, 62, pitch_deg=-20)
EYE = (0, 0, 1.4)
RADIUS = 0.3
# centre, size, colour, emission
BOXES = [
    ((0, 1.5, -0.05), (6, 7, 0.1), (0.45, 0.35, 0.25), 0),
    ((0, 1.5, 2.85), (6, 7, 0.1), (0.7, 0.7, 0.7), 0),
    ((0, 5, 1.4), (6, 0.1, 2.8), (0.6, 0.6, 0.55), 0),
    ((0, -2, 1.4), (6, 0.1, 2.8), (0.3, 0.4, 0.6), 0),
    ((3, 1.5, 1.4), (0.1, 7, 2.8), (0.6, 0.25, 0.2), 0),
    ((-3, 1.5, 1.4), (0.1, 7, 2.8), (0.6, 0.6, 0.55), 0),
    ((0.45, 1.9, 0.45), (0.08, 0.08, 0.9), (0.2, 0.3, 0.15), 0),  # a post, before a ball
    ((1, 2, 2.79), (0.7, 0.7, 0.02), (1, 0.9, 0.75), 35),  # a lamp
    ((-2.94, 2, 1.6), (0.02, 1.6, 1.2), (0.8, 0.9, 1), 6),  # a window
]
BALLS = {
    "grey": ((-1.1, 3.2), {"Base Color": (0.4, 0.4, 0.4, 1), "Roughness": 1}),
    "chrome": ((-0.3, 2.8), {"Base Color": (0.9, 0.9, 0.9, 1), "Metallic": 1, "Roughness": 0}),
    "rough": ((0.6, 2.9), {"Base Color": (0.9, 0.6, 0.2, 1), "Metallic": 1, "Roughness": 0.35}),
    "glass": ((1.35, 3.3), {"Transmission Weight": 1, "Roughness": 0}),
}


def add(name, build, matrix, finish):
    shape = bmesh.new()
    mesh = bpy.data.meshes.new(name)
    build(shape)
    shape.to_mesh(mesh)
    mesh.materials.append(bpy.data.materials.new(name))
    nodes = cleared(mesh.materials[0])
    nodes.add("ShaderNodeOutputMaterial", {0: nodes("ShaderNodeBsdfPrincipled", finish)})
    obj = bpy.data.objects.new(name, mesh)
    obj.matrix_basis = matrix
    bpy.context.scene.collection.objects.link(obj)
    return obj


def add_balls():
    def ball(shape):
        bmesh.ops.create_uvsphere(shape, u_segments=48, v_segments=24, radius=RADIUS)

    for name, (place, finish) in BALLS.items():
        add(name, ball, Matrix.Translation((*place, RADIUS)), finish).data.shade_smooth()


def fresh_scene():
    bpy.ops.wm.read_homefile(use_empty=True)
    use_draft_quality(bpy.context.scene, samples=48)
    return bpy.context.scene


def photograph_room():
    """The empty plate, the truth, and the panorama, each with its depth."""
    scene = fresh_scene()
    scene.view_layers[0].use_pass_z = True
    for centre, size, colour, emission in BOXES:
        finish = {"Base Color": (*colour, 1), "Specular IOR Level": 0, "Roughness": 1}
        finish |= {"Emission Color": (*colour, 1), "Emission Strength": emission}
        place = Matrix.LocRotScale(centre, None, size)
        add("box", lambda shape: bmesh.ops.create_cube(shape, size=1), place, finish)
    scene.camera = bpy.data.objects.new("eye", bpy.data.cameras.new("eye"))

    def shoot(width, height, samples):
        set_resolution(scene, width, height)
        scene.cycles.samples = samples
        passes = render_passes(scene)
        return np.maximum(passes["Combined"][..., :3], 0), passes["Depth.Z"]

    make_panoramic(scene.camera, EYE)
    panorama = shoot(512, 256, 8)
    match_camera(scene.camera, CAMERA, EYE)
    plate = shoot(CAMERA.width, CAMERA.height, 32)
    add_balls()
    return plate, shoot(CAMERA.width, CAMERA.height, 48), panorama


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    (plate, depth), (truth, true_depth), (radiance, distance) = photograph_room()
    held = Options(hfov=CAMERA.hfov_deg, pitch=CAMERA.pitch_deg, roll=0)
    shot = Shot(Plate(to_bytes(plate)), held, runtime)
    folder = tmp_path_factory.mktemp("room")
    on_floor = [
        (rays[..., 2] * lengths + EYE[2] < 0.02).astype(np.float32)
        for rays, lengths in ((CAMERA.rays(), depth), (sphere.directions(256), distance))
    ]
    shot.geometry = Geometry(CAMERA, EYE[2], depth, on_floor[0], distance, on_floor[1])
    shot.panorama = Panorama.split(radiance)
    write_environment(shot, folder)
    scene = fresh_scene()
    build_rig(scene, scene.view_layers[0], Environment.load(folder), Matrix.Identity(4))
    add_balls()
    points = CAMERA.rays() * true_depth[..., None] + EYE
    masks = {
        name: np.linalg.norm(points - (*place, RADIUS), axis=-1) < 1.01 * RADIUS
        for name, (place, _) in BALLS.items()
    }
    made = render(folder / "a.png")
    truth = to_bytes(truth).astype(int)
    plate = to_bytes(plate).astype(int)
    near_balls = cv2.dilate(np.any([*masks.values()], 0).astype(np.uint8), np.ones((3, 3))) > 0
    masks["shadow"] = (np.abs(truth - plate).mean(2) > 8) & ~near_balls
    masks["post"] = cv2.erode((np.abs(points[..., 1] - 1.9) < 0.05).astype(np.uint8), None) > 0
    return made, truth, masks


@pytest.mark.parametrize(
    ("part", "most"), [*((name, 7) for name in BALLS), ("shadow", 6), ("post", 6)]
)
def test_the_rig_matches_a_full_render(room, record_property, part, most):
    made, truth, masks = room
    error = np.abs(made - truth)[masks[part]].mean()
    record_property("error", float(error))
    assert masks[part].sum() > 100 and error <= most

"""The rig against a full render of a sunlit yard, given its exact light, depth and sunlit mask."""

import bmesh
import bpy
import cv2
import numpy as np
import pytest
from helpers import render
from mathutils import Matrix, Vector
from pano_extrapolate.core.depth.geometry import Geometry
from pano_extrapolate.core.environment.assembly import write_environment
from pano_extrapolate.core.environment.description import Environment
from pano_extrapolate.core.environment.lamps import place_lamps
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.lighting.key import KeyLight
from pano_extrapolate.core.lighting.panorama import Panorama
from pano_extrapolate.core.plate import Plate
from test_accuracy import add, fresh_scene

from pano_extrapolate.api import Options, Shot, runtime
from pano_extrapolate.scene.camera import make_panoramic, match_camera, set_resolution
from pano_extrapolate.scene.lights import build_area_lamp
from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.owned import Owned
from pano_extrapolate.scene.render import render_passes
from pano_extrapolate.scene.rig import build_rig

pytestmark = pytest.mark.slow

CAMERA = Camera(256, 160, 66, pitch_deg=-20)
EYE = (0, 0, 1.6)
SUN = KeyLight(np.float32([0.8, 0, 0.6]), 0.3, np.float32([4, 3.6, 3]))  # from the right
SKY = (0.2, 0.25, 0.35, 1)
RADIUS = 0.22
BOXES = [  # centre, size
    ((0, 0, -0.05), (400, 400, 0.1)),
    ((6.7, 3.2, 6), (1.9, 1.4, 0.1)),  # out of frame; it shades the ground round (-1.3, 3.2)
    ((0.9, 5, 0.7), (0.3, 0.5, 1.4)),  # a pillar
]
BALLS = {
    "in the sun": (1.2, 3),
    "in a shadow": (-1.2, 3.2),
    "across its edge": (-0.05, 3.1),
    "between the sun and a pillar": (1.4, 5, 0.9),
}
CENTRES = {name: np.array((*place, RADIUS)[:3]) for name, place in BALLS.items()}
MATT = {"Base Color": (0.3, 0.3, 0.3, 1), "Specular IOR Level": 0, "Roughness": 1}


def add_balls():
    def ball(shape):
        bmesh.ops.create_uvsphere(shape, u_segments=32, v_segments=16, radius=RADIUS)

    for name, centre in CENTRES.items():
        add(name, ball, Matrix.Translation(centre), MATT).data.shade_smooth()


def shoot(scene, width, height, samples):
    set_resolution(scene, width, height)
    scene.cycles.samples = samples
    passes = render_passes(scene)
    depth = passes["Depth.Z"]
    return np.maximum(passes["Combined"][..., :3], 0), np.where(depth < 1e4, depth, np.inf)


def studio():
    scene = fresh_scene()
    scene.view_layers[0].use_pass_z = True
    scene.camera = bpy.data.objects.new("eye", bpy.data.cameras.new("eye"))
    return scene


def build_yard():
    scene = studio()
    for centre, size in BOXES:
        place = Matrix.LocRotScale(centre, None, size)
        add("box", lambda shape: bmesh.ops.create_cube(shape, size=1), place, MATT)
    scene.world = bpy.data.worlds.new("sky")
    nodes = cleared(scene.world)
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: SKY})})
    lamp = bpy.data.objects.new("sun", bpy.data.lights.new("sun", "SUN"))
    lamp.data.energy = SUN.irradiance.max()
    lamp.data.color = SUN.irradiance / SUN.irradiance.max()
    lamp.rotation_euler = Vector(SUN.direction).to_track_quat("Z", "Y").to_euler()
    scene.collection.objects.link(lamp)
    return scene


def ground_of(rays, lengths):
    return (np.isfinite(lengths) & (rays[..., 2] * lengths + EYE[2] < 0.02)).astype(np.float32)


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    scene = build_yard()
    make_panoramic(scene.camera, EYE)
    dome, distance = shoot(scene, 256, 128, 4)
    match_camera(scene.camera, CAMERA, EYE)
    plate, depth = shoot(scene, CAMERA.width, CAMERA.height, 8)
    add_balls()
    truth, true_depth = shoot(scene, CAMERA.width, CAMERA.height, 16)

    held = Options(hfov=CAMERA.hfov_deg, pitch=CAMERA.pitch_deg, roll=0)
    shot = Shot(Plate(to_bytes(plate)), held, runtime)
    grounds = ground_of(CAMERA.rays(), depth), ground_of(sphere.directions(128), distance)
    shot.geometry = Geometry(CAMERA, EYE[2], depth, grounds[0], distance, grounds[1])
    shot.panorama = Panorama(dome, SUN)
    shade, lit = np.percentile(plate[..., 0][grounds[0] > 0], [3, 60])
    shot.given_mask = np.uint8(255 * np.clip((plate[..., 0] - shade) / (0.95 * lit - shade), 0, 1))
    folder = tmp_path_factory.mktemp("yard")
    write_environment(shot, folder)
    scene = fresh_scene()
    scene.cycles.samples = 16
    build_rig(scene, scene.view_layers[0], Environment.load(folder), Matrix.Identity(4))
    add_balls()

    points = CAMERA.rays() * np.minimum(true_depth, 1e4)[..., None] + EYE
    masks = {
        name: np.linalg.norm(points - centre, axis=-1) < 1.01 * RADIUS
        for name, centre in CENTRES.items()
    }
    clear = cv2.dilate(np.any([*masks.values()], 0).astype(np.uint8), np.ones((3, 3))) == 0
    masks = {name: cv2.erode(mask.astype(np.uint8), None) > 0 for name, mask in masks.items()}
    truth, plate = (to_bytes(each).astype(int) for each in (truth, plate))
    masks["the balls' shadows"] = clear & (np.abs(truth - plate).mean(2) > 8)
    masks["the real shadows"] = clear & (shot.given_mask < 20) & (grounds[0] > 0)
    return render(folder / "made.png"), truth, masks


@pytest.mark.parametrize(
    ("part", "most"),
    [*((name, 6) for name in BALLS), ("the balls' shadows", 7), ("the real shadows", 2.5)],
)
def test_real_shadows_fall_on_objects_and_are_not_doubled(yard, record_property, part, most):
    made, truth, masks = yard
    error = np.abs(made - truth)[masks[part]].mean()
    record_property("error", float(error))
    assert masks[part].sum() > 100 and error <= most


def test_a_placed_lamp_gives_the_estimated_light_where_objects_stand_and_less_farther_off():
    scene = studio()
    white = MATT | {"Base Color": (1, 1, 1, 1)}
    add("floor", lambda shape: bmesh.ops.create_grid(shape, size=9), Matrix.Identity(4), white)
    room = np.full((16, 32), 2.5, np.float32)
    geometry = Geometry(CAMERA, EYE[2], room, room, room, room)
    wanted = KeyLight(np.float32([0.6, 0, 0.8]), 12, np.float32([2, 1.5, 1]))
    (lamp,) = place_lamps((wanted,), geometry, np.array([0, 1.5, 0]))
    assert np.linalg.norm(np.subtract(lamp.position, EYE)) == pytest.approx(2.4, abs=0.15)
    owned = Owned(scene)
    owned.object("Set", bpy.data.meshes.new)
    build_area_lamp(owned, lamp, Matrix.Identity(4), True)

    def irradiance_at(x):
        match_camera(scene.camera, Camera(8, 8, 5, pitch_deg=-90), (x, 1.5, 0.5))
        return np.pi * shoot(scene, 8, 8, 32)[0].mean((0, 1))

    assert irradiance_at(0) == pytest.approx(0.8 * wanted.irradiance, rel=0.05)
    assert irradiance_at(-1.5)[0] < 0.5 * irradiance_at(0)[0]

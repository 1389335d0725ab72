"""A rig made from a known room and light, with no network and a coarse set."""

from dataclasses import replace
from unittest.mock import patch

import bpy
import numpy as np
from helpers import room_distance
from mathutils import Matrix
from pano_extrapolate.core.depth import meshing
from pano_extrapolate.core.depth.geometry import Geometry
from pano_extrapolate.core.environment.assembly import write_environment
from pano_extrapolate.core.environment.description import Environment
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.lighting.key import KeyLight
from pano_extrapolate.core.lighting.panorama import Panorama
from pano_extrapolate.core.plate import Plate

from pano_extrapolate.api import Options, Shot, runtime
from pano_extrapolate.scene.rig import build_rig

CAMERA = Camera(96, 64, 60, pitch_deg=-25, roll_deg=4)
HEIGHT = 1.3
# Red to the right, green behind and bright above, so that a wrong turn or gamma shows.
DOME = np.float32([0.3, 0.3, 0.2]) + sphere.directions(64) * np.float32([0.28, -0.28, 0.15])
DOME = DOME * (1 + 5 * (sphere.directions(64)[..., 2:] > 0.7)).astype(np.float32)
SUN = KeyLight(np.float32([-0.6, -0.48, 0.64]), 1.0, np.float32([4, 3.6, 3]))
PANORAMA = Panorama(DOME, SUN)
# A window behind the camera, and a wide lamp that pokes through the ceiling.
LAMPS = (
    KeyLight(np.float32([0.48, -0.8, 0.36]), 10, np.float32([2, 2.4, 3])),
    KeyLight(np.float32([-0.6, 0, 0.8]), 25, np.float32([3, 2.4, 1.6])),
)
LAMPLIGHT = Panorama(DOME / 4, replace(SUN, irradiance=np.zeros(3, np.float32)), lamps=LAMPS)


def describe(folder, panorama=PANORAMA, roofed=True, steps=None, sunlit=None):
    def depth_and_ground(rays):
        depth = room_distance(rays, floor=HEIGHT, ceiling=1.5)
        height = rays[..., 2] * depth + HEIGHT
        is_sky = (height > 2) & (not roofed)
        return np.where(is_sky, np.float32(np.inf), depth), (height < 0.01).astype(np.float32)

    held = Options(hfov=CAMERA.hfov_deg, pitch=CAMERA.pitch_deg, roll=CAMERA.roll_deg)
    shot = Shot(Plate(to_bytes(CAMERA.view(DOME))), held, runtime)
    seen = depth_and_ground(CAMERA.rays())
    around = depth_and_ground(sphere.directions(64))
    shot.geometry = Geometry(CAMERA, HEIGHT, *seen, *around)
    shot.panorama = panorama
    shot.given_mask = (
        np.full((CAMERA.height, CAMERA.width), 255, np.uint8) if sunlit is None else sunlit
    )
    with patch.multiple(meshing, COARSE_ROWS=64, FINE_STEPS=32):
        write_environment(shot, folder, "room", steps=steps)
    return Environment.load(folder)


def build(source, anchor=None, **choices):
    scene = bpy.context.scene
    build_rig(scene, scene.view_layers[0], source, anchor or Matrix.Identity(4), **choices)
    scene.view_layers[0].update()
    return scene


def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True)
    return bpy.context.scene

"""For tests of the rig that need no worker: one real result, built as the worker's would be."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Matrix, Vector
from pano_extrapolate.core.environment.assembly import write_environment
from pano_extrapolate.core.environment.description import Environment
from pano_extrapolate.core.geometry.mesh import Mesh

from pano_extrapolate.scene.fingerprints import Fingerprint
from pano_extrapolate.scene.owned import part_of, parts_of
from pano_extrapolate.scene.rig import build_rig

_folder = TemporaryDirectory()
# A street with a table in it and a wall at its end, in camera heights. One skirt tops the wall.
QUADS = np.array(
    [
        [(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)],
        [(1, 2, 0.5), (2, 2, 0.5), (2, 3, 0.5), (1, 3, 0.5)],
        [(-9, 9, 0), (9, 9, 0), (9, 9, 2), (-9, 9, 2)],
        [(-9, 9, 2), (9, 9, 2), (9, 9, 3), (-9, 9, 3)],
    ],
    np.float32,
)


@cache
def _result(shot):
    write_environment(shot, Path(_folder.name), "street")
    return Environment.load(Path(_folder.name))


def environment(shot, height=1.6, **camera):
    """The shot's result, with a set of eight faces whose shape is known."""
    source = _result(shot)
    corners = np.arange(4 * len(QUADS), dtype=np.int32).reshape(-1, 4)
    faces = corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    quad = np.repeat(np.arange(len(QUADS)), 2)
    vertices = QUADS.reshape(-1, 3) * np.float32(height)
    camera = {"hfov_deg": 80, "pitch_deg": -10, "roll_deg": 0, "shift_x": 0, "shift_y": 0} | camera
    frame = replace(source.frames[0], camera=replace(source.camera, **camera))
    return replace(
        source,
        frames=(replace(frame, position=(0, 0, height)),),
        calibration=source.calibration | {"wall_azimuth_deg": None} | camera,
        mesh=Mesh(vertices, faces, quad == 0, quad == 3, np.zeros_like(vertices)),
        light_groups=np.full(len(faces), -1, np.int32),
        light_strengths=np.zeros(0, np.float32),
        foot=(0, 2.5 * height, 0),
        radius=0.2 * height,
    )


def build(scene, source, **choices):
    """As the worker would have it: the plate is sent only to a rig that lacks it."""
    if part_of(scene, "Plate") and scene["pano_extrapolate_rig"]["plate_id"] == source.plate_id:
        source = replace(source, plate=None)
    build_rig(scene, scene.view_layers[0], source, Matrix.Identity(4), **choices)
    scene.view_layers[0].update()


def state(part):
    return Fingerprint.of(part, {})


def states(scene):
    """Every part, with what it is like."""
    return {role: (part, state(part)) for role, part in parts_of(scene).items()}


def pixel_of(scene, point):
    """Where Blender's own camera shows a point."""
    scene.view_layers[0].update()
    u, v, _ = world_to_camera_view(scene, scene.camera, Vector(point))
    return u * scene.render.resolution_x, (1 - v) * scene.render.resolution_y


def add_box(foot, size=0.5):
    """A cube whose origin is the middle of its base."""
    bpy.ops.mesh.primitive_cube_add(size=size, location=foot)
    bpy.context.object.data.transform(Matrix.Translation((0, 0, size / 2)))
    return bpy.context.object


def node_of(owner, kind):
    return next(node for node in getattr(owner, "node_tree", owner).nodes if node.type == kind)


def reopen(path):
    bpy.ops.wm.save_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.context.scene

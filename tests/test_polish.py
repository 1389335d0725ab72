"""A polished floor mirrors objects, and changes nothing else."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from helpers import codes, render
from known_room import build, describe, empty_scene
from rigging import add_box, pixel_of

from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.owned import parts_of
from pano_extrapolate.scene.placing import drop
from pano_extrapolate.scene.render import use_draft_quality
from pano_extrapolate.scene.viewpoint import Viewpoint


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    return describe(tmp_path_factory.mktemp("room"))


def test_a_polished_floor_mirrors_an_object_and_is_the_plate_without_one(room, tmp_path):
    use_draft_quality(empty_scene(), samples=8)
    scene = build(replace(room, gloss=0.0))
    matt_parts = parts_of(scene).keys()
    box = add_box((0, 3, 0))
    box.active_material = bpy.data.materials.new("Blue")
    nodes = cleared(box.active_material)
    nodes.add("ShaderNodeOutputMaterial", {0: nodes("ShaderNodeEmission", {0: (0, 0, 1, 1)})})
    matt = render(tmp_path / "a.png")
    build(replace(room, gloss=1.0))
    change = render(tmp_path / "a.png") - matt
    x, y = map(int, pixel_of(scene, (0, 2.75, -0.3)))
    red, _, blue = change[y - 1 : y + 2, x - 1 : x + 2].mean((0, 1))
    assert blue > 20 and red < -5 and np.abs(change[:, :20]).mean() < 1
    box.hide_render = True
    assert np.array_equal(render(tmp_path / "a.png"), codes(room.folder / room.plate))
    assert parts_of(build(replace(room, gloss=0.0))).keys() == matt_parts


def test_a_dropped_object_leans_with_a_sloping_ground(room):
    slope = (0.05, 0.15)
    vertices = room.mesh.vertices.copy()
    vertices[:, 2] += vertices[:, :2] @ slope
    empty_scene()
    scene = build(replace(room, slope=slope, mesh=replace(room.mesh, vertices=vertices)))
    box = add_box((0, 0, 0))
    viewpoint = Viewpoint.of(scene)
    drop(scene, [box], viewpoint.position, viewpoint.ray((48, 50)))
    corners = np.array([box.matrix_world @ vertex.co for vertex in box.data.vertices])
    assert np.allclose(np.sort(corners[:, 2] - corners[:, :2] @ slope)[:4], 0, atol=1e-3)

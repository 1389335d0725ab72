"""The rig fits the scene that it is in, and objects keep their place in the picture."""

import math
from dataclasses import replace
from itertools import pairwise

import bpy
import numpy as np
import pytest
from helpers import buttons, cameras
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Matrix, Vector
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.panels.overlay import guide_lines
from rigging import add_box, build, environment, pixel_of, reopen

from pano_extrapolate.scene.edits import find_edits
from pano_extrapolate.scene.models import add_model
from pano_extrapolate.scene.owned import Owned, part_of
from pano_extrapolate.scene.placing import drop, extent, world_points
from pano_extrapolate.scene.probes import add_probes
from pano_extrapolate.scene.viewpoint import Viewpoint


@pytest.fixture
def rigged(scene, shot):
    build(scene, environment(shot))
    return scene


def drop_at(scene, objects, pixel):
    viewpoint = Viewpoint.of(scene)
    drop(scene, objects, viewpoint.position, viewpoint.ray(pixel))


@given(cameras, st.floats(-3, 3), st.floats(0.1, 1000), st.floats(0, 48), st.floats(0, 48))
def test_a_pixels_ray_comes_back_to_it(camera, turn, scale, x, y):
    anchor = Matrix.Translation((3, -2, 0)) @ Matrix.Rotation(turn, 4, "Z") @ Matrix.Scale(scale, 4)
    viewpoint = Viewpoint(camera, 1.6, anchor)
    point = viewpoint.position + 5 * scale * viewpoint.ray((x, y))
    assert viewpoint.pixel(point) == pytest.approx((x, y), abs=0.01)


@pytest.mark.parametrize("unit", [0.001, 0.01, 10])
def test_the_rig_has_its_true_size_in_any_unit(scene, shot, unit):
    scene.unit_settings.scale_length = unit
    build(scene, environment(shot))
    buttons.add_probes()
    lens = scene.camera.data
    assert scene.camera.location.z * unit == pytest.approx(1.6)
    assert scene.camera.scale[:] == pytest.approx((1, 1, 1))
    assert (lens.clip_start * unit, lens.clip_end * unit) == pytest.approx((0.01, 10_000))
    assert world_points([part_of(scene, "Set")]).max() * unit == pytest.approx(14.4)
    assert part_of(scene, "Chrome Ball").location[:] == pytest.approx((0, 4 / unit, 0.32 / unit))
    assert guide_lines(scene)["horizon"][0].z * unit == pytest.approx(1.6)
    settings = scene.pano_extrapolate
    settings.camera_height = 2 / unit
    assert settings.options().camera_height == pytest.approx(2)
    assert scene.camera.location.z * unit == pytest.approx(2)


def test_a_height_locked_before_the_first_press_is_in_metres_too(scene):
    scene.unit_settings.scale_length = 0.01
    scene.pano_extrapolate.hold_camera_height = True
    assert scene.pano_extrapolate.options().camera_height == pytest.approx(1.6)


def test_timeline_markers_use_the_rigs_camera_and_are_given_back(scene, shot, tmp_path):
    second = bpy.data.objects.new("Second", scene.camera.data)
    scene.collection.objects.link(second)
    for frame, camera in ((1, scene.camera), (9, second), (12, None)):
        scene.timeline_markers.new("Cut", frame=frame).camera = camera
    build(scene, environment(shot))
    scene.frame_set(10)
    assert scene.camera == part_of(scene, "Camera")
    scene.timeline_markers[1].frame = 8
    scene = reopen(tmp_path / "a.blend")
    buttons.remove_rig()
    names = [marker.camera and marker.camera.name for marker in scene.timeline_markers]
    assert names == ["Camera", "Second", None]


@pytest.mark.parametrize("change", [{"height": 4}, {"pitch_deg": -16}, {"hfov_deg": 60}])
def test_objects_keep_their_place_in_the_picture(rigged, shot, change):
    buttons.add_probes()
    on_ground, on_table = add_box((-2, 5, 0)), add_box((2.4, 4, 0.8), 0.2)
    flying, stacked = add_box((0, 6, 2)), add_box((-2, 5, 0.5), 0.2)
    on_ground.keyframe_insert("location")
    behind = add_box((0, -3, 0))
    probe = part_of(rigged, "Chrome Ball")
    carried = on_ground, on_table, flying, probe
    pixels = [pixel_of(rigged, extent([obj])[0]) for obj in carried]
    build(rigged, environment(shot, **change))
    rigged.frame_set(2)
    feet = [extent([obj])[0] for obj in carried]
    assert np.allclose([pixel_of(rigged, foot) for foot in feet], pixels, atol=0.1)
    assert feet[0].z == pytest.approx(0, abs=1e-4) and feet[3].z == pytest.approx(0, abs=1e-4)
    assert extent([stacked])[0][:] == pytest.approx(feet[0] + Vector((0, 0, 0.5)), abs=1e-4)
    assert on_ground.scale.x == 1 and behind.location.y == -3 and not find_edits(Owned(rigged))
    if "height" in change:
        assert feet[1].z == pytest.approx(2) and probe.scale.x == pytest.approx(0.8)


def test_an_object_stays_on_ground_that_comes_to_slope_or_is_levelled(rigged, shot):
    level = environment(shot)
    box = add_box((0, 0, 0))
    drop_at(rigged, [box], (100, 150))
    start = box.matrix_basis.copy()
    build(rigged, replace(level, slope=(0, 0.1)))
    assert box.location.z == pytest.approx(0.1 * box.location.y, abs=1e-4)
    assert box.rotation_euler.x == pytest.approx(math.atan(0.1), abs=1e-4)
    assert pixel_of(rigged, box.location) == pytest.approx((100, 150), abs=0.1)
    build(rigged, level)
    assert np.allclose(box.matrix_basis, start, atol=1e-4)


@pytest.mark.parametrize("heading", [0, 0.7])
def test_an_object_lies_on_a_slope_however_often_it_is_dropped_and_turned(scene, shot, heading):
    slope = (0.05, 0.2)
    build(scene, replace(environment(shot), slope=slope))
    part_of(scene, "Set").data.clear_geometry()  # which is level here
    box = add_box((0, 0, 0))
    for pixel in ((100, 150), (180, 160), (140, 140)):
        box.matrix_basis = Matrix.Rotation(heading, 4, "Z") @ box.matrix_basis
        bpy.context.view_layer.update()
        drop_at(scene, [box], pixel)
        corners = world_points([box])
        assert np.allclose(np.sort(corners[:, 2] - corners[:, :2] @ slope)[:4], 0, atol=1e-3)


def test_round_a_matched_camera_only_dropped_objects_are_carried(rigged, shot):
    matched, dropped = add_box((-2, 5, 0)), add_box((0, 0, 0))
    drop_at(rigged, [dropped], (144, 150))
    distance = dropped.location.y
    build(rigged, environment(shot, height=3.2), matched_camera=rigged.objects["Camera"])
    assert matched.location.y == 5 and dropped.location.y == pytest.approx(2 * distance, 1e-4)


def test_ground_takes_a_drop_where_the_set_is_hidden_or_has_a_gap(rigged):
    box = add_box((0, 0, 0))
    part_of(rigged, "Set").hide_viewport = True
    drop_at(rigged, [box], pixel_of(rigged, (2.4, 4, 0.8)))
    assert box.location[:] == pytest.approx((2.4, 4, 0.8), abs=1e-3)
    part_of(rigged, "Set").data.clear_geometry()
    for point in ((1, 5, 0), (0, 14.4, 4)):
        drop_at(rigged, [box], pixel_of(rigged, point))
        assert box.location[:] == pytest.approx(point, abs=1e-3)
    with pytest.raises(PanoError, match="only sky"):
        drop_at(rigged, [box], (144, 0))
    with pytest.raises(PanoError, match="not the rig's own"):
        drop_at(rigged, [box, rigged.camera], (144, 150))


def test_the_grid_and_a_newly_dropped_object_line_up_with_the_walls(scene, shot):
    source = environment(shot)
    build(scene, replace(source, calibration=source.calibration | {"wall_azimuth_deg": 30}))
    fresh, turned = add_box((0, 0, 0)), add_box((0, 0, 0))
    turned.rotation_euler.z = 1
    for obj in (fresh, fresh, turned):
        drop_at(scene, [obj], (144, 150))
    start, end = guide_lines(scene)["grid"][:2]
    assert math.degrees(math.atan2(*(end - start).xy)) == pytest.approx(30)
    assert fresh.rotation_euler.z == pytest.approx(math.radians(-30))
    assert turned.rotation_euler.z == pytest.approx(1)
    assert pixel_of(scene, fresh.location) == pytest.approx((144, 150), abs=0.01)


def hidden_collection(name):
    collection = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(collection)
    collection.objects.link(bpy.data.objects.new(name, add_box((50, 0, 0), 90).data))
    bpy.data.objects.remove(bpy.context.object)
    return collection


def keyframed(model):
    for frame, model.location.x in ((1, 0), (9, 500)):
        model.keyframe_insert("location", frame=frame)
    model.keyframe_insert("scale")
    bpy.context.scene.frame_set(9)


def with_hidden_things(_model):
    hidden_collection("Hidden").hide_render = True
    hidden_collection("Excluded")
    bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True
    add_box((0, 0, -99), 99).hide_render = True
    bpy.data.objects.new("Unlinked", bpy.context.object.data).use_fake_user = True


def hidden_in_viewport(model):
    model.hide_viewport = True


def instanced_by_nodes(model):
    group = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeGeometryToInstance", "NodeGroupOutput"
    nodes = [group.nodes.new(kind) for kind in kinds]
    for start, end in pairwise(nodes):
        group.links.new(start.outputs[0], end.inputs[0])
    model.modifiers.new("Scatter", "NODES").node_group = group


def instanced_collection(model):
    parts = bpy.data.collections.new("Parts")
    model.users_collection[0].objects.unlink(model)
    parts.objects.link(model)
    bpy.context.scene.collection.children.link(parts)
    bpy.ops.object.collection_instance_add(collection="Parts", location=(5, 5, 5))
    bpy.context.view_layer.layer_collection.children["Parts"].exclude = True


def in_centimetres(model):
    bpy.context.scene.unit_settings.scale_length = 0.01
    model.scale = (100, 100, 100)


MODELS = [
    *(keyframed, with_hidden_things, hidden_in_viewport),
    *(instanced_by_nodes, instanced_collection, in_centimetres),
]


def stand_model(shot, path, **choices):
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    build(scene, environment(shot))
    add_model(scene, path, **choices)
    scene.frame_set(scene.frame_current)
    return extent(obj for obj in scene.objects if not obj.is_shadow_catcher)


@pytest.mark.parametrize("prepare", MODELS)
def test_a_model_is_stood_as_its_own_file_renders_it(scene, shot, tmp_path, prepare):
    bpy.ops.wm.read_homefile(use_empty=True)
    prepare(add_box((9, 9, 9), 2))
    bpy.ops.wm.save_mainfile(filepath=str(tmp_path / "model.blend"))
    foot, longest = stand_model(shot, tmp_path / "model.blend", size="true")
    assert foot[:] == pytest.approx((0, 4, 0), abs=1e-3) and longest == pytest.approx(2, 1e-3)


def test_a_model_or_the_probes_stand_at_a_pixel(rigged, shot, tmp_path):
    pixel = pixel_of(rigged, (2.4, 4, 0.8))
    add_probes(rigged, pixel)
    assert extent([part_of(rigged, "Chrome Ball")])[0][:] == pytest.approx((2.4, 4, 0.8), abs=1e-3)
    with pytest.raises(PanoError, match="outside the photo, which is 288x192"):
        add_probes(rigged, (300, 10))
    add_box((9, 9, 9), 2)
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "box.obj"), export_selected_objects=True)
    foot, longest = stand_model(shot, tmp_path / "box.obj", at=pixel, size=0.3)
    assert foot[:] == pytest.approx((2.4, 4, 0.8), abs=1e-3) and longest == pytest.approx(0.3, 1e-3)

import random
from dataclasses import replace

import bpy
import numpy as np
import pytest
import torch
import transformers
from helpers import room_distance, run
from hypothesis import given, settings
from hypothesis import strategies as st
from pano_extrapolate.core.depth.estimate import DepthModels
from pano_extrapolate.core.depth.fusion import fuse
from pano_extrapolate.core.depth.geometry import join, settle
from pano_extrapolate.core.depth.hub import adopt
from pano_extrapolate.core.depth.meshing import build_mesh
from pano_extrapolate.core.depth.view import DepthView, sphere_cameras
from pano_extrapolate.core.environment.placement import choose_placement
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.inference.runtime import Runtime, load_onnx
from pano_extrapolate.core.io.model_file import read_model, write_model
from pano_extrapolate.core.lighting.irradiance import ground_light
from pano_extrapolate.core.lighting.key import KeyLight
from pano_extrapolate.core.lighting.panorama import Panorama
from pano_extrapolate.core.networks.depth import ViewDepth, ViewDepthConfig
from pano_extrapolate.core.networks.loading import save_network
from pano_extrapolate.core.training.depth_data import Surroundings, depth_target, sphere_examples
from pano_extrapolate.core.training.depth_loss import gradient_loss

PLATE = Camera(240, 160, 70, -20, 4)


def exact_view(camera, log_scale=0.0, open_sky=False):
    rays = camera.rays()
    depth = room_distance(rays)
    heights = rays[..., 2] * depth
    sky = (heights > 0.799) & open_sky
    log_depth = np.where(sky, 9, np.log(depth) + log_scale)
    return DepthView(camera, *np.array([log_depth, sky, heights < -0.999], np.float32))


@pytest.fixture(scope="module")
def room():
    """Exact shapes at wrong scales."""
    return join(
        settle(exact_view(PLATE, 0.4)),
        fuse([exact_view(c, -0.3) for c in sphere_cameras()], 128),
        1.5,
    )


@settings(max_examples=6)
@given(st.lists(st.floats(-2, 2), min_size=12, max_size=12), st.booleans())
def test_fusion_recovers_exact_depths_from_any_scales(log_scales, open_sky):
    views = [exact_view(*pair, open_sky) for pair in zip(sphere_cameras(), log_scales, strict=True)]
    fused = fuse(views, 64)
    errors = (fused.log_distance - np.log(room_distance(sphere.directions(64))))[fused.sky < 0.01]
    assert np.abs(errors - np.median(errors)).mean() < 0.01


def test_the_set_is_in_metres_from_the_camera_height(room):
    assert np.abs(room.plate_depth / room_distance(PLATE.rays()) / 1.5 - 1).mean() < 0.02
    assert np.abs(room.distance / room_distance(sphere.directions(256)) / 1.5 - 1).mean() < 0.03


def test_a_room_gives_a_closed_mesh_that_faces_the_camera_with_a_flat_floor(room):
    mesh = build_mesh(room, np.ones((8, 16, 3), np.float32))
    edges = np.sort(mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)).astype(np.int64)
    assert (np.unique(edges @ [len(mesh.vertices), 1], return_counts=True)[1] == 2).all()
    a, b, c = (mesh.vertices.astype(float) - room.capture_point)[mesh.faces.T]
    assert ((np.cross(b - a, c - a) * a).sum(1) < 0).all()
    assert mesh.is_ground.mean() > 0.3 and not mesh.vertices[mesh.faces[mesh.is_ground], 2].any()
    assert mesh.is_skirt.mean() < 0.001


def test_no_face_joins_a_post_to_its_background_and_the_probes_avoid_it(room):
    depth, ground = room.plate_depth.copy(), room.plate_ground.copy()
    depth[:, 100:140], ground[:, 100:140] = 1, 0
    blocked = replace(room, plate_depth=depth, plate_ground=ground)
    mesh = build_mesh(blocked, np.ones((8, 16, 3), np.float32))
    depths = PLATE.depth(mesh.vertices - room.capture_point)[mesh.faces[~mesh.is_skirt]]
    on_post = np.isclose(depths, 1, atol=1e-4).sum(1) >= 2
    assert on_post.sum() > 200 and depths[on_post].max() < 1.5
    columns = [
        PLATE.project(choose_placement(each).foot - room.capture_point)[0]
        for each in (room, blocked)
    ]
    assert abs(columns[0] - 120) < 15 and abs(columns[1] - 120) > 45


def test_a_floor_under_even_light_and_a_sun_is_lit_as_theory_says(room):
    sun = KeyLight(np.array([0, 0.8, 0.6], np.float32), 1, np.full(3, np.pi, np.float32))
    light = ground_light(Panorama(np.full((64, 128, 3), 0.5, np.float32), sun), room)
    assert np.allclose(light, 0.5 + 0.6, rtol=1e-3)


def test_the_gradient_loss_is_demons_and_ignores_scale():
    truth, made = torch.rand(2, 1, 2, 2, generator=torch.Generator().manual_seed(0))
    known = torch.ones_like(truth)

    def differences(log_depth):
        f = (-log_depth[0]).exp()
        return torch.stack([(f[i] - f[0, 0]) / (f[i] + f[0, 0]) for i in ((1, 0), (0, 1))])

    expected = (differences(made) - differences(truth)).norm().item()
    assert gradient_loss(made + 3, truth, known).item() == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("encode", "is_disparity"),
    [(lambda d: 7 * d, False), (lambda d: 7 / d, True), (lambda d: 7 / d - 1.2, True)],
    ids=["depth", "disparity", "shifted disparity"],
)
def test_another_models_output_is_read_in_its_own_terms(encode, is_disparity):
    truth = exact_view(PLATE)
    noise = np.random.default_rng(0).normal(0, 0.05, truth.sky.shape).astype(np.float32)
    ours = replace(truth, log_depth=truth.log_depth + noise)
    adopted = adopt(ours, encode(np.exp(truth.log_depth)), is_disparity)
    assert np.abs(adopted.log_depth - truth.log_depth).max() < 0.03


def glpn():
    config = transformers.GLPNConfig(hidden_sizes=[8, 16, 40, 64], depths=[1] * 4)
    return transformers.GLPNForDepthEstimation(config), transformers.GLPNImageProcessorPil()


def depth_anything():
    backbone = transformers.Dinov2Config(
        hidden_size=24, num_hidden_layers=4, out_indices=[1, 2, 3, 4], reshape_hidden_states=False
    )
    sizes = {"reassemble_hidden_size": 24, "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}
    config = transformers.DepthAnythingConfig(backbone_config=backbone, **sizes)
    processor = transformers.DPTImageProcessorPil(size={"height": 518, "width": 518})
    return transformers.DepthAnythingForDepthEstimation(config), processor


@pytest.mark.slow
@pytest.mark.parametrize(("make", "is_disparity"), [(glpn, False), (depth_anything, True)])
def test_transformers_depth_models_load_from_a_folder_and_export(
    tmp_path, shot, make, is_disparity
):
    torch.manual_seed(0)
    model, processor = make()
    for name, weight in model.named_parameters():  # fresh ones predict almost a constant
        weight.data *= 5 if weight.ndim == 4 and "backbone" not in name else 1
    for part in (model, processor):
        part.save_pretrained(tmp_path)
    assert run("export", tmp_path, "-o", tmp_path / "zip") == 0
    choices = ((tmp_path, shot.runtime), (tmp_path / "zip", Runtime(load_onnx)))
    picture = shot.plate.srgb((512, 512))
    (ours, kind), (exported, exported_kind) = (
        DepthModels.named(str(folder), runtime).hub.predict(picture) for folder, runtime in choices
    )
    assert kind == exported_kind == is_disparity
    assert np.corrcoef(ours.ravel(), exported.ravel())[0, 1] > 0.9
    depth = shot.edited(replace(shot.options, depth_model=str(tmp_path))).geometry.plate_depth
    assert (depth > 0).all() and not np.array_equal(depth, shot.geometry.plate_depth)


def test_the_shipped_models_find_a_streets_ground_and_sky(shot):
    geometry = shot.geometry
    assert geometry.plate_ground[-60:].mean() > 0.9 and geometry.ground[-40:].mean() > 0.9
    assert np.isinf(geometry.distance[:20]).mean() > 0.5
    assert np.median(geometry.distance[-1]) == pytest.approx(geometry.camera_height, rel=0.02)
    assert choose_placement(geometry).foot[2] == 0


def test_a_restaged_room_is_another_room_with_a_flat_floor():
    rays = sphere.directions(256)
    room = Surroundings.of(
        np.ones((256, 512, 3), np.float32), depth_target(room_distance(rays), rays)
    )
    ceilings = []
    for example in sphere_examples([room], 3, random.Random(0)):
        heights = np.exp(example.targets["target"][..., 0]) * sphere.directions(64)[..., 2]
        assert np.allclose(heights[-12:], -1, atol=0.02) and np.ptp(heights[:12]) < 0.03
        ceilings.append(heights[0, 0])
    assert np.ptp(ceilings) > 0.05


def test_a_segformer_from_the_first_release_still_reads_the_plate_and_the_views(tmp_path, shot):
    save_network(ViewDepth(ViewDepthConfig(refines=False)), tmp_path, "view_depth")
    tensors, settings = read_model(tmp_path / "view_depth.safetensors")
    del settings["refines"]
    write_model(tmp_path / "view_depth.safetensors", tensors, settings)
    old = shot.edited(replace(shot.options, depth_model=str(tmp_path)))
    assert np.isfinite(old.around.log_distance).all()
    assert not np.allclose(old.plate_view.log_depth, shot.plate_view.log_depth, atol=0.1)


@pytest.mark.parametrize("suffix", ["glb", "obj"])
def test_a_simplified_mesh_opens_in_open3d_and_upright_in_blender(tmp_path, street, suffix):
    import open3d

    options = "--width", 256, "--max-faces", 3000, "--mesh-format", suffix
    assert run("reconstruct", street, "-o", tmp_path, *options) == 0
    ply = open3d.io.read_triangle_mesh(str(tmp_path / "street/mesh.ply"))
    assert 2000 < len(ply.triangles) <= 3000 and np.ptp(ply.vertex_colors) > 0.5
    bpy.ops.wm.read_homefile(use_empty=True)
    load = bpy.ops.wm.obj_import if suffix == "obj" else bpy.ops.import_scene.gltf
    load(filepath=str(tmp_path / f"street/mesh.{suffix}"))
    (obj,) = (obj for obj in bpy.data.objects if obj.type == "MESH")
    bpy.context.view_layer.update()
    points = np.array([obj.matrix_world @ vertex.co for vertex in obj.data.vertices])
    assert np.allclose(points.max(0), ply.get_max_bound(), atol=0.01) and obj.data.color_attributes

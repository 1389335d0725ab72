from dataclasses import replace

import bpy
import cv2
import numpy as np
import pytest
from helpers import cameras
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.geometry import lens, sphere
from pano_extrapolate.core.geometry.camera import Camera, field_of_view

from pano_extrapolate.scene.camera import match_camera, set_resolution
from pano_extrapolate.scene.lens_nodes import distorted_depth
from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.render import render_passes

ANGLES = np.radians(np.arange(0, 86, 5, dtype=np.float32))
FISHEYE_180 = Camera(64, 48, field_of_view(np.pi, 1), -20, 5, distortion=lens.EQUIDISTANT)
BARREL = Camera(64, 48, 75, -15, 3, shift_x=0.1, shift_y=-0.15, distortion=-0.09)
distorted_cameras = st.builds(replace, cameras, distortion=st.floats(-0.36, 0.1))


@pytest.mark.parametrize(
    ("k1", "radii"),
    [
        (0, np.tan(ANGLES)),
        (-1 / 4, 2 * np.tan(ANGLES / 2)),
        (-1 / 3, ANGLES),
        (-3 / 8, 2 * np.sin(ANGLES / 2)),
        (-1 / 2, np.sin(ANGLES)),
    ],
)
def test_k1_gives_the_classic_projections(k1, radii):
    assert lens.radius_at(ANGLES, k1) == pytest.approx(radii, rel=1e-4)
    assert lens.angle_at(radii, k1) == pytest.approx(ANGLES, abs=1e-4)
    slopes = (lens.radius_at(ANGLES + 1e-3, k1) - lens.radius_at(ANGLES - 1e-3, k1)) / 2e-3
    assert lens.stretch_at(radii, k1) == pytest.approx(slopes, rel=0.01)


@pytest.mark.parametrize("k1", [-0.6, -0.1, 0.2])
def test_near_the_axis_k1_is_opencvs(k1):
    camera = Camera(1000, 800, 20, distortion=k1)
    matrix = np.array([[camera.focal, 0, 500], [0, camera.focal, 400], [0, 0, 1]])
    theirs, _ = cv2.projectPoints(
        np.array([[0.1, 0.08, 1]]), np.zeros(3), np.zeros(3), matrix, np.array([k1, 0, 0, 0])
    )
    ours = camera.project(np.array([0.1, 1, -0.08], np.float32))
    assert ours == pytest.approx(theirs.ravel(), abs=0.05)


@given(distorted_cameras)
def test_projection_undoes_unprojection_within_the_rim(camera):
    y, x = np.mgrid[: camera.height, : camera.width] + 0.5
    inside = camera.inset(x, y) > 0
    rays = camera.rays()
    assert np.allclose(np.stack(camera.project(rays))[:, inside], [x[inside], y[inside]], atol=0.02)
    assert np.allclose(camera.depth(rays), 1, atol=1e-4)
    assert np.allclose(camera.cropped(5, 9, 40, 20).rays(), rays[9:20, 5:40], atol=2e-3)


@pytest.mark.parametrize("pitch", [0, -40, -90])
def test_a_circular_fisheye_is_read_to_just_within_its_rim(pitch):
    camera = replace(FISHEYE_180, height=64, pitch_deg=pitch)
    rays = sphere.directions(96)
    inside = camera.inset(*camera.project(rays)) > 0
    assert (inside != (rays @ camera.axes[1] > np.cos(lens.IMAGE_CIRCLE))).mean() < 0.001
    assert inside[camera.footprint(96)].sum() == inside.sum()


@pytest.mark.parametrize(
    "camera", [BARREL, BARREL.cropped(30, 4, 54, 44), FISHEYE_180, replace(BARREL, distortion=0.04)]
)
def test_cycles_and_the_shader_bend_rays_as_the_engine_does(scene, camera):
    """The world shows where the shader puts each of Cycles' rays, which must be on its pixel."""
    nodes = cleared(scene.world)
    ray = nodes.add("ShaderNodeTexCoord").outputs["Generated"]
    right, forward, up = (nodes.vector("DOT_PRODUCT", ray, axis) for axis in camera.axes)
    depth = distorted_depth(nodes, right, forward, up, camera.distortion)
    slopes = nodes("ShaderNodeCombineXYZ", {0: right, 1: up})
    colour = nodes.vector("ADD", nodes.vector("DIVIDE", slopes, depth), (3, 3, 3))
    nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: colour})})
    scene.render.engine = "CYCLES"
    scene.cycles.use_denoising = False
    scene.world.cycles.sampling_method = "NONE"
    scene.cycles.filter_width = 0.01
    match_camera(bpy.data.objects["Camera"], camera, (0, 0, 0))
    set_resolution(scene, camera.width, camera.height)
    shown = (render_passes(scene)["Combined"][..., :2] - 3) * camera.focal * (1, -1)
    y, x = np.mgrid[: camera.height, : camera.width] + 0.5
    misses = np.abs(shown + camera.principal_point - np.dstack([x, y]))[camera.inset(x, y) > 0.1]
    assert np.quantile(misses, 0.99) < 0.05  # the odd sample strays further

from dataclasses import replace

import numpy as np
import pytest
from helpers import cameras
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.blending import push_pull_fill
from pano_extrapolate.core.imaging.colour import to_bytes, to_linear


@pytest.mark.parametrize(
    ("ray", "position"),
    [
        ((0, 1, 0), (100, 50)),
        ((1, 0, 0), (150, 50)),
        ((-1, 0, 0), (50, 50)),
        ((0, 1, 1), (100, 25)),
    ],
)
def test_axes_lie_where_the_manual_says(ray, position):
    assert sphere.to_pixels(np.array(ray, np.float32), 100) == pytest.approx(position)


def test_positive_pitch_looks_up_and_positive_roll_lowers_the_right_horizon():
    horizon = np.array([[-0.3, 1, 0], [0.3, 1, 0]], np.float32)
    assert (Camera(100, 100, 60, pitch_deg=10).project(horizon)[1] > 50).all()
    left, right = Camera(100, 100, 60, roll_deg=10).project(horizon)[1]
    assert right > 50 > left


@given(cameras)
def test_projection_undoes_unprojection(camera):
    x, y = camera.project(camera.rays())
    assert np.allclose(x, np.arange(camera.width) + 0.5, atol=0.01)
    assert np.allclose(y.T, np.arange(camera.height) + 0.5, atol=0.01)


@given(cameras)
def test_a_cropped_camera_sees_the_same_rays(camera):
    assert np.allclose(camera.cropped(5, 9, 40, 20).rays(), camera.rays()[9:20, 5:40], atol=1e-4)


@given(cameras, st.floats(-90, 90))
def test_the_footprint_holds_the_whole_frame(camera, pitch):
    camera = replace(camera, pitch_deg=pitch)
    inside = camera.inset(*camera.project(sphere.directions(96))) > 0
    assert inside[camera.footprint(96)].sum() == inside.sum()


@given(st.integers(1, 31))
def test_enlarging_and_blurring_have_no_seam(shift):
    panorama = np.random.default_rng(0).random((16, 32, 3), np.float32)
    turned = np.roll(panorama, shift, 1)
    assert np.allclose(
        sphere.resize(turned, 64), np.roll(sphere.resize(panorama, 64), 4 * shift, 1)
    )
    assert np.allclose(sphere.blur(turned, 9), np.roll(sphere.blur(panorama, 9), shift, 1))


def test_solid_angles_add_up_to_the_sphere():
    assert sphere.solid_angles(33).sum() * 66 == pytest.approx(4 * np.pi)


def test_every_srgb_code_survives_a_round_trip():
    codes = np.arange(256, dtype=np.uint8)
    assert (to_bytes(to_linear(codes)) == codes).all()


def test_a_correction_is_continuous_at_its_edge_and_fades():
    known = np.zeros((64, 256), bool)
    known[:, :40] = True
    row = push_pull_fill(np.full(known.shape, 2, np.float32), known, levels=4)[32]
    assert row[:41] == pytest.approx(2, abs=0.05)
    assert np.abs(np.diff(row)).max() < 0.15
    assert row[-1] == 0

"""Metres: from the picture, or from a length that the artist knows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.depth.geometry import settle
from pano_extrapolate.core.depth.scale import estimate_height, height_from_length
from pano_extrapolate.core.depth.view import DepthView
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry.camera import Camera

CAMERA = Camera(160, 120, 70, pitch_deg=-18)


def bare_ground():
    drop = -CAMERA.rays()[..., 2]
    is_sky = (drop < 0.02).astype(np.float32)
    return DepthView(CAMERA, -np.log(np.maximum(drop, 0.02)), is_sky, 1 - is_sky)


def height_by(first, second, camera_height, estimate):
    rays = np.array([first, second], np.float32) - (0, 0, camera_height)
    rays /= rays @ CAMERA.axes[1][:, None]
    metres = np.linalg.norm(np.subtract(first, second))
    return height_from_length(bare_ground(), rays.astype(np.float32), metres, estimate)


@given(st.floats(0.2, 5), st.floats(-0.8, 0.8), st.floats(0.3, 1.2), st.floats(0.7, 1.4))
def test_a_post_gives_the_scale_though_the_depth_map_misses_it(height, x, tall, wrong):
    foot, top = (np.array([x, 3, z]) * height for z in (0, tall))
    assert height_by(top, foot, height, wrong * height) == pytest.approx(height, rel=0.02)


@pytest.mark.parametrize("far_end", [(1, 3, 0), (0, 5, 0)], ids=["across", "straight ahead"])
def test_a_length_on_the_ground_gives_the_scale(far_end):
    assert height_by((0, 3, 0), far_end, 1.4, 1.6) == pytest.approx(1.4, rel=0.02)


def test_a_mark_in_the_sky_is_refused():
    with pytest.raises(PanoError, match="in the sky"):
        height_by((0, 3, 0), (1.5, 4, 1.7), 1.4, 1.6)


def test_a_reading_near_eye_level_is_drawn_to_it_and_a_close_up_is_not():
    view = bare_ground()
    median = np.exp(np.median(view.log_depth[view.sky < 0.5]))
    assert 1.6 < estimate_height(settle(view), 2.1 * median, 0.25) < 1.8
    assert estimate_height(settle(view), 0.35 * median, 0.25) == pytest.approx(0.35, rel=0.1)


def test_a_reading_over_a_raised_surface_is_not_drawn_to_eye_level():
    view = bare_ground()
    median = np.exp(np.median(view.log_depth[view.sky < 0.5]))
    raised = settle(replace(view, log_depth=view.log_depth + np.log(np.float32(0.6))))
    assert raised.drop == pytest.approx(0.6, rel=0.02)
    assert estimate_height(raised, 1.1 * median, 0.25, indoors=1) == pytest.approx(1.1, rel=0.03)
    assert estimate_height(settle(view), 1.1 * median, 0.25, indoors=1) > 1.3
    assert estimate_height(raised, 1.1 * median, 0.25, indoors=0) > 1.3  # a field is no table


@pytest.mark.parametrize(
    ("hfov", "indoors", "drop", "is_still_life"),
    [(35, 1, 0.6, True), (35, 0, 0.6, False), (75, 1, 0.6, False), (35, 1, 1, False)],
    ids=["table", "outdoors", "wide", "floor"],
)
def test_only_a_narrow_look_down_at_a_table_is_a_still_life(hfov, indoors, drop, is_still_life):
    camera = Camera(160, 120, hfov, pitch_deg=-40)
    depth = -1 / camera.rays()[..., 2]
    grounded = settle(DepthView(camera, np.log(drop * depth), 0 * depth, 1 + 0 * depth))
    height = estimate_height(grounded, 1.6 * np.median(depth), 0.25, indoors)
    assert 0.5 < height < 0.9 if is_still_life else height == pytest.approx(1.6, rel=0.01)

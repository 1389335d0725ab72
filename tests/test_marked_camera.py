"""The horizon and the lines that an artist draws."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import cameras
from hypothesis import assume, given
from pano_extrapolate.core.calibration.marked import Marks, fit_marks
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.geometry.marks import horizon_of, with_horizon
from pano_extrapolate.core.plate import Plate
from pano_extrapolate.core.plate.bars import Bars
from test_calibration import angles, solved

TRUTH = Camera(640, 480, 75, -20, 4, 35)
WRONG = Camera(640, 480, 50, -5, -3)
BLANK = Plate(np.zeros((480, 640, 3), np.uint8))
STARTS = np.float32([(0.2, 0.3), (0.7, 0.75), (0.65, 0.2), (0.3, 0.8)])  # shares of the frame


def edges(camera, axes, length=0.3):
    """A line along each named axis of the world, as this camera sees it."""
    found = []
    for index, axis in enumerate(axes):
        x, y = STARTS[index % len(STARTS)] * (camera.width, camera.height)
        start = camera.unproject(np.array(x), np.array(y))
        end = camera.project(start + length * np.eye(3, dtype=np.float32)["xyz".index(axis)])
        found.append((axis, float(x), float(y), *map(float, end)))
    return found


def horizon(camera):
    return tuple(horizon_of(camera).ravel().tolist())


@given(cameras)
def test_a_horizon_gives_the_pitch_and_roll_whichever_end_comes_first(camera):
    assume(abs(camera.pitch_deg) < 50)
    ends = horizon(camera)
    level = replace(camera, pitch_deg=0, roll_deg=0)
    for order in (ends, ends[2:] + ends[:2]):
        assert angles(with_horizon(level, order)) == pytest.approx(angles(camera), abs=0.01)


def test_a_horizon_leaves_the_lens_and_its_doubt_alone():
    before = solved(BLANK, WRONG, error_deg=4)
    truth = replace(TRUTH, hfov_deg=before.camera.hfov_deg)
    found = solved(BLANK, WRONG, error_deg=4, horizon=horizon(truth))
    assert angles(found.camera) == pytest.approx(angles(truth), abs=0.01)
    assert (len(before.unsure), len(before.doubts)) == (3, 3)
    assert found.sources == {"hfov_deg": "estimated", "pitch_deg": "user", "roll_deg": "user"}
    assert found.doubts == before.doubts[:1]


@pytest.mark.parametrize(
    ("truth", "axes"),
    [
        (TRUTH, "xxyy"),
        (replace(TRUTH, pitch_deg=-35), "zzxx"),
        (replace(TRUTH, hfov_deg=108, yaw_deg=130), "xxyyzz"),
        (replace(TRUTH, pitch_deg=-75), "xxyyzz"),
        (replace(TRUTH, distortion=-1 / 3), "xxyy"),
        (replace(TRUTH, shift_x=0.1, shift_y=-0.2), "xxyyzz"),
    ],
)
def test_lines_find_the_camera_from_a_wrong_estimate(truth, axes):
    found = fit_marks(replace(WRONG, distortion=truth.distortion), Marks(None, edges(truth, axes)))
    assert found.agrees and "pitch_deg" in found.settled
    assert angles(found.camera) == pytest.approx(angles(truth), abs=2.5)
    assert found.camera.shift_y == pytest.approx(truth.shift_y, abs=0.03)


def test_upright_lines_alone_keep_the_lens_and_set_the_tilt():
    found = fit_marks(replace(WRONG, hfov_deg=75), Marks(None, edges(TRUTH, "zz")))
    assert angles(found.camera) == pytest.approx(angles(TRUTH), abs=0.5)
    assert "hfov_deg" not in found.settled


def test_roughly_drawn_lines_on_a_wall_seen_head_on_keep_the_lens():
    lines = [("x", 100, 100, 500, 101), ("x", 100, 400, 500, 399.5)]
    lines += [("z", 100, 100, 101, 400), ("z", 500, 100, 499, 400)]
    found = fit_marks(WRONG, Marks(None, lines))
    assert angles(found.camera) == pytest.approx((50, 0, 0), abs=1)


def test_lines_clear_the_doubts_and_turn_the_ground_in_a_frame_with_bars():
    plate = replace(BLANK, bars=Bars(80, 0, 80, 0))
    lines = Marks(None, edges(TRUTH, "xxyyzz")).moved(80, 0).lines
    found = solved(plate, WRONG, error_deg=4, lines=lines)
    assert angles(found.camera) == pytest.approx(angles(TRUTH), abs=0.5)
    assert (found.doubts, found.unsure, found.errors) == ((), (), {})
    assert found.wall_azimuth_deg == pytest.approx(-35, abs=0.5)


@pytest.mark.parametrize(("stated", "used", "source"), [(75.5, 75.5, "exif"), (45, 75, "user")])
def test_lines_overrule_exif_only_if_they_must(stated, used, source):
    found = solved(replace(BLANK, exif_hfov_deg=stated), WRONG, lines=edges(TRUTH, "xxyyzz"))
    assert found.camera.hfov_deg == pytest.approx(used, abs=0.5)
    assert found.sources["hfov_deg"] == source


def test_a_held_value_stays_and_lines_that_cannot_fit_are_reported():
    found = solved(BLANK, WRONG, hfov=30, lines=edges(TRUTH, "xxyyzz"))
    assert found.camera.hfov_deg == 30
    assert "No camera fits all your marks" in found.doubts[0]

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pano_extrapolate.core.calibration.calibrate import calibrate
from pano_extrapolate.core.calibration.field import perspective_field
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.inference.features import Survey
from pano_extrapolate.core.inference.views import log_focal
from pano_extrapolate.core.plate import Plate

from pano_extrapolate.api import Options


def survey_that_believes(camera, error_deg=3.0):
    field = perspective_field(camera, (14, 18))
    errors = np.full_like(field, np.log(np.radians(error_deg)))
    survey = Survey(np.dstack([field, errors]), np.array([log_focal(camera), -2]), None, None)
    return lambda: survey


def tiled_room(camera):
    """A picture of three families of lines, at right angles in the world."""
    rays = camera.resized(3 * camera.width).rays()
    points = rays / (np.abs(rays) / [3.25, 4.25, 1.25]).max(-1, keepdims=True)
    squares = (np.floor(points * [1, 1, 1]).sum(-1) % 2 * 200 + 20).astype(np.uint8)
    grey = cv2.resize(squares, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return Plate(np.dstack([grey] * 3))


@pytest.mark.parametrize(
    "truth", [Camera(640, 480, 75, -12, 4, 30), Camera(480, 640, 55, 9, -7, 55, shift_y=0.1)]
)
def test_lines_correct_a_rough_estimate(truth):
    rough = replace(
        truth,
        hfov_deg=truth.hfov_deg + 7,
        pitch_deg=truth.pitch_deg + 3,
        roll_deg=truth.roll_deg - 2,
    )
    options = Options(shift_y=truth.shift_y)
    found = calibrate(tiled_room(truth), options, survey_that_believes(rough)).camera
    assert found.hfov_deg == pytest.approx(truth.hfov_deg, abs=1.5)
    assert found.pitch_deg == pytest.approx(truth.pitch_deg, abs=0.5)
    assert found.roll_deg == pytest.approx(truth.roll_deg, abs=0.2)


def test_a_head_on_wall_leaves_the_learned_lens_alone():
    truth = Camera(640, 480, 30)
    believed = replace(truth, hfov_deg=45)
    found = calibrate(tiled_room(truth), Options(), survey_that_believes(believed))
    assert found.camera.hfov_deg == pytest.approx(45, abs=2)


def test_a_blank_picture_keeps_the_estimate_and_its_doubt():
    blank, believed = Plate(np.zeros((480, 640, 3), np.uint8)), Camera(640, 480, 60, -8, 2)
    found = calibrate(blank, Options(), survey_that_believes(believed, error_deg=10))
    assert found.camera.pitch_deg == pytest.approx(-8, abs=0.2)
    assert {"pitch_deg", "roll_deg"} <= set(found.unsure)


def test_the_user_outranks_exif_which_outranks_the_estimate():
    truth = Camera(640, 480, 75, -12, 4, 30)
    plate, survey = replace(tiled_room(truth), exif_hfov_deg=74), survey_that_believes(truth)
    found = calibrate(plate, Options(roll=0), survey)
    assert (found.camera.hfov_deg, found.camera.roll_deg) == (74, 0)
    assert found.sources == {"hfov_deg": "exif", "pitch_deg": "estimated", "roll_deg": "user"}
    assert calibrate(plate, Options(hfov=50), survey).camera.hfov_deg == 50


def test_the_shipped_model_finds_an_unseen_street(shot, street_camera):
    assert shot.camera.hfov_deg == pytest.approx(street_camera.hfov_deg, abs=12)
    assert shot.camera.pitch_deg == pytest.approx(street_camera.pitch_deg, abs=3)
    assert shot.camera.roll_deg == pytest.approx(street_camera.roll_deg, abs=1)

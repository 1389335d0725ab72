"""The camera through a clip: objects stay on their spot, or a message names the frames."""

from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np
import pytest
from filming import FIRST, HIGH, START, Take, yard
from helpers import cameras
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.depth.view import DepthView
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.io.files import write_json
from pano_extrapolate.core.io.movie_file import write_movie
from pano_extrapolate.core.plate import read_plate
from pano_extrapolate.core.tracking.camera_path import CameraPath
from pano_extrapolate.core.tracking.clean_plate import clean_plate
from pano_extrapolate.core.tracking.depth import corrected_depth
from pano_extrapolate.core.tracking.motion import Motion, turned_to
from pano_extrapolate.core.tracking.shutter import measure_shutter

from pano_extrapolate.api import Options, open_shot

PAN = Take.of(FIRST, 20, turn=40, shake=0.3)
WALK = Take.of(FIRST, 20, turn=6, move=(0.4, 0.6, 0), shake=0.3)


def filmed(folder, take, people=0, **options):
    return open_shot(take.write(folder / "take.mp4", yard(), people), Options(**options))


def slides(take, motion):
    return take.slides(Take(motion.cameras, motion.positions))


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return filmed(tmp_path_factory.mktemp("walk"), WALK, people=2)


def test_a_walk_stays_on_the_ground(walk):
    motion = walk.motion
    assert motion.kind == "travelling"
    assert slides(WALK, motion).max() < 0.6


def test_camera_json_gives_the_same_path_back(walk, tmp_path):
    write_json(tmp_path / "camera.json", walk.motion.to_json())
    later = CameraPath.read(tmp_path / "camera.json", range(6, 21), (FIRST.width, FIRST.height))
    assert (later.cameras[0].yaw_deg, *later.positions[0]) == pytest.approx((0, 0, 0, 1))
    own = Take(walk.motion.cameras[5:], walk.motion.positions[5:])
    assert slides(own, later).max() < 0.01


def test_a_pan_finds_its_lens_and_fills_the_panorama(tmp_path):
    shot = filmed(tmp_path, PAN, width=512)
    assert shot.motion.kind == "panning"
    assert slides(PAN, shot.motion).max() < 0.4
    assert shot.camera.hfov_deg == pytest.approx(FIRST.hfov_deg, abs=0.5)
    assert shot.calibration.sources["hfov_deg"] == "tracked"
    beyond_the_first = np.s_[2:-2, -9:-2]
    shown = to_bytes(
        shot.motion.cameras[-1].resized(32).view(sphere.resize(shot.panorama.dome, 90))
    )
    truth = PAN.cameras[-1].resized(32).view(sphere.resize(yard(), 90))
    assert np.abs(shown.astype(int) - truth)[beyond_the_first].mean() < 10


@pytest.mark.parametrize("shutter", [0, 0.5])
def test_the_shutter_is_read_from_the_blur(tmp_path, shutter):
    steps = 8
    blobs = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((512, 1024)), (0, 0), 3)
    walls = np.dstack([np.where(blobs > 0, 190, 60).astype(np.uint8)] * 3)
    take = Take.of(FIRST, 4 * steps + 1, turn=12)
    moments = np.reshape(list(take.frames(walls))[:-1], (4, steps, FIRST.height, FIRST.width, 3))
    exposed = moments[:, : max(round(shutter * steps), 1)].mean(1)
    write_movie(tmp_path / "a.mp4", exposed.astype(np.uint8), Fraction(25))
    found = measure_shutter(read_plate(tmp_path / "a.mp4"), take.cameras[:-1:steps])
    assert found == pytest.approx(shutter, abs=0.15)


def test_a_pan_finds_barrel_distortion(tmp_path):
    take = Take.of(replace(FIRST, distortion=-0.1), 14, turn=30)
    assert filmed(tmp_path, take).camera.distortion == pytest.approx(-0.1, abs=0.015)


def test_people_neither_move_a_locked_off_camera_nor_stay_in_the_set(tmp_path):
    take = Take.of(FIRST, 100)
    shot = filmed(tmp_path, take, people=3)
    assert shot.motion.kind == "locked off"
    assert len(set(shot.motion.cameras)) == 1
    empty = next(take.frames(yard())).astype(int)
    before, after = (
        (np.abs(plate.pixels - empty).max(2) > 40).mean() for plate in (shot.plate, shot.scenery)
    )
    assert after < 0.6 * before


@pytest.mark.slow
def test_people_do_not_stay_in_a_walks_set_and_the_scenery_does(tmp_path):
    take = Take.of(FIRST, 12, turn=4, move=(0.2, 0.1, 0))
    plate = read_plate(take.write(tmp_path / "take.mp4", yard(), people=1, pace=0.08))
    motion = Motion(None, plate.clip.numbers, take.cameras, take.positions, "given")
    empty = next(take.frames(yard())).astype(int)
    before, after = (
        np.abs(each.pixels - empty).max(2) > 40 for each in (plate, clean_plate(plate, motion))
    )
    assert after.sum() < 0.4 * before.sum()
    assert (after & ~before).mean() < 0.002


@pytest.mark.slow
@pytest.mark.parametrize("move", [0, 0.6])
def test_a_zoom_is_named(tmp_path, move):
    take = Take.of(FIRST, 19, move=(move, 0, 0), zoom=-9)
    with pytest.raises(PanoError, match="zooms in frames 7 to 13"):
        assert filmed(tmp_path, take).motion


def test_breaks_are_named(tmp_path):
    here, there = Take.of(FIRST, 2, turn=150).frames(yard())
    dissolve = [(here + share * (there - here.astype(float))) for share in np.linspace(0, 1, 12)]
    causes = {
        "a cut.* between frames 5 and 6": [here] * 5 + [there] * 5,
        "too little to track in frames 4 to 6": [here] * 3 + [0 * here] * 3 + [here] * 3,
        "too little to track in frames 1 to 4": [0 * here] * 4,
        r"changes in frames \d+ to \d+, as in a dissolve": [here, *dissolve, there],
    }
    for cause, frames in causes.items():
        write_movie(tmp_path / "a.mp4", np.uint8(frames), Fraction(25))
        with pytest.raises(PanoError, match=cause):
            assert open_shot(tmp_path / "a.mp4").tracks


def test_tracked_points_put_a_wall_where_it_is_and_leave_the_ground():
    rays = FIRST.rays((50, 80))
    to_wall = HIGH[1] / rays[..., 1]
    to_ground = START[2] / np.maximum(-rays[..., 2], 1e-6)
    is_ground = to_ground < to_wall
    truth = np.minimum(to_wall, to_ground)
    guess = np.log(np.where(is_ground, truth, 1.5 * truth))
    view = DepthView(FIRST, guess, np.zeros_like(guess), is_ground.astype(np.float32))
    corrected = corrected_depth(view, (rays * truth[..., None])[2::5, 2::5].reshape(-1, 3))
    assert np.percentile(np.abs(corrected.log_depth - np.log(truth)), 90) < 0.03


@given(cameras, st.floats(-180, 180), st.sampled_from([None, -90]))
def test_any_turn_becomes_a_camera(camera, yaw, pitch):
    turned = replace(camera, yaw_deg=yaw, pitch_deg=pitch or camera.pitch_deg)
    assert turned_to(camera, turned.axes).axes == pytest.approx(turned.axes, abs=1e-4)

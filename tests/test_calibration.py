import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from demo_plate import bundled_panorama, bundled_view
from pano_extrapolate.core.calibration.belief import GRID, Belief
from pano_extrapolate.core.calibration.calibrate import calibrate
from pano_extrapolate.core.calibration.candidates import Candidates, log_focal_of
from pano_extrapolate.core.calibration.evidence import CameraEvidence, turn_for
from pano_extrapolate.core.calibration.field import cell_centres, fields
from pano_extrapolate.core.calibration.image_circle import circular_fisheye
from pano_extrapolate.core.calibration.whole_sphere import is_whole_sphere
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry.camera import Camera, field_of_view
from pano_extrapolate.core.imaging.colour import auto_exposure, to_bytes
from pano_extrapolate.core.plate import Plate
from pano_extrapolate.core.plate.bars import Bars
from PIL import Image

from pano_extrapolate.api import Options, runtime

ROOM = Camera(640, 480, 75, -12, 4, 30)


class Believing(CameraEvidence):
    """The picture's real lines, beside a network that believes what it is told."""

    def __init__(self, plate, camera, error_deg):
        super().__init__(plate, None)
        places = cell_centres(plate.size, GRID)
        field = fields(Candidates.of(camera), places)[0]
        errors = np.full_like(field, np.radians(error_deg))
        self.belief = Belief(places, field, errors, log_focal_of(camera.hfov_deg), 0.16)

    def ask(self, turn_deg, mirrored=False):
        return self.belief


def solved(plate, believed, error_deg=3.0, **options):
    return calibrate(plate, Options(**options), Believing(plate, believed, error_deg))


def by_the_shipped_model(pixels, **options):
    plate = Plate(np.ascontiguousarray(pixels))
    return calibrate(plate, Options(**options), CameraEvidence(plate, runtime))


def angles(camera):
    return camera.hfov_deg, camera.pitch_deg, camera.roll_deg


def tiled_room(camera):
    """A picture of three families of lines, at right angles in the world."""
    rays = camera.resized(2 * camera.width).rays()
    points = rays / (np.abs(rays) / [3.25, 4.25, 1.25]).max(-1, keepdims=True)
    squares = (np.floor(points).sum(-1) % 2 * 200 + 20).astype(np.uint8)
    grey = cv2.resize(squares, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return Plate(np.dstack([grey] * 3))


@pytest.fixture(scope="module")
def room():
    return tiled_room(ROOM)


@pytest.mark.parametrize(
    "truth", [ROOM, Camera(480, 640, 55, 9, -7, 55), Camera(640, 360, 112, -20, 2, 70)]
)
def test_lines_correct_a_rough_estimate_and_find_the_walls(truth):
    rough = Camera(
        truth.width, truth.height, 0.85 * truth.hfov_deg, truth.pitch_deg + 3, truth.roll_deg - 2
    )
    found = solved(tiled_room(truth), rough)
    assert found.camera.hfov_deg == pytest.approx(truth.hfov_deg, abs=1.5)
    assert found.camera.pitch_deg == pytest.approx(truth.pitch_deg, abs=0.5)
    assert found.camera.roll_deg == pytest.approx(truth.roll_deg, abs=0.2)
    assert found.wall_azimuth_deg == pytest.approx((45 - truth.yaw_deg) % 90 - 45, abs=1)
    assert (found.camera.shift_x, found.camera.shift_y, found.doubts) == (0, 0, ())


def test_a_head_on_wall_leaves_the_learned_lens_alone():
    truth = Camera(640, 480, 30)
    found = solved(tiled_room(truth), replace(truth, hfov_deg=45))
    assert found.camera.hfov_deg == pytest.approx(45, abs=2)


@pytest.mark.parametrize("size", [(640, 480), (3, 2), (900, 8)])
def test_a_blank_picture_keeps_the_estimate_and_its_doubt(size):
    blank = Plate(np.zeros((*size[::-1], 3), np.uint8))
    found = solved(blank, Camera(*size, 60, -8, 2), error_deg=4)
    assert angles(found.camera) == pytest.approx((58, -8, 2), abs=0.7)  # long lenses are favoured
    assert found.unsure == ("hfov_deg", "pitch_deg", "roll_deg")
    assert all(any(flag in text for text in found.doubts) for flag in ("--hfov", "--pitch"))
    assert found.wall_azimuth_deg is None


@pytest.mark.parametrize(
    "truth",
    [
        Camera(640, 480, 65, 0, 0, 30, shift_y=-0.2),
        Camera(480, 640, 70, 0, 0, 50, shift_y=0.3),
        Camera(640, 480, 80, -25, 3, 40, shift_x=0.2, shift_y=-0.15),
    ],
)
def test_a_shift_is_solved_when_the_lines_show_it(truth):
    tilt = np.degrees(np.arctan(truth.shift_y * truth.width / truth.focal))
    centred = replace(truth, pitch_deg=truth.pitch_deg + tilt, shift_x=0, shift_y=0)
    plate = tiled_room(truth)
    found = solved(plate, centred).camera
    assert (found.shift_x, found.shift_y) == pytest.approx((truth.shift_x, truth.shift_y), abs=0.03)
    assert angles(found) == pytest.approx(angles(truth), abs=1.5)
    assert solved(plate, centred, shift_x=0, shift_y=0).camera.shift_y == 0


@pytest.mark.parametrize(
    "truth",
    [
        replace(ROOM, distortion=-0.1),
        replace(ROOM, hfov_deg=95, distortion=-0.25),
        replace(ROOM, hfov_deg=field_of_view(np.pi, 1), distortion=-1 / 3),  # 180° across
    ],
)
def test_distortion_is_solved_when_the_lines_show_it(truth):
    plate = tiled_room(truth)
    found = solved(plate, replace(ROOM, hfov_deg=85))
    assert angles(found.camera) == pytest.approx(angles(truth), abs=1.5)
    assert found.to_json()["distortion"] == pytest.approx(truth.distortion, abs=0.02)
    assert not found.unsure and "--distortion 0" in found.doubts[0]
    assert solved(plate, ROOM, distortion=0).camera.distortion == 0


def in_a_circle(plate):
    width, height = plate.size
    y, x = np.mgrid[:height, :width] + 0.5
    is_inside = np.hypot(x - width / 2, y - height / 2) < height / 2
    return Plate(plate.pixels * is_inside[..., None])


def test_a_round_picture_is_a_fisheye_unless_its_lines_are_straight(room):
    grey = in_a_circle(Plate(np.full_like(room.pixels, 120)))
    found = solved(grey, ROOM)
    edge = found.camera.unproject(np.array(320), np.array(0))
    assert found.camera.axes[1] @ edge / np.linalg.norm(edge) == pytest.approx(0, abs=0.02)
    assert "is round" in found.doubts[0] and "hfov_deg" in found.unsure
    assert solved(grey, ROOM, distortion=0).camera.distortion == 0
    assert solved(in_a_circle(room), ROOM).camera.hfov_deg == pytest.approx(75, abs=2)


def test_a_subject_on_a_black_ground_is_no_fisheye():
    pixels = np.zeros((480, 640, 3), np.uint8)
    pixels[60:420, 150:490] = 200
    assert circular_fisheye(Plate(pixels)) is None


def test_a_given_distortion_is_held_and_the_rest_solved_round_it():
    truth = replace(ROOM, hfov_deg=100, distortion=-0.375)
    found = solved(tiled_room(truth), ROOM, distortion=-0.375)
    assert (found.camera.distortion, found.doubts) == (-0.375, ())
    assert angles(found.camera) == pytest.approx(angles(truth), abs=1)


def test_the_user_outranks_exif_which_outranks_the_estimate(room):
    plate = replace(room, exif_hfov_deg=74)
    found = solved(plate, ROOM, roll=0)
    assert (found.camera.hfov_deg, found.camera.roll_deg) == (74, 0)
    assert found.sources == {"hfov_deg": "exif", "pitch_deg": "estimated", "roll_deg": "user"}
    assert solved(plate, ROOM, hfov=50).camera.hfov_deg == 50


@pytest.mark.parametrize("stated", [26, 55, 100])
def test_lines_overrule_wrong_exif(room, stated):
    found = solved(replace(room, exif_hfov_deg=stated), ROOM)
    assert found.camera.hfov_deg == pytest.approx(75, abs=1.5)
    assert found.sources["hfov_deg"] == "estimated"
    assert f"EXIF tags give a field of view of {stated}°" in found.doubts[0]


def test_the_network_alone_can_only_doubt_exif():
    blank = Plate(np.zeros((480, 640, 3), np.uint8), exif_hfov_deg=12)
    found = solved(blank, ROOM)
    assert (found.camera.hfov_deg, found.sources["hfov_deg"]) == (12, "exif")
    assert "hfov_deg" in found.unsure


def test_a_given_camera_needs_no_network_and_still_finds_the_walls(room):
    found = calibrate(room, Options(hfov=75, pitch=-12, roll=4), CameraEvidence(room, None))
    assert found.camera == replace(ROOM, yaw_deg=0)
    assert found.wall_azimuth_deg == pytest.approx(-30, abs=0.5)


def test_camera_json_and_the_users_lens_are_for_the_frame_with_its_bars(room):
    record = solved(replace(room, bars=Bars(80, 0, 80, 0)), ROOM, hfov=90).to_json()
    assert (record["width"], record["hfov_deg"]) == (800, pytest.approx(90))


def test_a_version_1_camera_json_is_read():
    """As release 0.3.0 wrote it."""
    values = {"width": 640, "height": 480, "hfov_deg": 65.0, "pitch_deg": -15.0, "roll_deg": 1.0}
    record = {"format_version": 1, **values, "shift_x": 0.0, "shift_y": 0.1}
    record |= {"sources": {"hfov_deg": "exif"}, "uncertainty_deg": {}, "unsure": []}
    assert Camera.from_json(record) == Camera(**values, shift_y=0.1)


@pytest.mark.parametrize("name", ["city", "interior", "sunset"])
def test_a_whole_panorama_is_sent_to_hdri_but_a_wide_photo_is_not(name):
    panorama = bundled_panorama(name)
    sphere = Plate(to_bytes(panorama * auto_exposure(panorama)))
    with pytest.raises(PanoError, match=r"360° picture.*--hdri"):
        solved(sphere, ROOM)
    assert solved(sphere, ROOM, hfov=90, pitch=0, roll=0).camera.hfov_deg == 90
    assert not is_whole_sphere(Plate(to_bytes(bundled_view(name, Camera(400, 200, 90)))))


def test_the_shipped_model_finds_an_unseen_street(shot, street_camera):
    assert shot.camera.hfov_deg == pytest.approx(street_camera.hfov_deg, abs=12)
    assert shot.camera.pitch_deg == pytest.approx(street_camera.pitch_deg, abs=3)
    assert shot.camera.roll_deg == pytest.approx(street_camera.roll_deg, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("turns", [1, 3])
def test_a_photo_on_its_side_is_flagged_and_solved_round_its_roll(shot, street_camera, turns):
    pixels = np.rot90(shot.plate.pixels, -turns)
    found = by_the_shipped_model(pixels)
    assert "roll_deg" in found.unsure and "on its side" in found.doubts[0]
    told = by_the_shipped_model(
        pixels, roll=(street_camera.roll_deg + 90 * turns + 180) % 360 - 180
    )
    assert told.camera.pitch_deg == pytest.approx(street_camera.pitch_deg, abs=3)
    assert not any("on its side" in text for text in told.doubts)


@pytest.mark.parametrize(
    ("preference", "turns", "pitch", "roll"),
    [(1.5, [90], 0, 4), (4, [90], 0, 94), (4, [90, -90], -70, 0)],  # the last is planks from above
)
def test_a_photo_is_taken_as_turned_only_if_the_network_much_prefers_it_so(
    preference, turns, pitch, roll
):
    class PreferringOneTurn(Believing):
        def ask(self, turn_deg, mirrored=False):
            field = self.belief.field + np.float32([np.radians(turn_deg), 0])
            errors = self.belief.field_errors / (preference if turn_deg in turns else 1)
            return replace(self.belief, field=field, field_errors=errors)

    blank = Plate(np.zeros((48, 64, 3), np.uint8))
    found = calibrate(blank, Options(), PreferringOneTurn(blank, Camera(64, 48, 60, 0, 4), 2.5))
    assert angles(found.camera)[1:] == pytest.approx((pitch, roll), abs=1)
    assert "on its side" in found.doubts[0]


@pytest.mark.parametrize(
    ("roll", "turn"), [(0, 0), (-25, 0), (31, 45), (-60, -45), (70, 90), (-140, -135), (-170, 180)]
)
def test_a_given_roll_picks_the_nearest_useful_turn(roll, turn):
    assert turn_for(roll) == turn


@pytest.mark.slow
def test_a_photo_tilted_by_45_degrees_is_solved():
    truth = Camera(400, 300, 80, -10, -45)
    found = by_the_shipped_model(to_bytes(bundled_view("city", truth))).camera
    assert angles(found)[1:] == pytest.approx(angles(truth)[1:], abs=3)


@pytest.mark.parametrize(
    ("truth", "believed"),
    [
        (Camera(640, 480, 90, -58, 2, 25), Camera(640, 480, 50, -44)),
        (Camera(640, 480, 90, 62, 0, 40), Camera(640, 480, 50, 38)),
        (Camera(640, 480, 110, -88, 0, 30), Camera(640, 480, 70, 2, -30)),  # as a wall, askew
    ],
)
def test_lines_find_a_pitch_that_is_too_steep_for_the_network(truth, believed):
    found = solved(tiled_room(truth), believed, error_deg=8)
    assert found.camera.pitch_deg == pytest.approx(truth.pitch_deg, abs=4)
    assert "steeply" in found.doubts[0] and "is solved so" in found.doubts[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["forest", "city"])
def test_a_view_straight_down_is_flagged(name):
    found = by_the_shipped_model(to_bytes(bundled_view(name, Camera(400, 300, 75, -88))))
    assert "pitch_deg" in found.unsure and any("--pitch" in text for text in found.doubts)


@pytest.mark.slow
def test_saving_resizing_or_panning_hardly_moves_the_lens():
    camera = Camera(480, 360, 70, -8, 2, yaw_deg=40)
    pixels = to_bytes(bundled_view("city", camera))
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    variants = [
        pixels.astype(np.uint16) * 257,
        np.asarray(Image.open(jpeg)),
        cv2.resize(pixels, (1200, 900), interpolation=cv2.INTER_CUBIC),
        to_bytes(bundled_view("city", replace(camera, yaw_deg=41))),
    ]
    first, *others = (by_the_shipped_model(each).camera.hfov_deg for each in (pixels, *variants))
    assert others == pytest.approx([first] * len(others), abs=2)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 900), (900, 2), (1, 1)])
def test_a_sliver_of_a_picture_still_gets_a_camera(shape):
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    for roll in (None, 45):
        found = by_the_shipped_model(pixels, roll=roll)
        assert np.isfinite([*angles(found.camera), *found.errors.values()]).all()

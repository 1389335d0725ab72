"""More photos from the set, and a mirror ball."""

from dataclasses import replace

import numpy as np
import pytest
from demo_plate import bundled_panorama
from mirror_ball import photo_of_ball
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import auto_exposure, to_bytes, to_srgb
from pano_extrapolate.core.io.files import write_exr, write_picture
from pano_extrapolate.core.lighting.key import KeyLight, add_key, split_key
from pano_extrapolate.core.plate import Plate
from pano_extrapolate.core.stages import EXTRAPOLATE
from pano_extrapolate.core.surroundings.circle import find_ball
from pano_extrapolate.core.surroundings.joining import View
from pano_extrapolate.core.surroundings.snaps import place_snaps

from pano_extrapolate.api import Options, Shot, runtime

CAMERA = Camera(480, 320, 75, pitch_deg=-5)
SUN = sphere.to_direction(np.float32(-2.2), np.float32(0.7))
BEHIND = Camera(96, 64, 70, yaw_deg=200)


@pytest.fixture(scope="module")
def truth():
    city, _ = split_key(bundled_panorama("city"))
    return 0.6 * auto_exposure(CAMERA.view(city)) * city


@pytest.fixture(scope="module")
def plain(truth):
    options = Options(width=512, hfov=75, pitch=-5, roll=0)
    return Shot(Plate(to_bytes(CAMERA.view(truth))), options, runtime)


def edit(shot, **changes):
    return shot.edited(replace(shot.options, **changes))


def error(shot, truth, camera):
    made, real = (
        camera.resized(48).view(sphere.resize(x, 128)) for x in (shot.panorama.dome, truth)
    )
    return np.abs(to_srgb(made) - to_srgb(real)).mean()


def test_photos_are_tied_to_the_plate_through_each_other(plain, truth, tmp_path):
    far, near = Camera(480, 360, 70, -3, 2, 80), Camera(400, 480, 62, 4, -3, 40)
    paths = [tmp_path / "far.jpg", tmp_path / "near.jpg"]
    write_picture(paths[0], 0.5 * far.view(truth))
    write_picture(paths[1], near.view(truth) * np.float32([1.2, 1, 0.8]))
    views = place_snaps(paths, [], View(plain.plate, CAMERA), truth, runtime)
    for view, camera, gain in zip(views, (far, near), (2, (1 / 1.2, 1, 1 / 0.8)), strict=True):
        assert np.abs(view.camera.axes - camera.axes).max() < 0.01
        assert view.camera.hfov_deg == pytest.approx(camera.hfov_deg, abs=0.7)
        assert view.gain == pytest.approx(gain, rel=0.06)
    assert error(edit(plain, also=paths), truth, far) < 0.25 * error(plain, truth, far)


def test_a_photo_that_overlaps_nothing_needs_a_turn_and_may_cross_the_seam(plain, tmp_path):
    write_picture(path := tmp_path / "red.png", np.full((60, 80, 3), (0.5, 0.02, 0.02), np.float32))
    with pytest.raises(PanoError, match=r"red\.png overlaps neither"):
        edit(plain, also=[path]).run(EXTRAPOLATE)
    dome = edit(plain, also=[path], also_turn=[180]).panorama.dome
    for column in (3, -3):
        assert (dome[:, column, 0] > 10 * dome[:, column, 1]).sum() > 10
    assert not (dome[:, 200:312, 0] > 10 * dome[:, 200:312, 1] + 0.05).any()


@pytest.mark.parametrize(
    ("camera", "pixel", "radius_deg"),
    [
        (Camera(720, 480, 60, -10, yaw_deg=5), (400, 300), 8),  # in front of the plate's scene
        (Camera(600, 400, 18, -10, yaw_deg=130), (290, 205), 4.5),  # shot from the other side
    ],
)
def test_a_chrome_ball_is_found_unwrapped_and_aligned(
    plain, truth, tmp_path, camera, pixel, radius_deg
):
    photo = 0.8 * photo_of_ball(truth, camera, pixel, radius_deg)
    circle = find_ball(Plate(to_bytes(photo)))
    radius = camera.focal * np.tan(np.radians(radius_deg))
    assert circle == pytest.approx((*pixel, radius), abs=0.05 * radius)
    write_picture(path := tmp_path / "ball.jpg", photo)
    side = replace(BEHIND, yaw_deg=260)
    assert error(edit(plain, chrome_ball=path), truth, side) < 0.5 * error(plain, truth, side)


@pytest.mark.parametrize("suffix", ["jpg", "exr"])
def test_a_chrome_ball_places_the_sun(plain, truth, tmp_path, suffix):
    sunny = add_key(truth, KeyLight(SUN, 3, np.full(3, 5, np.float32)))
    photo = photo_of_ball(sunny, Camera(720, 480, 60, -10), (360, 280), 9)
    (write_exr if suffix == "exr" else write_picture)(
        path := tmp_path / f"ball.{suffix}", 0.4 * photo
    )
    key = edit(plain, chrome_ball=path).panorama.key
    assert key.direction @ SUN > np.cos(np.radians(5))
    assert key.power == pytest.approx(5, rel=0.3) if suffix == "exr" else key.power > 0


def test_a_photo_with_no_ball_is_refused(plain, truth, tmp_path):
    write_picture(path := tmp_path / "street.jpg", BEHIND.resized(480).view(truth))
    with pytest.raises(PanoError, match="no ball was found"):
        edit(plain, chrome_ball=path).run(EXTRAPOLATE)

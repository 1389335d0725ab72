"""Reading the light from a plate."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from demo_plate import bundled_view
from helpers import codes, run
from hypothesis import assume, given
from hypothesis import strategies as st
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.io.files import read_exr
from pano_extrapolate.core.lighting.balance import balanced
from pano_extrapolate.core.lighting.direction import likeliest_direction
from pano_extrapolate.core.lighting.edits import with_sun_options
from pano_extrapolate.core.lighting.estimate import estimate_light
from pano_extrapolate.core.lighting.glints import add_lamps
from pano_extrapolate.core.lighting.key import KeyLight, ground_irradiance, split_key
from pano_extrapolate.core.lighting.marks import sun_from_marks
from pano_extrapolate.core.lighting.reading import Kind, LightReading, Lobe
from pano_extrapolate.core.lighting.sunlit import agreed, shadow_contrast, sharpened
from pano_extrapolate.core.plate import Plate
from pano_extrapolate.core.plate.solar import ExifSun
from PIL import Image

from pano_extrapolate.api import Options, Shot, runtime

CAMERA = Camera(320, 200, 65, pitch_deg=-14, roll_deg=2)
SUN_OVER_SHADE = np.array([5.0, 4.0, 3.0], np.float32)
SMALL = 80, 50


def towards(azimuth, elevation):
    return sphere.to_direction(*np.radians([azimuth, elevation])).astype(np.float32)


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(a @ b, -1, 1)))


def reading_of(direction, kind=Kind.SUN, sunlit=None):
    sunlit = np.ones(SMALL[::-1], np.float32) if sunlit is None else sunlit
    grey = np.ones(3, np.float32)
    lobes = (Lobe(direction, 20, 1),)
    return LightReading(np.eye(3)[kind], lobes, 2 * grey, grey, 0.3, sunlit, 5, 0.3)


@pytest.fixture(scope="module")
def paving():
    """A textured ground with a round shadow; the true mask; and that mask, small and soft."""
    truth = np.ones((CAMERA.height, CAMERA.width), np.float32)
    cv2.circle(truth, (150, 130), 50, 0, -1)
    albedo = np.random.default_rng(0).uniform(0.09, 0.11, truth.shape)[..., None]
    plate = Plate(to_bytes(albedo * (1 + truth[..., None] * (SUN_OVER_SHADE - 1))))
    rough = cv2.GaussianBlur(cv2.resize(truth, SMALL, interpolation=cv2.INTER_AREA), (0, 0), 0.7)
    return plate, truth, rough


@given(st.floats(-180, 180), st.floats(15, 80), st.floats(-1, 1), st.floats(0.3, 1))
def test_marks_on_a_post_and_its_shadow_give_the_sun(azimuth, elevation, x, height):
    sun = towards(azimuth, elevation)
    foot = np.array([x, 5, -1.6])
    top = foot + np.array([0, 0, height])
    tip = top - sun * height / sun[2]
    pixels = np.stack(CAMERA.project(np.array([foot, top, tip], np.float32)), 1)
    assume((CAMERA.inset(*pixels.T) > 0).all())
    assert degrees_between(sun_from_marks(CAMERA, pixels.ravel()), sun) < 0.2


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ((160, 150, 160, 100, 400, 150), "outside the plate"),
        ((160, 150, 160, 100, 200, 5), "below the horizon"),
        ((160, 100, 160, 150, 200, 150), "higher than the foot"),
    ],
)
def test_impossible_marks_name_their_fault(marks, cause):
    with pytest.raises(PanoError, match=cause):
        sun_from_marks(CAMERA, marks)


def test_exif_sharpens_the_direction_but_a_wrong_compass_does_not_overturn_clear_shadows():
    vague, sure = Lobe(towards(70, 30), 4, 1), Lobe(towards(70, 30), 150, 1)
    assert degrees_between(likeliest_direction([vague], ExifSun(50, 100, 12)), towards(100, 50)) < 5
    assert degrees_between(likeliest_direction([sure], ExifSun(30, -110, 12)), sure.direction) < 3


def test_the_sun_goes_to_its_own_spot_in_the_frame_and_never_over_the_rest_of_it():
    camera = Camera(240, 160, 50, pitch_deg=20)
    sky = np.full((160, 240, 3), 200, np.uint8)
    ahead = reading_of(camera.axes[1])

    def found():
        return camera.project(estimate_light(Plate(sky), camera, ahead, ahead.sunlit).direction)

    assert camera.inset(*found()) < 0
    cv2.circle(sky, (60, 40), 7, (255, 255, 255), -1)
    assert np.allclose(found(), (60.5, 40.5), atol=1)


def test_a_rough_mask_takes_the_plates_own_edges(paving):
    plate, truth, rough = paving
    mask = sharpened(plate, rough, plate.size) / 255
    enlarged = cv2.resize(rough, plate.size)
    assert np.abs(mask - truth).sum() < 0.1 * np.abs(enlarged - truth).sum()


def test_the_shadows_own_contrast_sets_the_sun_against_the_sky(paving):
    plate, _, rough = paving
    ground = np.ones_like(rough)
    assert shadow_contrast(plate, rough, ground).ratio == pytest.approx(SUN_OVER_SHADE, rel=0.03)
    assert shadow_contrast(plate, ground, ground).trust == 0
    light = estimate_light(plate, CAMERA, reading_of(towards(120, 30), sunlit=rough), ground)
    (sun,) = light.sources
    ratio = 1 + sun.irradiance * sun.direction[2] / light.fill
    assert ratio == pytest.approx(SUN_OVER_SHADE, rel=0.15)


@pytest.mark.parametrize(
    ("name", "heading", "kind"), [("sunrise", 130, Kind.SUN), ("interior", 0, Kind.LAMPS)]
)
def test_the_shipped_network_tells_sun_from_lamps_in_real_pictures(name, heading, kind):
    camera = Camera(288, 192, 75, -8, yaw_deg=heading)
    plate = Plate(to_bytes(bundled_view(name, camera)))
    shot = Shot(plate, Options(hfov=75, pitch=-8, roll=0, width=256), runtime)
    assert shot.light.kind == kind
    assert shot.sunlit().any() == (kind == Kind.SUN)
    assert bool(shot.panorama.lamps) == (kind == Kind.LAMPS)


def test_an_overcast_plate_has_no_sun_and_no_mask_until_the_artist_gives_it_one(paving):
    plate, _, rough = paving
    cloudy = reading_of(towards(120, 30), Kind.OVERCAST, rough)
    light = estimate_light(plate, CAMERA, cloudy, np.ones_like(rough))
    assert light.kind == Kind.OVERCAST and not light.sunlit.any()
    given = estimate_light(plate, CAMERA, cloudy, np.ones_like(rough), towards(-60, 40))
    assert given.kind == Kind.SUN and np.array_equal(given.direction, towards(-60, 40))


@pytest.mark.parametrize("azimuth", [-100, 100])
def test_a_corrected_sun_takes_the_skys_glow_with_it(shot, azimuth):
    here, opposite = (
        shot.edited(replace(shot.options, sun=(each, 35))).panorama for each in (azimuth, -azimuth)
    )
    assert degrees_between(here.key.direction, towards(azimuth, 35)) < 0.1
    assert here.key.power > 0.5 * ground_irradiance(here.dome).mean()
    near = sphere.directions(256) @ here.key.direction > np.cos(np.radians(25))
    assert here.dome[near].mean() > 1.15 * opposite.dome[near].mean()


def test_the_command_writes_the_artists_sun_and_mask_back(street, tmp_path, capsys):
    mask = np.zeros((96, 144), np.uint8)
    mask[:, 72:] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    options = "--width", 256, "--sun", 120, 40, "--sunlit", tmp_path / "mask.png"
    assert run("reconstruct", street, "-o", tmp_path, *options) == 0
    written = codes(tmp_path / "street/sunlit.png")[..., 0]
    assert np.array_equal(written, mask.repeat(2, 0).repeat(2, 1))
    _, key = split_key(read_exr(tmp_path / "street/panorama.exr"))
    assert degrees_between(key.direction, towards(120, 40)) < 2

    Image.fromarray(mask.T).save(tmp_path / "mask.png")
    assert run("reconstruct", street, "-o", tmp_path, *options) == 1
    assert "a mask of 96x144 does not fit a plate of 288x192" in capsys.readouterr().err


@pytest.mark.parametrize("has_window", [False, True])
def test_a_lamp_is_drawn_with_its_power_and_hides_in_a_window_near_it(has_window):
    dome = np.full((128, 256, 3), 0.3, np.float32)
    if has_window:
        dome[40:56, 134:150] = 1.2
    lamp = KeyLight(sphere.to_direction(*np.radians([10, 25])), 10, np.float32([2, 1.5, 1]))
    lit = add_lamps(dome, [lamp], white=1)
    assert np.allclose(sphere.integrate(lit - dome), lamp.irradiance, rtol=1e-3)
    changed = (lit.clip(0, 1) != dome.clip(0, 1)).any(2).sum()
    assert changed == 0 if has_window else 0 < changed < 30


def test_a_hole_in_the_middle_of_a_wide_shadow_is_closed_and_a_wall_has_no_vote():
    pixels = np.full((96, 144, 3), 180, np.uint8)
    pixels[40:90, 20:100] = pixels[:20] = 90
    chances = np.where(pixels[..., 0] > 100, 0.99, 0.02).astype(np.float32)
    chances[55:75, 45:75] = 0.8
    chances[:20] = 0.99  # a dark wall in the sun
    level = np.ones_like(chances)
    level[:20] = 0
    sunlit = agreed(Plate(pixels), chances, level)
    assert sunlit[42:88, 22:98].max() < 0.5 < min(sunlit[:38].min(), sunlit[:, 102:].min())


def test_a_camera_in_the_shade_gets_a_panorama_with_only_a_trace_of_the_sun(paving):
    plate, _, rough = paving
    ground = np.ones_like(rough)
    dome = np.ones((64, 128, 3), np.float32)
    sun = towards(120, 30)

    def share_in_the_file(mask, **options):
        light = estimate_light(plate, CAMERA, reading_of(sun, sunlit=mask), ground)
        panorama = balanced(dome.copy(), light, CAMERA, 1)
        panorama = with_sun_options(panorama, Options(**options), None)
        _, drawn = split_key(panorama.radiance())
        assert degrees_between(drawn.direction, sun) < 3
        return sphere.integrate(panorama.radiance() - panorama.dome) / panorama.key.irradiance

    assert share_in_the_file(rough) == pytest.approx(1, rel=0.01)
    assert share_in_the_file(0.01 * ground).max() < 0.05
    assert share_in_the_file(0.01 * ground, sun_strength=3) == pytest.approx(1, rel=0.01)

"""The composite keeps what the plate's file held, and its objects take the plate's finish."""

import cv2
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.imaging.array_operations import ArrayOperations
from pano_extrapolate.core.imaging.colour import to_bytes, to_linear
from pano_extrapolate.core.imaging.finish import Finish
from pano_extrapolate.core.imaging.formula import RENDER_BLUR, Controls, Formula, Objects
from pano_extrapolate.core.io.files import read_exr, read_exr_layers, write_exr
from pano_extrapolate.core.io.png import write_png
from pano_extrapolate.core.plate import Plate, read_plate
from pano_extrapolate.core.plate.bars import Bars
from pano_extrapolate.core.plate.composite import Layers, lay_over, save_composite
from pano_extrapolate.core.plate.measure import measure_finish
from PIL import Image
from test_plate import CLEAN, swapped_profile
from test_plate_formats import LIGHT, TO_ACESCG, TO_REC_2020, pq, sixteen_bits, with_bars

VIVID = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
ORANGE = np.float32([0.5, 0.2, 0.05])
faint = st.floats(0, 0.05)
PLAIN = Formula(ArrayOperations(), Finish(), Controls())


def composite(path, shadow=1.0, alpha=0.0):
    """With an orange square, 8 pixels wide, in the picture's top left corner."""
    plate = read_plate(path, inside_bars=True)
    coverage = np.full((8, 8, 1), alpha, np.float32)
    objects = PLAIN.finished(Objects(coverage * ORANGE, coverage))
    layers = Layers(PLAIN, np.full((4, 6, 3), shadow, np.float32), objects, (0, 0))
    save_composite(lay_over(plate, layers), plate, path.parent)
    return path.with_name("composite.png")


def test_a_plate_keeps_its_pixels_and_its_profile(tmp_path):
    Image.fromarray(VIVID).save(tmp_path / "a.jpg", icc_profile=swapped_profile())
    with Image.open(tmp_path / "a.jpg") as plate, Image.open(composite(tmp_path / "a.jpg")) as made:
        assert np.array_equal(made, plate) and made.info["icc_profile"] == plate.info["icc_profile"]


@pytest.mark.parametrize("pixels", [VIVID, VIVID.astype(np.uint16) * 251], ids=["8", "16"])
def test_a_wide_gamut_survives_beside_objects_and_under_shadows(tmp_path, pixels):
    write_png(tmp_path / "a.png", pixels, {b"cICP": bytes([12, 13, 0, 1])})
    plate = read_plate(tmp_path / "a.png").frame
    assert plate.sample().min() < -0.1
    made = read_plate(composite(tmp_path / "a.png", alpha=1)).frame
    assert np.array_equal(made.pixels[8:], pixels[8:])
    assert np.allclose(made.sample()[:8, :8], ORANGE, atol=0.005)
    shaded = read_plate(composite(tmp_path / "a.png", shadow=0.5)).frame
    assert np.allclose(shaded.sample(), plate.sample() / 2, atol=0.01)


def test_an_exr_keeps_its_range_and_its_colour_space(tmp_path):
    pixels = (50 * LIGHT @ TO_ACESCG.T).astype(np.float32)
    write_exr(tmp_path / "a.exr", pixels, tags={"colorInteropID": "lin_ap1_scene"})
    preview = read_plate(composite(tmp_path / "a.exr")).srgb((96, 64))
    assert np.array_equal(read_exr(tmp_path / "composite.exr"), pixels)
    with OpenEXR.File(str(tmp_path / "composite.exr")) as exr:
        assert exr.header()["colorInteropID"] == "lin_ap1_scene"
    assert 0.4 < preview.mean() < 0.6


def test_a_pq_plate_gives_an_exr_and_a_png_that_any_viewer_shows(tmp_path):
    light = LIGHT.copy()
    light[:2] = 6
    codes = sixteen_bits(pq(light @ TO_REC_2020.T))
    write_png(tmp_path / "a.png", codes, {b"cICP": bytes([9, 16, 0, 1])})
    shown = cv2.imread(str(composite(tmp_path / "a.png")))[2:, :, ::-1]
    assert np.abs(shown - CLEAN[2:].astype(int)).max() <= 1
    assert np.allclose(read_plate(tmp_path / "composite.exr").linear(), light, atol=0.01)


def test_bars_are_kept_and_nothing_falls_on_them(tmp_path, monkeypatch):
    monkeypatch.setattr("pano_extrapolate.core.imaging.picture.BAND_PIXELS", 700)
    bars = Bars(9, 11, 9, 12)
    framed = with_bars(CLEAN, bars, 16)
    write_png(tmp_path / "a.png", framed)
    expected = LIGHT / 2
    expected[:8, :8] = ORANGE
    made = read_plate(composite(tmp_path / "a.png", shadow=0.5, alpha=1)).pixels
    assert np.abs(made - with_bars(to_bytes(expected), bars, 16).astype(int)).max() <= 1


def test_the_renderer_is_handed_the_whole_frame_and_the_whole_gamut(tmp_path):
    bars = Bars(0, 11, 0, 11)
    write_png(tmp_path / "a.png", with_bars(VIVID, bars), {b"cICP": bytes([12, 13, 0, 1])})
    plate = read_plate(tmp_path / "a.png", inside_bars=True)
    copy = read_exr_layers(plate.write_copy(tmp_path))["RGBA"]
    assert np.allclose(copy[..., :3], plate.frame.sample(), atol=1e-3)
    assert np.array_equal(copy[..., 3:], with_bars(np.ones((64, 96, 1)), bars))


@given(st.builds(Finish, faint, faint, st.floats(0, 5), faint, st.floats(0.5, 10)))
def test_with_no_object_the_composite_is_the_plate_whatever_the_finish(finish):
    formula = Formula(ArrayOperations(), finish, Controls())
    nothing = formula.finished(Objects(0 * LIGHT, 0 * LIGHT[..., :1]))
    shadows = formula.shadows(denoised=1 + LIGHT, noisy=np.ones_like(LIGHT))
    assert np.array_equal(formula.over(LIGHT, shadows, nothing), LIGHT)


def blocks(blur=0.0, noise=0.0, noise_blur=0.0):
    """Linear light: tilted squares of many greys, seen through a soft lens by a noisy sensor."""
    random = np.random.default_rng(1)
    greys = random.uniform(0.03, 0.7, (10, 10)).astype(np.float32)
    fine = cv2.resize(greys, (1600, 1600), interpolation=cv2.INTER_NEAREST)
    turn = cv2.getRotationMatrix2D((800, 800), 10, 1.3)
    light = cv2.resize(cv2.warpAffine(fine, turn, (1600, 1600)), (400, 400), None, 0, 0, 3)
    grain = random.standard_normal(light.shape, np.float32)
    if blur:
        light = cv2.GaussianBlur(light, (0, 0), blur)
    if noise_blur:
        grain = cv2.GaussianBlur(grain, (0, 0), noise_blur)
    return np.dstack([(np.sqrt(light) + noise * grain / grain.std()) ** 2] * 3)


def total_grain(finish):
    return np.hypot(finish.fine_grain, finish.coarse_grain)


@pytest.mark.parametrize("blur", [1, 2.5])
@pytest.mark.parametrize(("noise", "noise_blur"), [(0.006, 0), (0.03, 0), (0.015, 0.8)])
def test_known_noise_and_blur_are_measured_and_given_to_the_objects(blur, noise, noise_blur):
    finish = measure_finish(Plate(to_bytes(blocks(blur, noise, noise_blur))))
    assert (finish.blur, total_grain(finish)) == pytest.approx((blur, noise), rel=0.25)
    assert (finish.coarse_grain > finish.fine_grain) == bool(noise_blur)

    render = blocks(RENDER_BLUR)
    formula = Formula(ArrayOperations(), finish._replace(black=0, white=10), Controls())
    objects = formula.finished(Objects(render, np.ones_like(render[..., :1])))
    again = measure_finish(Plate(to_bytes(objects.colour)))
    assert (again.blur, total_grain(again)) == pytest.approx((blur, noise), rel=0.25)


def test_a_clean_sharp_plate_adds_nothing():
    finish = measure_finish(Plate(to_bytes(blocks())))
    assert finish.blur < RENDER_BLUR and total_grain(finish) < 0.001


def test_objects_and_shadows_stay_between_the_plates_black_and_white():
    scene = cv2.resize(np.random.default_rng(0).normal(0.5, 0.4, (30, 30)), (400, 400))
    faded = np.dstack([0.008 + 0.862 * np.clip(scene, 0, 1)] * 3).astype(np.float32)
    finish = measure_finish(Plate(to_bytes(faded)))
    assert (finish.black, finish.white) == pytest.approx((0.008, 0.87), rel=0.05)
    formula = Formula(ArrayOperations(), finish, Controls(grain=0, softness=0))
    ramp = np.float32([0, 0.18, 50]).reshape(1, 3, 1)
    toned = formula.finished(Objects(ramp, np.ones_like(ramp))).colour.ravel()
    assert toned == pytest.approx([0.008, 0.185, 0.87], rel=0.05)
    assert np.allclose(formula.over(faded, 0, Objects(0, 0)), 0.008, rtol=0.05)


def test_a_plate_that_merely_lacks_black_and_white_limits_nothing():
    yard = 0.05 + 0.7 * blocks()
    doors = yard.copy()
    doors[50:150, 50:150] = 0.02
    doors[250:350, 250:350] = 0.85
    for light in (yard, doors):
        finish = measure_finish(Plate(to_bytes(light)))
        assert (finish.black, finish.white) == (0, 1)


@pytest.mark.parametrize("size", [(1, 1), (4, 700), (64, 64)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_or_tiny_plate_has_a_usable_finish(size, level):
    pixels = np.full((*size, 3), level, np.uint8)
    for plate in (Plate(pixels), Plate(to_linear(pixels))):
        finish = measure_finish(plate)
        assert finish[:3] == pytest.approx((0, 0, 0), abs=1e-3) and finish.black < finish.white

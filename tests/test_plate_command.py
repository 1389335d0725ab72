"""Awkward plates through the whole command, and through F12 on the scene that it saves."""

import json

import bpy
import numpy as np
import pytest
from helpers import codes, render, run
from pano_extrapolate.core.imaging.colour import to_linear
from pano_extrapolate.core.io.files import read_exr, write_exr
from pano_extrapolate.core.io.png import write_png
from pano_extrapolate.core.plate.bars import Bars
from PIL import Image
from test_plate import swapped_profile
from test_plate_formats import with_bars

pytestmark = pytest.mark.slow
QUICK = ("--width", 128, "--samples", 2)


def test_a_framed_photo_is_solved_inside_its_bars_and_keeps_them(street, tmp_path):
    bars = Bars(40, 30, 40, 30)
    picture = codes(street).astype(np.uint8)
    write_png(tmp_path / "framed.png", with_bars(picture, bars))
    assert run("extrapolate", street, "-o", tmp_path, *QUICK[:2]) == 0
    assert run("composite", tmp_path / "framed.png", "-o", tmp_path, *QUICK) == 0
    clean, framed = tmp_path / "street", tmp_path / "framed"
    assert np.array_equal(read_exr(framed / "panorama.exr"), read_exr(clean / "panorama.exr"))
    camera = json.loads((framed / "camera.json").read_text(encoding="utf-8"))
    assert (camera["width"], camera["height"], Bars(*camera["bars"])) == (368, 252, bars)

    quick = codes(framed / "composite.png")
    bpy.ops.wm.open_mainfile(filepath=str(framed / "scene.blend"))
    whole = render(tmp_path / "f12.png")
    for made in (quick, whole):
        assert np.array_equal(made, with_bars(made[bars.window(made)], bars))
    objects = np.abs(quick[bars.window(quick)] - picture).mean()
    assert np.abs(quick - whole)[bars.window(quick)].mean() < 0.4 * objects


def test_with_no_object_a_plate_keeps_its_pixels_profile_and_range(street, tmp_path):
    Image.open(street).save(tmp_path / "wide.jpg", icc_profile=swapped_profile())
    light = 30 * to_linear(codes(street).astype(np.uint8))
    write_exr(tmp_path / "bright.exr", light)
    plates = tmp_path / "wide.jpg", tmp_path / "bright.exr"
    assert run("composite", *plates, "-o", tmp_path, "--object", "none", *QUICK) == 0
    with Image.open(plates[0]) as plate, Image.open(tmp_path / "wide/composite.png") as made:
        assert np.array_equal(made, plate) and made.info["icc_profile"] == plate.info["icc_profile"]
    assert np.array_equal(read_exr(tmp_path / "bright/composite.exr"), light)
    assert not (tmp_path / "wide/composite.exr").exists()

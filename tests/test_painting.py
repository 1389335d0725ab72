"""The masks that the artist paints, on their way to the engine."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from helpers import buttons
from pano_extrapolate.core.environment.lights import AreaLamp
from pano_extrapolate.core.plate import Plate, read_plate
from rigging import build, reopen
from test_interface import begin, other_photo, requests, settings, source, window  # noqa: F401

from pano_extrapolate import operators
from pano_extrapolate.interface.job import Job
from pano_extrapolate.interface.live import follower
from pano_extrapolate.scene.masks import HOLDOUT_MATTE, MASKS
from pano_extrapolate.scene.owned import held_roles, part_of

# ruff: noqa: F811 - the fixtures are imported
LEFT = [(-9, -9), (100, -9), (100, 50), (-9, 50)]
RIGHT = [(200, 100), (280, 100), (280, 180), (200, 180)]
LAMP = AreaLamp("Lamp 1", (0, 2, 3), (0, 0, 1), 0.5, (9, 9, 9))


def paint(role, corners, erase=False):
    outline = [{"name": "", "loc": corner, "time": 0} for corner in corners]
    return buttons.paint_mask(role=role, outline=outline, erase=erase)


def sent(role, requests):
    job = Job(bpy.context.scene)
    path = getattr(requests[-1].options, MASKS[role].option)
    pixels = path and read_plate(Path(path)).pixels[..., 0]
    job.close()
    return pixels


@pytest.mark.parametrize("role", ["Sunlit", "Holdout"])
def test_a_painting_outlasts_updates_until_it_is_cleared(
    settings, source, requests, role, tmp_path
):
    assert sent(role, requests) is None
    paint(role, LEFT)
    paint(role, RIGHT, erase=True)
    assert settings.is_behind
    scene = reopen(tmp_path / "a.blend")
    build(scene, source)
    mask = sent(role, requests)
    assert (mask[:49, :99] == 255).all() and not mask[101:179, 201:279].any()
    buttons.clear_mask(role=role)
    assert sent(role, requests) is None and f"Pano {role} (edited)" in bpy.data.images


@pytest.mark.parametrize("role", ["Sunlit", "Holdout"])
def test_a_picked_file_takes_over_and_can_be_painted_on(settings, requests, role, tmp_path):
    path = tmp_path / "mine.png"
    Plate(np.full((192, 288, 3), 80, np.uint8)).write(path)
    paint(role, RIGHT)
    setattr(settings, MASKS[role].option, str(path))
    assert (sent(role, requests) == 80).all()
    paint(role, LEFT)
    assert sent(role, requests)[[9, 150], [9, 250]].tolist() == [255, 80]
    assert (read_plate(path).pixels == 80).all()


def test_a_cut_out_can_be_painted_on(settings, requests, tmp_path):
    cut_out = np.full((192, 288, 4), 80, np.uint8)
    cut_out[..., 3] = 0
    cut_out[100:, 200:, 3] = 255
    Plate(cut_out).write(tmp_path / "cut_out.png")
    settings.holdout = str(tmp_path / "cut_out.png")
    paint("Holdout", LEFT)
    assert sent("Holdout", requests)[[9, 150, 150], [9, 9, 250]].tolist() == [255, 0, 255]


def test_a_repainted_region_goes_with_its_label_unless_the_hdri_is_mine(settings, requests):
    settings.repaint_label = "forest"
    assert sent("Repaint", requests) is None
    paint("Repaint", LEFT)
    assert sent("Repaint", requests).shape == (512, 1024)
    assert requests[-1].options.repaint_label == "forest"
    settings.hdri = "mine.exr"
    assert sent("Repaint", requests) is None


def test_a_new_photo_sets_a_painting_aside(scene, settings, source):
    paint("Holdout", LEFT)
    build(scene, replace(source, plate_id="another"))
    assert not part_of(scene, "Holdout") and bpy.data.images["Pano Holdout (edited)"].use_fake_user


def test_a_holdout_reaches_the_rig_as_data_and_goes_when_there_is_none(scene, settings, source):
    build(scene, replace(source, mattes=source.mattes | {"holdout": source.mattes["sunlit"]}))
    assert part_of(scene, HOLDOUT_MATTE).colorspace_settings.name == "Non-Color"
    build(scene, source)
    assert part_of(scene, HOLDOUT_MATTE) is None


def test_an_undone_painting_takes_its_update_back(scene, settings):
    follower.shown = scene.session_uid, (settings.options(), settings.paintings + 1)
    follower.start_over(scene)
    assert settings.is_behind


class Outline(list):
    def add(self):
        self.append(SimpleNamespace())
        return self[-1]


def test_an_outline_is_made_of_clicks_and_drags(settings, window, requests):
    tool = begin(operators.PaintMask, window, role="Holdout", erase=False, outline=Outline())
    for kind, pixel, value in (
        ("LEFTMOUSE", LEFT[0], "PRESS"),
        ("LEFTMOUSE", LEFT[0], "RELEASE"),
        ("MOUSEMOVE", (250, 150), "NOTHING"),
        ("LEFTMOUSE", LEFT[1], "PRESS"),
        ("MOUSEMOVE", LEFT[2], "NOTHING"),
        ("MOUSEMOVE", LEFT[3], "NOTHING"),
        ("MOUSEMOVE", (250, 150), "NOTHING"),
        ("LEFTMOUSE", (250, 150), "RELEASE"),
        ("BACK_SPACE", (250, 150), "PRESS"),
    ):
        assert tool.modal(window, window.event(kind, pixel, value)) == {"RUNNING_MODAL"}
    assert tool.modal(window, window.event("RET")) == {"FINISHED"}
    assert sent("Holdout", requests).sum() / 255 == pytest.approx(100 * 50, rel=0.05)
    with pytest.raises(RuntimeError, match="three corners"):
        paint("Holdout", LEFT[:2])


def test_the_world_is_sampled_unless_a_room_hides_it(scene, settings, source):
    room = replace(source, lights=(source.lights[0], LAMP))
    street = replace(source, lights=source.lights[:1], has_even_light=False)
    for result, fast, method in (
        (room, False, "NONE"),
        (room, True, "MANUAL"),
        (street, False, "MANUAL"),
    ):
        build(scene, result, fast_outdoor=fast)
        assert scene.world.cycles.sampling_method == method and not held_roles(scene)


@pytest.mark.parametrize("is_moved", [True, False])
def test_an_edited_lamp_is_held_back_and_outlasts_its_light(scene, settings, source, is_moved):
    with_lamp = replace(source, lights=(source.lights[0], LAMP))
    build(scene, with_lamp)
    lamp = part_of(scene, "Lamp 1")
    if is_moved:
        lamp.location.x = 7
    else:
        lamp.data.energy = 7
    build(scene, with_lamp)
    assert held_roles(scene) == ["Lamp 1" if is_moved else "Lamp 1 Data"]
    build(scene, replace(source, lights=source.lights[:1]))
    if is_moved:
        assert bpy.data.objects["Pano Lamp 1 (edited)"].location.x == 7
    else:
        assert bpy.data.lights["Pano Lamp 1 Data (edited)"].energy == 7
    assert not any("Lamp" in name for name in scene.objects.keys())  # noqa: SIM118

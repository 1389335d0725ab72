"""The panels' `draw`, the operators' `modal`, and what belongs to one photo."""

import math
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from helpers import buttons, press
from mathutils import Vector
from pano_extrapolate.core.io.files import digest
from pano_extrapolate.core.plate import Plate, read_plate
from rigging import add_box, build, environment, pixel_of
from window import Layout, Window, unregistered

from pano_extrapolate import operators, panels
from pano_extrapolate.interface.errand import Offer
from pano_extrapolate.interface.job import Job
from pano_extrapolate.interface.live import follower
from pano_extrapolate.interface.photo import PhotoFiles, is_other_photo
from pano_extrapolate.interface.preferences import Preferences
from pano_extrapolate.scene.edits import EditGuard
from pano_extrapolate.scene.key_light import lamp_edits
from pano_extrapolate.scene.owned import has_rig, held_roles, part_of
from pano_extrapolate.worker.client import worker


@pytest.fixture
def source(shot, street):
    return replace(environment(shot), plate_id=digest(street))


@pytest.fixture
def settings(scene, source, street):
    scene.pano_extrapolate.filepath = str(street)
    build(scene, source)
    return scene.pano_extrapolate


@pytest.fixture
def window(settings):
    window = Window()
    window.look_through_camera()
    return window


@pytest.fixture
def requests(monkeypatch):
    """What the worker is asked, which it then does not do."""
    asked = []
    monkeypatch.setattr(worker, "start", lambda request, *_: asked.append(request))
    return asked


@pytest.fixture
def other_photo(tmp_path):
    Plate(np.full((64, 96, 3), 180, np.uint8)).write(tmp_path / "grey.png")
    return str(tmp_path / "grey.png")


def draw():
    layout, window = Layout(), Window()
    window.region.width = 240
    for kind in panels.CLASSES:
        if not hasattr(kind, "poll") or kind.poll(window):
            panel = unregistered(kind, layout=layout)
            panel.draw(window)
            if hasattr(panel, "draw_header"):
                panel.draw_header(window)
    return layout


def test_the_panel_starts_with_the_photo_and_one_button(scene):
    layout = draw()
    assert layout.fields[:2] == ["filepath", "image"]
    assert layout.buttons[0].name == "extrapolate_environment"
    assert all(
        getattr(buttons, each.name).poll() or each.name in ("bake_blend", "find_hdris")
        for each in layout.buttons
    )
    layout = Layout()
    preferences = SimpleNamespace(layout=layout, bl_rna=Preferences.bl_rna)
    Preferences.draw(preferences, Window())
    assert "python" in layout.fields


def test_every_setting_and_button_is_in_the_panel(scene, settings, source, monkeypatch):
    monkeypatch.setattr(panels.library, "offers", [Offer("2 HDRIs", [], "hdris", "hdris")])
    settings.filepath = ""
    settings.known_ends, settings.sun_marks = range(4), range(6)
    settings.horizon, settings.focus, settings.lines = range(4), range(2), "[]"
    settings.use_focus = True
    settings.library, settings.place = "hdris", "lawn"
    buttons.add_photo()
    scene.camera.data.lens = 99
    build(scene, source)
    layout = draw()
    ours = (about for about in settings.bl_rna.properties if about.is_runtime)
    visible = {about.identifier for about in ours if not about.is_hidden} - {"name"}
    assert len(visible) > 30
    assert visible <= set(layout.fields)
    Preferences.draw(SimpleNamespace(layout=layout, bl_rna=Preferences.bl_rna), Window())
    assert {each.name for each in layout.buttons} == set(dir(buttons))


def test_the_panel_names_what_is_held_back_kept_or_doubted(scene, settings, source):
    doubt = "The horizon is a guess, so check the yellow line against the photo."
    source = replace(
        source, calibration=source.calibration | {"doubts": [doubt.replace(",", " (--pitch),")]}
    )
    scene.camera.data.lens = 99
    scene.camera.data.name = "My Lens"
    build(scene, source)
    layout = draw()
    assert "My Lens" in layout.labels and doubt in " ".join(layout.labels)
    assert doubt not in layout.labels
    assert [each.role for each in layout.buttons if each.name == "rebuild_part"] == ["Camera Data"]
    build(scene, source, rebuild=["Camera Data"])
    assert "My Lens (edited)" in " ".join(draw().labels)


def test_a_picked_place_holds_until_it_is_picked_again_or_the_label_changes(
    scene, settings, source
):
    settings.library = "hdris"
    sources = {"borrowed": [{"place": "town/piazza"}], "best_few": ["town/piazza", "lane"]}
    build(scene, replace(source, sources=sources))
    layout = draw()
    assert "Borrowed from town/piazza" in layout.labels
    assert [each.place for each in layout.buttons if each.name == "pick_place"] == sources[
        "best_few"
    ]
    for picked in ("lane", None, "lane"):
        buttons.pick_place(place="lane")
        assert settings.options().place == picked
    settings.label = "forest"
    assert settings.options().place is None
    settings.use_library = False
    assert settings.options().library is None


def test_each_other_photo_keeps_its_own_turn(settings, other_photo):
    for name in ("/a.jpg", "/b.jpg", "", "/c.jpg"):
        buttons.add_photo()
        settings.also[-1].filepath = name
    settings.also[3].turn = math.pi / 2
    buttons.remove_photo(index=0)
    options = settings.options()
    assert [Path(each).name for each in options.also] == ["c.jpg", "b.jpg"]
    assert options.also_turn == pytest.approx((90,))
    settings.hdri = "mine.exr"
    assert not settings.options().also
    settings.filepath = other_photo
    assert not settings.also


def test_the_panel_outlasts_the_loss_of_any_part(scene, settings):
    part_of(scene, "Key Light").data.type = "POINT"
    assert "energy" in draw().fields
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.images])
    assert "energy" not in draw().fields and buttons.remove_rig() == {"FINISHED"}


def start_in_window(monkeypatch, window, **properties):
    options = SimpleNamespace(is_invoke=True)
    button = unregistered(operators.ExtrapolateEnvironment, options=options, **properties)
    with monkeypatch.context() as patch:
        app = SimpleNamespace(app=SimpleNamespace(background=False))
        patch.setattr(operators.working, "bpy", app)
        assert button.invoke(window, None) == {"RUNNING_MODAL"}
    return button


def wait_for(button, window):
    while (outcome := button.modal(window, window.event("TIMER"))) == {"PASS_THROUGH"}:
        time.sleep(0.02)
    return outcome


@pytest.mark.slow
def test_a_clicked_button_works_in_the_background(scene, street, monkeypatch, tmp_path):
    window = Window()
    button = start_in_window(monkeypatch, window, filepath=str(street))
    assert button.modal(window, window.event("MOUSEMOVE")) == {"PASS_THROUGH"}
    assert "Esc cancels" in draw().labels[0] and not buttons.extrapolate_environment.poll()
    assert wait_for(button, window) == {"FINISHED"} and has_rig(scene)
    button = start_in_window(monkeypatch, window, filepath=str(tmp_path / "none.jpg"))
    assert wait_for(button, window) == {"CANCELLED"} and "none.jpg" in button.reports[0]
    assert window.window_manager.event_timer_remove.call_count == 2


def test_esc_cancels_a_job(scene, street, monkeypatch):
    window = Window()
    button = start_in_window(monkeypatch, window, filepath=str(street))
    folder = button.job.folder
    assert button.modal(window, window.event("ESC")) == {"CANCELLED"}
    assert not (worker.activity or has_rig(scene) or folder.exists())


def test_closing_the_export_dialog_does_nothing(window):
    button = unregistered(operators.ExportFiles)
    assert button.invoke(window, None) == {"RUNNING_MODAL"}
    button.cancel(window)
    assert not (button.reports or window.window_manager.event_timer_remove.called)


def test_a_temporary_file_that_is_held_open_does_not_stop_live(settings, requests, monkeypatch):
    def held(*_, **__):
        raise OSError(32, "The file is being used by another process")

    settings.seed = 1
    follower.tick()
    folder = follower.job.folder
    (folder / "dome.exr").touch()
    with monkeypatch.context() as patch:
        patch.setattr("os.unlink", held)
        follower.give_way()
    shutil.rmtree(folder)
    assert follower.tick() is not None and not follower.error


EXITS = """
import bpy
from pano_extrapolate import addon
from pano_extrapolate.scene.owned import Owned
addon.register()
Owned(bpy.context.scene)
bpy.context.scene.pano_extrapolate.camera_height = 2
addon.unregister()
"""


@pytest.mark.slow
def test_a_script_exits_though_an_update_was_due():
    assert subprocess.run([sys.executable, "-c", EXITS], timeout=120).returncode == 0


def click(tool, window, *pixels):
    outcomes = [tool.modal(window, window.event("LEFTMOUSE", pixel)) for pixel in pixels]
    assert outcomes[:-1] == [{"RUNNING_MODAL"}] * (len(pixels) - 1)
    return outcomes[-1]


def begin(kind, window, **properties):
    tool = unregistered(kind, **properties)
    assert tool.invoke(window, None) == {"RUNNING_MODAL"}
    return tool


def test_a_click_drops_the_selection(scene, window):
    box = add_box((0, 0, 0))
    tool = begin(operators.DropObject, window)
    assert click(tool, window, pixel_of(scene, (-1, 5, 0))) == {"FINISHED"}
    assert box.location[:] == pytest.approx((-1, 5, 0), abs=1e-2) and window.header is None
    tool = begin(operators.DropObject, window)
    assert click(tool, window, (144, 0)) == {"CANCELLED"} and "only sky" in tool.reports[0]


def shadow_marks(scene, azimuth=60, elevation=45):
    foot, turn = Vector((0, 5, 0)), math.radians(azimuth)
    tip = foot - Vector((math.sin(turn), math.cos(turn), 0)) / math.tan(math.radians(elevation))
    return [pixel_of(scene, point) for point in (foot, foot + Vector((0, 0, 1)), tip)]


def test_sun_from_shadow_shows_its_result_and_stores_its_marks(scene, settings, window):
    foot, top, tip = shadow_marks(scene)
    lamp = part_of(scene, "Key Light")
    lamp.rotation_euler.x += 0.5
    lamp.data.energy = 9
    tool = begin(operators.SunFromShadow, window)
    click(tool, window, (-5, 10))
    assert "foot" in window.header and "outside the photo" in window.header
    click(tool, window, foot, (10, 10))
    tool.modal(window, window.event("BACK_SPACE"))
    assert tool.modal(window, window.event("WHEELUPMOUSE")) == {"PASS_THROUGH"}
    assert click(tool, window, top, foot) == {"RUNNING_MODAL"} and "off the foot" in window.header
    move = window.event("MOUSEMOVE", tip, value="NOTHING")
    tool.modal(window, move)
    assert "60° to the right, and 45° up" in window.header and not settings.use_sun_marks
    assert tool.overlay_ends(scene)[3][:] == pytest.approx((move.mouse_x - 40, move.mouse_y - 30))
    assert click(tool, window, tip) == {"FINISHED"} and tool.handler is None
    assert settings.options().sun_marks == pytest.approx((*foot, *top, *tip), abs=0.01)
    assert list(lamp_edits(scene)) == ["sun_strength"] and settings.is_behind


@pytest.mark.parametrize("key", ["ESC", "RIGHTMOUSE"])
def test_a_cancelled_tool_stores_nothing(settings, window, key):
    before = settings.options()
    tool = begin(operators.SunFromShadow, window)
    click(tool, window, (10, 100))
    window.region.data.view_perspective = "PERSP"
    click(tool, window, (10, 50))
    assert "look through" in window.header and not tool.overlay_ends(window.scene)
    assert tool.modal(window, window.event(key)) == {"CANCELLED"}
    assert settings.options() == before and window.window.cursor_modal_restore.called


def test_set_scale_takes_two_clicks_and_then_a_distance(scene, settings, window, monkeypatch):
    asked = []
    ops = SimpleNamespace(set_scale=lambda _how, ends: asked.append(ends))
    tool = begin(operators.SetScale, window, ends=(0,) * 4)
    with monkeypatch.context() as patch:
        patch.setattr(
            operators.click_tools, "bpy", SimpleNamespace(ops=SimpleNamespace(pano_extrapolate=ops))
        )
        click(tool, window, (100, 150), (100, 150), (100, 90))
    (ends,) = asked
    dialog = unregistered(operators.SetScale, ends=ends)
    dialog.invoke(window, None)
    window.window_manager.invoke_props_dialog.assert_called_once_with(dialog)

    scene.unit_settings.scale_length = 0.01
    settings.camera_height = 300
    for wrong, message in (({"length": 0}, "known length"), ({"ends": (0, 0, 999, 0)}, "outside")):
        with pytest.raises(RuntimeError, match=message):
            buttons.set_scale(**{"ends": ends, "length": 210} | wrong)
    assert settings.options().camera_height == pytest.approx(3)
    buttons.set_scale(ends=ends, length=210)
    assert settings.options().known_length == pytest.approx((100, 150, 100, 90, 2.1), abs=0.01)
    settings.camera_height = 100
    assert settings.options().known_length is None


def correct_everything(scene, mask):
    settings = scene.pano_extrapolate
    buttons.sun_from_shadow(marks=np.ravel(shadow_marks(scene)))
    buttons.set_scale(ends=(1, 150, 200, 150), length=4)
    settings.pitch, settings.sunlit = -0.2, str(mask)
    return settings.options()


def test_corrections_belong_to_one_photo(scene, settings, street, other_photo, tmp_path):
    settings.seed = 4
    plain = settings.options()
    corrected = correct_everything(scene, street)
    settings.filepath = shutil.copy(street, str(tmp_path / "moved.png"))
    assert settings.options() == corrected != plain
    settings.filepath = other_photo
    assert settings.options() == plain


def test_the_rigs_own_files_and_those_of_another_size_are_not_read(
    scene, settings, street, other_photo, tmp_path, monkeypatch
):
    PhotoFiles.of(street).store(scene)
    assert not is_other_photo(scene, shutil.copy(street, str(tmp_path / "moved.png")))
    assert not is_other_photo(scene, str(tmp_path / "missing.png"))
    monkeypatch.delattr("pano_extrapolate.core.plate.identity.digest")
    assert not is_other_photo(scene, str(street))
    assert is_other_photo(scene, other_photo)


def test_a_change_waits_for_live_to_be_switched_on(scene, settings, requests):
    settings.live = False
    settings.seed = 3
    assert follower.tick() is None and "Live is off" in " ".join(draw().labels)
    settings.live = True
    follower.resume(scene)
    follower.tick()
    assert [request.options.seed for request in requests] == [3]


@pytest.mark.slow
def test_what_is_changed_during_a_job_is_not_lost(scene, settings, other_photo):
    window = Window()
    button = unregistered(operators.RebuildPart, role="")
    button.job = button.start(window)
    settings.filepath = other_photo
    settings.seed = 5
    assert wait_for(button, window) == {"FINISHED"}
    assert settings.filepath == other_photo and settings.is_behind


def test_a_photo_given_to_the_button_starts_afresh(scene, settings, street, other_photo, requests):
    plain = settings.options()
    corrected = correct_everything(scene, street)
    Job(scene, filepath=other_photo).close()
    assert requests[0].options == plain and settings.options() == corrected


@pytest.mark.slow
def test_a_new_photo_is_solved_afresh(scene, street, other_photo):
    settings = scene.pano_extrapolate
    settings.pitch = -0.5
    press(other_photo)
    assert scene.camera.rotation_euler.x == pytest.approx(math.pi / 2 - 0.5, abs=0.02)
    press(street)
    assert not settings.hold_pitch and settings.pitch > -0.4


def test_a_painted_sunlit_mask_goes_to_the_engine(scene, settings, source, other_photo, requests):
    def build_mask():
        with EditGuard(scene) as owned:
            owned.image("Sunlit", Path(other_photo))

    def mask_sent(**choices):
        job = Job(scene, **choices)
        path = requests[-1].options.sunlit
        pixels = path and read_plate(Path(path)).pixels
        job.close()
        return pixels

    build_mask()
    assert mask_sent() is None
    part_of(scene, "Sunlit").pixels[:3] = (1, 1, 1)
    for _ in range(2):
        assert mask_sent()[-1, :2, 0].tolist() == [255, 180]
        build_mask()
        part_of(scene, "Sunlit").pack()
    assert held_roles(scene) == ["Sunlit"]
    assert mask_sent(rebuild=["Sunlit"]) is None and mask_sent(filepath=other_photo) is None


def test_the_rig_follows_the_camera_that_it_was_built_round(scene, source, street, requests):
    own, settings = scene.camera, scene.pano_extrapolate
    scene.unit_settings.scale_length = 0.1
    settings.use_scene_camera, settings.filepath = True, str(street)
    build(scene, source, matched_camera=own)
    own.data.angle = math.radians(30)
    Job(scene).close()
    assert requests[-1].options.hfov == pytest.approx(30, abs=0.01)
    assert requests[-1].options.camera_height == pytest.approx(own.location.z / 10)
    assert requests[-1].options.ground == "level"


def test_the_rigs_own_camera_can_be_the_one_that_is_matched(scene, settings, source, requests):
    scene.camera.data.angle = math.radians(30)
    settings.use_scene_camera = True
    Job(scene).close()
    assert requests[-1].options.hfov == pytest.approx(30, abs=0.01)
    build(scene, source, matched_camera=scene.camera)
    assert not held_roles(scene)


def test_an_update_waits_for_its_own_scene(scene, settings, requests):
    bpy.ops.scene.new(type="FULL_COPY")
    copy = bpy.context.scene
    settings.seed = 1
    follower.tick()
    copy.pano_extrapolate.seed = 2
    follower.tick()
    assert [request.options.seed for request in requests] == [1, 2]
    copy.pano_extrapolate.is_behind = False
    assert follower.tick() is None
    bpy.context.window.scene = scene
    scene.frame_set(1)  # as the interface does when it shows another scene
    bpy.context.view_layer.update()
    assert follower.scene_id == scene.session_uid

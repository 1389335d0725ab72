"""Dragging the horizon and drawing lines, in a stand-in viewport; and the grid over the photo."""

from dataclasses import replace

import numpy as np
import pytest
from mathutils import Vector
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.geometry.guides import seen_guides
from pano_extrapolate.core.geometry.marks import horizon_of, with_horizon
from pano_extrapolate.operators.camera_tools import DragHorizon, DrawLines
from pano_extrapolate.operators.clicking import PhotoFrame
from pano_extrapolate.panels.overlay import bent_lines
from rigging import build, environment
from test_calibration import angles
from test_marked_camera import edges
from window import Window, unregistered

from pano_extrapolate.scene.viewpoint import Viewpoint


@pytest.fixture(scope="module")
def source(shot):
    return environment(shot)


@pytest.fixture
def window(scene, source):
    scene.pano_extrapolate.live = False
    build(scene, source)
    window = Window()
    window.look_through_camera()
    return window


def begin(kind, window):
    tool = unregistered(kind)
    assert tool.invoke(window, None) == {"RUNNING_MODAL"}
    return tool


def drag(tool, window, start, end):
    tool.modal(window, window.event("LEFTMOUSE", start))
    tool.modal(window, window.event("MOUSEMOVE", end, "NOTHING"))
    tool.modal(window, window.event("LEFTMOUSE", end, "RELEASE"))


def key(tool, window, name):
    return tool.modal(window, window.event(name))


def test_the_horizon_slides_by_its_middle_and_tilts_by_an_end(window):
    camera = Viewpoint.of(window.scene).camera
    settings = window.scene.pano_extrapolate
    settings.hold_pitch = True
    tool = begin(DragHorizon, window)
    drag(tool, window, (144, 100), (144, 110))
    drag(tool, window, (280, 60), (280, 75))
    tool.modal(window, window.event("MOUSEMOVE", (0, 0), "NOTHING"))
    wanted = (horizon_of(camera) + np.array([(0, 10), (0, 25)])).ravel()
    assert f"roll {with_horizon(camera, wanted).roll_deg:.1f}°" in window.header
    assert not settings.use_horizon
    assert key(tool, window, "RET") == {"FINISHED"} and window.header is None
    options = settings.options()
    assert options.horizon == pytest.approx(wanted, abs=0.05) and options.pitch is None


@pytest.mark.parametrize("kind", [DragHorizon, DrawLines])
def test_esc_changes_nothing_and_nor_does_enter_with_nothing_drawn(window, kind):
    before = window.scene.pano_extrapolate.options()
    tool = begin(kind, window)
    drag(tool, window, (144, 100), (144, 140))
    assert key(tool, window, "ESC") == {"CANCELLED"}
    key(begin(kind, window), window, "RET")
    assert window.scene.pano_extrapolate.options() == before


def test_lines_give_the_camera_that_the_tool_showed(window, shot):
    truth = replace(shot.camera, hfov_deg=55, pitch_deg=-25, roll_deg=-4, yaw_deg=40)
    tool = begin(DrawLines, window)
    drag(tool, window, (20, 20), (90, 90))
    key(tool, window, "BACK_SPACE")
    for _, x1, y1, x2, y2 in edges(truth, "zzxxyy", length=0.15):
        drag(tool, window, (x1, y1), (x2, y2))
    assert angles(tool.camera) == pytest.approx(angles(truth), abs=0.5)
    assert len(list(tool.strokes(PhotoFrame(window.scene, window.region)))) == 6
    key(tool, window, "RET")
    found = shot.edited(window.scene.pano_extrapolate.options()).calibration
    assert angles(found.camera) == pytest.approx(angles(truth), abs=0.5)
    assert found.wall_azimuth_deg == pytest.approx(-40, abs=0.5)


def test_a_line_takes_two_clicks_too_and_its_end_can_be_moved_later(window):
    tool = begin(DrawLines, window)
    key(tool, window, "Y")
    for pixel in ((20, 150), (120, 100)):
        drag(tool, window, pixel, pixel)
    key(tool, window, "RET")
    tool = begin(DrawLines, window)
    key(tool, window, "Y")
    drag(tool, window, (121, 101), (400, 90))  # it stops at the photo's edge
    key(tool, window, "RET")
    ((axis, *ends),) = window.scene.pano_extrapolate.options().lines
    assert (axis, ends) == ("y", pytest.approx([20, 150, 288, 90], abs=0.05))


@pytest.mark.parametrize("distortion", [0, -1 / 3])
def test_the_guides_lie_on_the_horizon_and_along_the_walls(distortion):
    camera = Camera(640, 480, 100, -20, 5, distortion=distortion)
    seen = seen_guides(camera, 1.6, 30)
    assert min(map(len, seen.values())) > 20
    assert np.abs(camera.unproject(*seen["horizon"].T)[..., 2]).max() < 1e-3
    rays = replace(camera, yaw_deg=-30).unproject(*seen["grid"].T)
    metres = 1.6 * rays[..., :2] / -rays[..., 2:]
    assert np.abs(metres - metres.round()).min(-1).max() < 0.01


@pytest.mark.parametrize(
    "camera", [Camera(640, 480, 29, 6), Camera(640, 480, 8), Camera(9, 9, 60, -90)]
)
def test_the_grid_lies_on_the_ground_that_the_photo_shows(camera):
    x, y = seen_guides(camera, 1.6, 20)["grid"].T
    assert (camera.inset(x, y) > 0).sum() > 8


def test_a_distorting_rig_draws_its_horizon_where_the_photo_has_it(window):
    built = Viewpoint.of(window.scene)
    viewpoint = replace(built, camera=replace(built.camera, distortion=-0.2))
    ends = bent_lines(window.scene, viewpoint)["horizon"]
    pixels = np.array([built.pixel(Vector(end)) for end in ends])  # as the viewport draws them
    assert np.abs(viewpoint.camera.unproject(*pixels.T)[:, 2]).max() < 1e-3

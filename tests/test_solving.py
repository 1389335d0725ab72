"""The solve by itself. In place of the networks, it gets a first picture that is misjudged."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from filming import FIRST, START, Take, to_walls, yard
from pano_extrapolate.core.calibration.calibrate import Calibration
from pano_extrapolate.core.depth.view import DepthView
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.options import Options
from pano_extrapolate.core.plate import read_plate
from pano_extrapolate.core.tracking import revisits, solve
from pano_extrapolate.core.tracking.first_picture import FirstPicture
from pano_extrapolate.core.tracking.follow import follow_corners

pytestmark = pytest.mark.slow

GRID = (40, 64)
TRUE_LENS = Options(hfov=FIRST.hfov_deg)
WALK = Take.of(FIRST, 20, turn=6, move=(0.4, 0.6, 0), shake=0.3)


@dataclass(frozen=True)
class Misjudged(FirstPicture):
    truth: Camera
    guess: Camera
    sees_ground: bool

    def calibration(self):
        options = self.options
        given = {"hfov_deg": options.hfov, "pitch_deg": options.pitch, "roll_deg": options.roll}
        held = {name: value for name, value in given.items() if value is not None}
        return Calibration(
            replace(self.guess, **held, distortion=options.distortion or 0.0),
            sources={name: "user" if name in held else "estimated" for name in given},
            errors={name: 3.0 for name in given if name not in held},
        )

    def grounded(self, camera):
        """Too flat, and too far off on one side."""
        rays = self.truth.rays(GRID)
        depth = to_walls(rays, START)
        is_ground = (START + rays * depth[..., None])[..., 2] < 1e-3
        log_depth = 0.7 * np.log(depth) + np.linspace(0, 0.5, GRID[1], dtype=np.float32)
        return DepthView(camera, log_depth, 0 * depth, np.float32(is_ground & self.sees_ground))


class Filmed:
    def __init__(self, folder, take, **filming):
        self.take = take
        self.plate = read_plate(take.write(folder / "take.mp4", yard(), **filming))
        self.tracks = follow_corners(self.plate)

    def solved(self, options=None, sees_ground=True, **guess):
        truth = self.take.cameras[0]
        judged = truth, replace(truth, **guess), sees_ground
        first = Misjudged(self.plate, options or Options(), None, None, *judged)
        return solve.solve_motion(self.tracks, first)

    def slide(self, motion):
        return self.take.slides(Take(motion.cameras, motion.positions)).max()


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return Filmed(tmp_path_factory.mktemp("walk"), WALK, people=2)


def test_a_walk_corrects_its_first_picture(walk):
    motion = walk.solved(hfov_deg=84, pitch_deg=-14, roll_deg=-2)
    assert (motion.kind, motion.readout) == ("travelling", 0)
    assert walk.slide(motion) < 0.6
    assert motion.positions[-1, 0] == pytest.approx(WALK.positions[-1, 0], abs=0.02)
    assert motion.cameras[0].hfov_deg == pytest.approx(FIRST.hfov_deg, abs=10)


def test_a_pitch_that_would_make_objects_slide_is_refused(walk):
    with pytest.raises(PanoError, match=r"slide in frames 1 to 20, as the pitch.* gives -[89]\."):
        walk.solved(replace(TRUE_LENS, pitch=FIRST.pitch_deg + 8))


def test_a_floor_that_passes_for_a_wall_is_found(tmp_path):
    floor = Filmed(tmp_path, Take.of(replace(FIRST, pitch_deg=-50), 12, 8, move=(0.2, 0.2, 0)))
    motion = floor.solved(sees_ground=False, pitch_deg=0)
    assert floor.slide(motion) < 0.6


def test_a_wall_that_fills_the_frame_stays_a_wall(tmp_path):
    facing = Camera(240, 150, hfov_deg=55, pitch_deg=14)
    wall = Filmed(tmp_path, Take.of(facing, 10, move=(1.5, 0, 0)))
    motion = wall.solved(Options(hfov=55), sees_ground=False)
    assert (motion.kind, motion.cameras[0].pitch_deg) == ("travelling", 14)
    assert motion.calibration.sources["pitch_deg"] == "estimated"


def test_a_rolling_shutter_is_measured(tmp_path):
    take = Take.of(FIRST, 20, turn=20, move=(0.3, 0.3, 0), shake=2)
    phone = Filmed(tmp_path, take, readout=0.7)
    motion = phone.solved(TRUE_LENS)
    assert motion.readout == pytest.approx(0.7, abs=0.1)
    assert phone.slide(motion) < 0.6


def test_a_quick_pan_whose_shutter_cycles_cannot_follow_is_named(tmp_path):
    upside_down = Filmed(tmp_path, Take.of(FIRST, 12, turn=60, shake=3), readout=-0.9)
    with pytest.raises(PanoError, match=r"rolling shutter skews frames \d+ to \d+"):
        upside_down.solved(TRUE_LENS)


@pytest.fixture(scope="module")
def glance(tmp_path_factory):
    """It looks away and back, and its tracks creep by three pixels on the way."""
    away = Take.of(FIRST, 22, turn=80, shake=0.3)
    take = Take(away.cameras + away.cameras[::-1], np.tile(START, (44, 1)))
    filmed = Filmed(tmp_path_factory.mktemp("glance"), take)
    first_seen = filmed.tracks.lives()[:, 0]
    tracks = zip(filmed.tracks.corners, filmed.tracks.pixels, strict=True)
    for index, (corners, pixels) in enumerate(tracks):
        pixels[:, 0] += (index - first_seen[corners]) * 3 / 44
    return filmed


def test_a_place_is_where_it_was_when_the_camera_comes_back(glance):
    motion = glance.solved(TRUE_LENS)
    assert motion.cameras[-1].axes == pytest.approx(FIRST.axes, abs=0.8 / FIRST.focal)


def test_drift_that_stays_is_named(glance, monkeypatch):
    monkeypatch.setattr(revisits, "HARMLESS_DRIFT", np.inf)
    with pytest.raises(PanoError, match=r"drifted by up to \d pixels.* in frames \d+ to 44"):
        glance.solved(TRUE_LENS)

"""From a clip's tracks and its first picture to the camera's motion over the ground."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, Mask
from ..calibration.calibrate import Calibration, calibrate
from ..calibration.evidence import CameraEvidence
from ..depth.estimate import DepthModels
from ..depth.geometry import stand_on_ground
from ..depth.view import DepthView
from ..geometry.camera import Camera, field_of_view, pitch_and_roll
from ..inference.runtime import Runtime
from ..options import LENS_OPTIONS, Options
from ..plate import Plate
from .bundle import Cameras, unit
from .checks import check_frames, check_ground, check_held_tilt
from .choice import reconstruct
from .follow import Tracks
from .ground import DOWN, EDGE_GROUND, UNSEEN_GROUND, GroundPoints, leverage
from .motion import FIRST_POSITION, CameraPath, Motion, turned_to
from .reconstruction import FITS_WITHIN, Footing, Reconstruction, choose_keyframes
from .shutter import measure_shutter

LENS = ("hfov_deg", *LENS_OPTIONS)
TILT = ("pitch_deg", "roll_deg")
# How far the first picture's own camera may be off.
FOCAL_SPREADS = {"user": 0, "exif": 0.03}  # in its log, by its source
OTHER_FOCAL_SPREAD = 0.15
LEAST_TILT_DEG = 1.0
HELD_TILT_DEG = 1e-4
TELLING = 0.02  # the spread within which the tracks have told the lens
# In the pixels that were tracked.
STILL_WITHIN = 0.3  # a camera that turns by less is locked off
PARALLAX = 3.0  # that places a point well enough to correct the depth
STAGE = (0.5, 0.8)  # shares of the first frame's width and height
STAGE_REACH = 0.35
LEAST_GROUND = 0.02  # of the first frame; with less, nothing will be stood on it


@dataclass(frozen=True)
class FirstPicture:
    """What the first frame shows by itself."""

    plate: Plate
    options: Options
    evidence: CameraEvidence
    runtime: Runtime

    def calibration(self) -> Calibration:
        return calibrate(self.plate, self.options, self.evidence)

    def holding(self, camera: Camera, *names: str) -> Calibration:
        """Solved anew round some of this whole frame's values."""
        values: dict[str, Any] = {
            name.removesuffix("_deg"): getattr(camera, name) for name in names
        }
        if "pitch" in values:
            values |= {"horizon": None, "lines": ()}
        return replace(self, options=replace(self.options, **values)).calibration()

    def centred(self) -> "FirstPicture":
        """With no shift but the user's. Video seldom has any, and a false one bends a solve."""
        shift: dict[str, Any] = {
            "shift_x": self.options.shift_x or 0.0,
            "shift_y": self.options.shift_y or 0.0,
        }
        return replace(self, options=replace(self.options, **shift))

    def grounded(self, camera: Camera) -> DepthView:
        """Its depth in camera heights, and its ground."""
        return stand_on_ground(DepthModels(self.runtime).of_plate(self.plate, camera))


def _along(view: DepthView, rays: Array) -> tuple[Array, Array, Mask]:
    """The nearness and the ground's mask along rays (N, 3), and whether each is in the frame."""
    x, y = view.camera.project(rays.astype(np.float32))
    rows, columns = view.sky.shape
    row = (y * rows / view.camera.height).clip(0, rows - 1).astype(int)
    column = (x * columns / view.camera.width).clip(0, columns - 1).astype(int)
    log_distance, sky, ground = view.maps(radial=True)[row, column].T
    return (1 - sky) * np.exp(-log_distance), ground, view.camera.inset(x, y) > 0


def _footing(tracks: Tracks, still: Calibration, view: DepthView, options: Options) -> Footing:
    camera = still.frame_camera
    return Footing(
        tracks,
        choose_keyframes(tracks, max(camera.width, camera.height)),
        camera,
        focal_spread=FOCAL_SPREADS.get(still.sources["hfov_deg"], OTHER_FOCAL_SPREAD),
        may_bend=options.distortion is None,
        nearness_of=lambda rays: _along(view, rays)[0],
    )


def _with_lens(camera: Camera, found: Reconstruction) -> Camera:
    if found.footing.focal_spread:
        focal = np.exp(found.cameras.log_focals[0]) * found.footing.tracks.pixel_size
        camera = replace(camera, hfov_deg=field_of_view(camera.width, float(focal)))
    return replace(camera, distortion=found.cameras.distortion)


def _ground_chances(view: DepthView, rays: Array) -> Array:
    """Where a road and a pavement differ, the one low in the middle wins: objects go there."""
    camera = view.camera
    _, ground, is_in_frame = _along(view, rays)
    places = np.stack(camera.project(rays), 1) / (camera.width, camera.height)
    centrality = np.exp(-np.square((places - STAGE) / STAGE_REACH).sum(1))
    in_frame = (ground > 0.5) * (EDGE_GROUND + (1 - EDGE_GROUND) * centrality)
    return np.where(is_in_frame, in_frame, UNSEEN_GROUND * (rays[:, 2] < 0))


def _ground_plane(
    found: Reconstruction, usable: Mask, view: DepthView, level: Calibration, turn: Array
) -> Array:
    """As `ground` has it, in the axes of `level`, to which `turn` brings the reconstruction."""
    if view.level.mean() < LEAST_GROUND:
        return DOWN
    rays = found.points.seen_from(np.arange(len(usable)), np.zeros(3))
    low = GroundPoints.among(found.points, leverage(found), _ground_chances(view, rays) * usable)
    low = replace(low, rays=low.rays @ turn)
    about_y_and_x = TILT[::-1]
    free = [max(level.errors.get(name, 0), LEAST_TILT_DEG) for name in about_y_and_x]
    is_held = [level.sources[name] == "user" for name in about_y_and_x]
    plane = low.fit(np.radians(free))
    check_ground(found, low, plane)
    if not any(is_held):
        return plane
    held = low.fit(np.radians(np.where(is_held, HELD_TILT_DEG, free)))
    check_held_tilt(found, low, plane, held)
    return held


def _is_locked_off(cameras: Cameras) -> bool:
    largest_turn = np.linalg.norm(cameras.axes - cameras.axes[0], axis=2).max()
    return bool(largest_turn * np.exp(cameras.log_focals[0]) < STILL_WITHIN)


def _lives(tracks: Tracks) -> Array:
    lives = np.zeros((tracks.corner_count, 2), int)
    for index, corners in enumerate(tracks.corners):
        lives[corners, 1] = index
        lives[tracks.corners[-1 - index], 0] = len(tracks.corners) - 1 - index
    return lives


def _credited(still: Calibration, solved: Calibration, tracked: list[str]) -> Calibration:
    """`solved` took the tracks' values for the user's."""
    kept = {name: error for name, error in still.errors.items() if name not in tracked}
    sources = {
        name: "tracked" if name in tracked and source != "user" else source
        for name, source in still.sources.items()
    }
    doubted = still if "hfov_deg" in kept else solved  # the lens is no better known than it was
    return replace(doubted, camera=solved.camera, sources=sources, errors=kept)


def solve_motion(tracks: Tracks, first: FirstPicture) -> Motion:
    """Raises `TrackingError`, naming the frames, unless an object would stay on its spot."""
    still = first.calibration()
    view = first.grounded(still.camera)
    footing = _footing(tracks, still, view, first.options)
    _, ground, _ = _along(view, still.frame_camera.unproject(*tracks.pixels[0].T))
    found = reconstruct(footing, on_ground=ground > 0.5)
    errors, sightings = found.errors()
    usable = (errors < FITS_WITHIN) & (sightings > 1)
    cameras = found.every_frame(usable)
    frame_errors = check_frames(found, cameras, usable) * tracks.pixel_size
    count = len(tracks.numbers)
    if not found.moves and _is_locked_off(cameras):
        places = np.tile(FIRST_POSITION, (count, 1))
        held = (still.frame_camera,) * count
        return Motion(still, tracks.numbers, held, places, "locked off", frame_errors)

    # Another lens means another horizon.
    solved = first.holding(_with_lens(still.frame_camera, found), *LENS)
    is_told = footing.focal_spread and found.focal_spread() < TELLING
    tracked = ["hfov_deg"] if is_told else []
    plane = DOWN
    if found.moves:
        level_axes = solved.frame_camera.axes
        plane = _ground_plane(found, usable, view, solved, cameras.axes[0].T @ level_axes)
        right, forward, up = level_axes @ -unit(plane)
        pitch, roll = pitch_and_roll(right, up, -forward)
        tilted = replace(solved.frame_camera, pitch_deg=pitch, roll_deg=roll)
        solved = first.holding(tilted, *LENS, *TILT)
        tracked += TILT
    calibration = _credited(still, solved, tracked)

    camera = calibration.frame_camera
    turn = cameras.axes[0].T @ camera.axes
    to_world = turn * np.linalg.norm(plane)
    points = found.points
    placed = np.flatnonzero(usable & (leverage(found) * points.nearness > PARALLAX))
    places = points.seen_from(placed, np.zeros(3)) / points.nearness[placed, None]
    return Motion(
        calibration,
        tracks.numbers,
        (camera, *(turned_to(camera, axes @ turn) for axes in cameras.axes[1:])),
        cameras.positions @ to_world + FIRST_POSITION,
        "travelling" if found.moves else "panning",
        frame_errors,
        places @ to_world + FIRST_POSITION,
        _lives(tracks)[placed],
    )


def _given_motion(path: Path, numbers: range, first: FirstPicture) -> Motion:
    height, width = first.plate.frame.pixels.shape[:2]
    given = CameraPath.read(path, numbers, (width, height))
    calibration = first.holding(given.cameras[0], *LENS, *TILT)
    return Motion(calibration, numbers, given.cameras, given.positions, "given")


def find_motion(first: FirstPicture, tracks: Callable[[], Tracks]) -> Motion:
    """`tracks` is called only for a clip whose camera is not given."""
    if not (clip := first.plate.clip):
        return Motion.still(first.calibration())
    if path := first.options.camera_path:
        motion = _given_motion(Path(path), clip.numbers, first)
    else:
        motion = solve_motion(tracks(), first.centred())
    return replace(motion, shutter=measure_shutter(first.plate, motion.cameras))

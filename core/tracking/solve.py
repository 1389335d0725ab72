"""From a clip's tracks and its first picture to the camera's motion over the ground."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..calibration.calibrate import Calibration
from ..depth.view import DepthView
from ..geometry.camera import Camera, field_of_view
from .bundle import Cameras
from .camera_path import CameraPath
from .checks import check_drift, check_frames, check_readout
from .choice import reconstruct
from .first_picture import LENS, TILT, FirstPicture, is_ground_along, nearness_along
from .follow import Tracks
from .footing import Footing, choose_keyframes
from .ground import DOWN, leverage
from .levelling import ground_plane, standing_on
from .motion import FIRST_POSITION, Motion, turned_to
from .reconstruction import Reconstruction
from .revisits import close_loops
from .shutter import measure_shutter

# How far the first picture's own camera may be off.
FOCAL_SPREADS = {"user": 0, "exif": 0.03}  # in its log, by its source
OTHER_FOCAL_SPREAD = 0.15
TELLING = 0.02  # the spread within which the tracks have told the lens
# In the pixels that were tracked.
STILL_WITHIN = 0.3  # a camera that turns by less is locked off
PARALLAX = 3.0  # that places a point well enough to correct the depth


def _footing(tracks: Tracks, first: FirstPicture, still: Calibration, view: DepthView) -> Footing:
    camera = still.frame_camera
    return Footing(
        tracks,
        choose_keyframes(tracks),
        camera,
        focal_spread=FOCAL_SPREADS.get(still.sources["hfov_deg"], OTHER_FOCAL_SPREAD),
        may_bend=first.options.distortion is None,
        nearness_of=partial(nearness_along, view),
        on_ground=is_ground_along(view, camera.unproject(*tracks.pixels[0].T)),
    )


def _is_locked_off(found: Reconstruction, cameras: Cameras) -> bool:
    largest_turn = np.linalg.norm(cameras.axes - cameras.axes[0], axis=2).max()
    return not found.moves and largest_turn * np.exp(cameras.log_focals[0]) < STILL_WITHIN


def _with_lens(camera: Camera, found: Reconstruction) -> Camera:
    if found.footing.focal_spread:
        focal = np.exp(found.cameras.log_focals[0]) * found.footing.tracks.pixel_size
        camera = replace(camera, hfov_deg=field_of_view(camera.width, float(focal)))
    return replace(camera, distortion=found.cameras.distortion)


def _credited(
    first: FirstPicture, still: Calibration, camera: Camera, told: tuple[str, ...]
) -> Calibration:
    """With this whole frame's camera, and no doubt or error in what the tracks have told."""
    sources = {
        name: "tracked" if name in told and source != "user" else source
        for name, source in still.sources.items()
    }
    errors = {name: error for name, error in still.errors.items() if name not in told}
    doubted = first.holding(camera, *told)
    return replace(doubted, camera=still.bars.inside(camera), sources=sources, errors=errors)


def _calibrated(
    found: Reconstruction, first: FirstPicture, still: Calibration, view: DepthView
) -> tuple[Calibration, Array]:
    """The first frame by its picture and its tracks together; and the ground's plane."""
    is_lens_told = found.footing.focal_spread and found.focal_spread() < TELLING
    told = LENS if is_lens_told else ()
    level = first.holding(_with_lens(still.frame_camera, found), *LENS)  # it moves the horizon
    plane = ground_plane(found, view, level) if found.moves else None
    if plane is None:
        return _credited(first, still, level.frame_camera, told), DOWN
    return _credited(first, still, standing_on(plane, level.frame_camera), (*told, *TILT)), plane


def _over_ground(
    found: Reconstruction, cameras: Cameras, calibration: Calibration, plane: Array
) -> Motion:
    """In the axes and the lengths of the first frame's ground. `cameras` are every frame's."""
    tracks = found.footing.tracks
    first = calibration.frame_camera
    turn = cameras.axes[0].T @ first.axes
    to_world = turn * np.linalg.norm(plane)
    points = found.points
    placed = np.flatnonzero(found.still_points() & (leverage(found) * points.nearness > PARALLAX))
    places = points.seen_from(placed, np.zeros(3)) / points.nearness[placed, None]
    return Motion(
        calibration,
        tracks.numbers,
        (first, *(turned_to(first, axes @ turn) for axes in cameras.axes[1:])),
        cameras.positions @ to_world + FIRST_POSITION,
        "travelling" if found.moves else "panning",
        points=places @ to_world + FIRST_POSITION,
        lives=tracks.lives()[placed],
        readout=found.renderable_readout,
    )


def solve_motion(tracks: Tracks, first: FirstPicture) -> Motion:
    """Raises `TrackingError`, naming the frames, unless an object would stay on its spot."""
    assert first.plate.clip
    still = first.calibration()
    view = first.grounded(still.camera)
    found = reconstruct(_footing(tracks, first, still, view))
    if not _is_locked_off(found, found.cameras):
        close_loops(found, first.plate.clip)
    cameras = found.every_frame()
    errors = check_frames(found, cameras) * tracks.pixel_size
    if _is_locked_off(found, cameras):
        return replace(Motion.locked_off(still, tracks.numbers), errors=errors)
    check_drift(found)
    check_readout(found)
    motion = _over_ground(found, cameras, *_calibrated(found, first, still, view))
    return replace(motion, errors=errors)


def _given_motion(path: Path, numbers: range, first: FirstPicture) -> Motion:
    height, width = first.plate.frame.pixels.shape[:2]
    given = CameraPath.read(path, numbers, (width, height))
    calibration = first.holding(given.cameras[0], *LENS, *TILT)
    return Motion(
        calibration, numbers, given.cameras, given.positions, "given", readout=given.readout
    )


def find_motion(first: FirstPicture, tracks: Callable[[], Tracks]) -> Motion:
    """`tracks` is called only for a clip whose camera is not given."""
    if not (clip := first.plate.clip):
        return Motion.still(first.calibration())
    if path := first.options.camera_path:
        motion = _given_motion(Path(path), clip.numbers, first)
    else:
        motion = solve_motion(tracks(), first.centred())
    return replace(motion, shutter=measure_shutter(first.plate, motion.cameras))

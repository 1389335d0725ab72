"""Which way is down in a travelling shot, by its tracked points and its first picture together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..calibration.calibrate import Calibration
from ..depth.view import DepthView
from ..geometry.camera import Camera, pitch_and_roll
from ..plate.clip import frames_named
from .breaks import OTHER_FRAMES, TrackingError, too_little
from .bundle import unit
from .first_picture import is_ground_along
from .ground import EDGE_GROUND, UNSEEN_GROUND, GroundPoints, tilt_deg
from .reconstruction import Reconstruction

STAGE = (0.5, 0.8)  # shares of the first frame's width and height
STAGE_REACH = 0.35
LEAST_GROUND = 0.02  # of the first frame
TILTS_ALONG_X_AND_Y = ("roll_deg", "pitch_deg")
LEAST_TILT_DEG = 1.0  # by which the first picture's level may be off
HELD_TILT_DEG = 1e-4
# From the level that the picture shows.
STEEPEST_DEG = 15
STEEPEST_FILLING_DEG = 70  # past that, a plane is a wall
# Shares of points.
FILLS_FRAME = 0.6  # of the first frame's
LEAST_ON_GROUND = 0.4  # of those that seem to be
AS_GOOD = 0.8  # of those that a rival plane holds
FEWEST_ON_GROUND = 6
DROP_GRID = (9, 9)
HARMLESS_PARALLAX = 10.0  # pixels: the depth network's error would slide an object by about one


class _Fit(NamedTuple):
    plane: Array
    points: GroundPoints
    spreads_deg: Array  # by which it was free to tilt along x and y


def standing_on(plane: Array, camera: Camera) -> Camera:
    """Tilted so that the plane is level."""
    right, forward, up = camera.axes @ -unit(plane)
    pitch, roll = pitch_and_roll(right, up, -forward)
    return replace(camera, pitch_deg=pitch, roll_deg=roll)


def _ground_chances(view: DepthView, rays: Array) -> Array:
    """Where a road and a pavement differ, the one low in the middle wins: objects go there."""
    if view.level.mean() < LEAST_GROUND:
        return np.zeros(len(rays))
    camera = view.camera
    x, y = camera.project(rays)
    places = np.stack([x / camera.width, y / camera.height], 1)
    centrality = np.exp(-np.square((places - STAGE) / STAGE_REACH).sum(1))
    in_frame = is_ground_along(view, rays) * (EDGE_GROUND + (1 - EDGE_GROUND) * centrality)
    return np.where(camera.inset(x, y) > 0, in_frame, UNSEEN_GROUND * (rays[:, 2] < 0))


def _pictured(found: Reconstruction, view: DepthView, level: Calibration, turn: Array) -> _Fit:
    """The plane of what the first picture shows as ground."""
    rays = found.points.seen_from(np.arange(len(found.points)), np.zeros(3))
    points = GroundPoints.of(found, _ground_chances(view, rays), turn)
    errors = [level.errors.get(name, 0) for name in TILTS_ALONG_X_AND_Y]
    spreads = np.maximum(errors, LEAST_TILT_DEG)
    return _Fit(points.fit(spreads, STEEPEST_DEG), points, spreads)


def _filling(found: Reconstruction, turn: Array) -> _Fit:
    """The plane that holds most of the first frame, whatever the picture makes of it."""
    is_in_first = np.zeros(len(found.points))
    is_in_first[found.footing.tracks.corners[0]] = 1
    points = GroundPoints.of(found, is_in_first, turn)
    spreads = np.full(2, STEEPEST_FILLING_DEG)
    return _Fit(points.fit(spreads, STEEPEST_FILLING_DEG), points, spreads)


def _overrules(filling: _Fit, pictured: _Fit) -> bool:
    """A picture of nothing but a floor or a table has no horizon, and can pass for a wall."""
    held, rival = (filling.points.are_on(each.plane).sum() for each in (filling, pictured))
    ground = pictured.points
    return bool(
        tilt_deg(filling.plane) < STEEPEST_FILLING_DEG
        and held > FILLS_FRAME * len(filling.points.rays)
        and rival < AS_GOOD * held
        and ground.share_on(filling.plane) >= AS_GOOD * ground.share_on(pictured.plane)
    )


def _has_parallax(found: Reconstruction) -> bool:
    """Enough, on the nearest ground, for an error in the ground's height to show."""
    cameras = found.cameras
    travel = np.linalg.norm(cameras.positions, axis=1).max()
    steepest_drop = -found.footing.camera.rays(DROP_GRID)[..., 2].min()
    return bool(travel * steepest_drop * np.exp(cameras.log_focals[0]) > HARMLESS_PARALLAX)


def _check_flatness(fit: _Fit, numbers: range) -> None:
    if fit.points.are_seen.sum() < FEWEST_ON_GROUND:
        raise too_little(numbers[0], numbers[-1], "on the ground ")
    if fit.points.share_on(fit.plane) < LEAST_ON_GROUND:
        raise TrackingError(
            f"the ground in {frames_named(numbers[0], numbers[-1])} is not one plane, so objects "
            f"on it would slide. {OTHER_FRAMES}"
        )


def _under_held_tilt(found: Reconstruction, fit: _Fit, level: Calibration) -> Array:
    """The plane, if it may not change a pitch or a roll that the user has set."""
    is_held = [level.sources[name] == "user" for name in TILTS_ALONG_X_AND_Y]
    if not any(is_held):
        return fit.plane
    points = fit.points
    plane = points.fit(np.where(is_held, HELD_TILT_DEG, fit.spreads_deg), STEEPEST_DEG)
    if _has_parallax(found) and points.share_on(plane) < AS_GOOD * points.share_on(fit.plane):
        numbers = found.footing.tracks.numbers
        wanted = standing_on(fit.plane, level.frame_camera)
        raise TrackingError(
            f"objects would slide in {frames_named(numbers[0], numbers[-1])}, as the pitch or the "
            f"roll that is set does not fit the tracked ground, which gives {wanted.pitch_deg:.1f} "
            f"and {wanted.roll_deg:.1f} degrees. Leave them to be found"
        )
    return plane


def ground_plane(found: Reconstruction, view: DepthView, level: Calibration) -> Array | None:
    """As `ground` has it, in the axes of `level`; None if there is none in sight.

    Raises `TrackingError` if objects would slide on it.
    """
    turn = found.cameras.axes[0].T @ level.frame_camera.axes
    pictured = _pictured(found, view, level, turn)
    filling = _filling(found, turn)
    if _overrules(filling, pictured):
        return _under_held_tilt(found, filling, level)
    if view.level.mean() < LEAST_GROUND:
        return None
    if _has_parallax(found):
        _check_flatness(pictured, found.footing.tracks.numbers)
    return _under_held_tilt(found, pictured, level)

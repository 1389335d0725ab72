"""More photos from the plate's own spot: where each faces, and how it was exposed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import approx_fprime, least_squares
from scipy.spatial.transform import Rotation

from ..arrays import Array
from ..calibration.calibrate import calibrate
from ..calibration.evidence import CameraEvidence
from ..errors import PanoError
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import luminance, to_bytes
from ..inference.runtime import Runtime
from ..options import Options
from ..plate import Plate, read_plate
from ..tracking.bundle import unit
from ..tracking.motion import turned_to
from .joining import View

SEARCH_SIDE = 1280
MOST_KEYPOINTS = 3000
CONTRAST_THRESHOLD = 0.015  # lower than SIFT's own, as rooms are plain
RATIO_TEST = 0.75
FEWEST_MATCHES = 14
TOLERANCE = 0.006  # of the photo's width; a hand-held camera does not turn quite on the spot
WORST_FIT = 0.015  # likewise, at the median; more is no turn of one camera
FIRST_LENSES_DEG = np.geomspace(8, 140, 30)
METER = (48, 64)  # rows and columns
WELL_EXPOSED = (0.01, 0.9)
FEWEST_METERED = 20


@dataclass(frozen=True, eq=False)
class Keypoints:
    pixels: Array  # (N, 2), in the photo's own
    descriptors: Array

    @classmethod
    def of(cls, photo: Plate) -> "Keypoints":
        size = photo.size_within(SEARCH_SIDE)
        grey = to_bytes(luminance(photo.exposed(size)))
        sift = cv2.SIFT_create(MOST_KEYPOINTS, contrastThreshold=CONTRAST_THRESHOLD)
        found, descriptors = sift.detectAndCompute(grey, None)
        pixels = np.reshape([each.pt for each in found], (-1, 2)) + 0.5
        return cls(pixels * photo.size[0] / size[0], descriptors)


def _matches(ours: Keypoints, theirs: Keypoints, width: int) -> tuple[Array, Array] | None:
    """The pixels in each that agree on one homography; None if too few do."""
    if min(len(ours.pixels), len(theirs.pixels)) < FEWEST_MATCHES:
        return None
    neighbours = cv2.BFMatcher().knnMatch(theirs.descriptors, ours.descriptors, 2)
    pairs = {
        best.trainIdx: best.queryIdx
        for best, second in neighbours
        if best.distance < RATIO_TEST * second.distance
    }
    if len(pairs) < FEWEST_MATCHES:
        return None
    here, there = ours.pixels[list(pairs)], theirs.pixels[list(pairs.values())]
    _, marks = cv2.findHomography(there, here, cv2.RANSAC, TOLERANCE * width)
    if marks is None or marks.sum() < FEWEST_MATCHES:
        return None
    return here[marks[:, 0] > 0], there[marks[:, 0] > 0]


def _fit_camera(size: tuple[int, int], pixels: Array, rays: Array) -> Camera | None:
    """The one that sees these rays at these pixels."""

    def misses(camera: Camera) -> Array:
        return (np.stack(camera.project(rays), 1) - pixels).ravel() / camera.width

    def aimed(hfov: float) -> Camera:
        level = Camera(*size, hfov)
        turn, _ = Rotation.align_vectors(unit(rays), unit(level.unproject(*pixels.T)))
        return turned_to(level, turn.apply(level.axes))

    start = min(map(aimed, FIRST_LENSES_DEG), key=lambda camera: np.abs(misses(camera)).mean())
    angles = start.hfov_deg, start.pitch_deg, start.roll_deg, start.yaw_deg
    fit = least_squares(
        lambda x: misses(Camera(*size, *x.tolist())),
        angles,
        bounds=([1, *[-np.inf] * 3], [170, *[np.inf] * 3]),
        loss="soft_l1",
        f_scale=TOLERANCE,
        jac=lambda x: approx_fprime(x, lambda y: misses(Camera(*size, *y.tolist())), 0.01),
    )
    return Camera(*size, *fit.x.tolist()) if np.median(np.abs(fit.fun)) < WORST_FIT else None


def median_gain(wanted: Array, present: Array, is_usable: Array) -> Array | None:
    """For each channel; None if too little can be compared."""
    if is_usable.sum() < FEWEST_METERED:
        return None
    return np.median((wanted[is_usable] + 1e-6) / (present[is_usable] + 1e-6), 0).astype(np.float32)


def as_exposed(photo: Plate, like: Plate) -> Array:
    """The gain that makes one photo look as bright as another, when nothing better is known."""
    return np.full(3, photo.exposure / like.exposure, np.float32)


def is_well_exposed(linear: Array, photo: Plate) -> Array:
    low, high = WELL_EXPOSED
    exposed = linear * photo.exposure
    return (luminance(exposed) > low) & (photo.is_linear | (exposed.max(-1) < high))


def _gain_to(known: View, photo: Plate, camera: Camera) -> Array:
    """What gives a photo the exposure and the white balance of one that it overlaps."""
    ours = photo.linear(METER[::-1])
    theirs, inset = known.camera.warp(known.plate.linear(METER[::-1]), camera.rays(METER))
    is_usable = (inset > 0) & is_well_exposed(ours, photo) & is_well_exposed(theirs, known.plate)
    gain = median_gain(theirs, ours, is_usable)
    return known.gain * (as_exposed(photo, known.plate) if gain is None else gain)


def register(
    photo: Plate, keypoints: Keypoints, known: View, known_keypoints: Keypoints
) -> View | None:
    """None unless it overlaps the known photo, from the same spot."""
    matched = _matches(keypoints, known_keypoints, photo.size[0])
    if matched is None:
        return None
    here, there = matched
    camera = _fit_camera(photo.size, here, known.camera.unproject(*there.T))
    return View(photo, camera, _gain_to(known, photo, camera)) if camera else None


def _turned_by_hand(photo: Plate, turn_deg: float, dome: Array, runtime: Runtime) -> View:
    """Its lens and tilt are estimated. It is exposed as the panorama is, where it faces."""
    camera = calibrate(photo, Options(), CameraEvidence(photo, runtime)).camera
    camera = replace(camera, yaw_deg=turn_deg)
    behind = sphere.sample(sphere.resize(dome, 2 * METER[0]), camera.rays(METER))
    levels = [np.median(luminance(x)) + 1e-6 for x in (behind, photo.linear(METER[::-1]))]
    return View(photo, camera, np.full(3, levels[0] / levels[1], np.float32))


def place_snaps(
    paths: Sequence[Path], turns_deg: Sequence[float], plate: View, dome: Array, runtime: Runtime
) -> list[View]:
    """Each is tied to the plate, or to another that is. Those nearest to the plate come last.

    The Nth turn is for the Nth photo, if that overlaps nothing.
    """
    photos = [read_plate(path, inside_bars=True) for path in paths]
    waiting = {index: Keypoints.of(photo) for index, photo in enumerate(photos)}
    placed = [(plate, Keypoints.of(plate.plate))]
    for known in placed:  # which grows
        for index, keypoints in list(waiting.items()):
            if view := register(photos[index], keypoints, *known):
                placed.append((view, waiting.pop(index)))
        if waiting and known is placed[-1]:
            index = min(waiting)
            if index >= len(turns_deg):
                raise PanoError(
                    f"{paths[index]} overlaps neither the plate nor another photo enough to be "
                    "placed. Say which way it faces, with its turn (--also-turn)"
                )
            view = _turned_by_hand(photos[index], turns_deg[index], dome, runtime)
            placed.append((view, waiting.pop(index)))
    return [view for view, _ in reversed(placed[1:])]

"""A mirror ball that was shot on set: unwrapped, aligned with the plate, and given its peaks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize

from ..arrays import Array
from ..errors import PanoError
from ..gan.unfold import CLIPPED, encode
from ..geometry import sphere
from ..geometry.camera import Camera, field_of_view
from ..imaging.colour import luminance, smoothstep
from ..lighting.key import total_light
from ..lighting.panorama import Panorama
from ..plate import Plate, read_plate
from ..tracking.bundle import unit
from .circle import Circle, find_ball
from .joining import View
from .snaps import Keypoints, as_exposed, is_well_exposed, median_gain, register

TALLEST = 1024  # of the unwrapped panorama
SMALL_HEIGHT = 128
USUAL_RADIUS_DEG = 4  # of a ball whose lens is not known
REFLECTANCE = 0.65  # of chrome
BLIND_DEG = (25, 50)  # round the direction straight behind the ball, which its rim squeezes
COMPARED = (18, 24)  # rows and columns of the plate
YAWS_DEG = range(-180, 180, 4)
PITCHES_DEG = range(-48, 17, 4)
LEAST_AGREEMENT = 0.6  # the correlation at which the plate counts as found in the ball
LEAST_SEEN = 0.5  # of the plate, outside the blind spot
BRIGHTEST_PEAK = 60  # times the level at which the photo clipped


@dataclass(frozen=True, eq=False)
class Unwrapped:
    """Panoramas, as `joining.Swept`."""

    radiance: Array
    cover: Array
    clipped: Array | None  # None if the photo holds the true peaks


@dataclass(frozen=True, eq=False)
class Ball:
    photo: Plate
    circle: Circle
    camera: Camera  # that took the photo

    def unwrap(self, height: int) -> tuple[Array, Array]:
        """What it reflects, in the photo's units; and how well it shows each direction."""
        x, y, radius = self.circle
        axis, edge = unit(self.camera.unproject(np.array([x, x]), np.array([y, y + radius])))
        size = float(np.linalg.norm(np.cross(axis, edge)))  # the ball's radius over its distance
        # For each tilt of the surface from facing us: the angles of the ray in, and of the ray out.
        tilts = np.linspace(0, math.acos(size), 256)
        ins = np.arctan2(size * np.sin(tilts), 1 - size * np.cos(tilts))
        directions = sphere.directions(height)
        ahead = directions @ axis
        outs = np.arccos(np.clip(-ahead, -1, 1))
        slopes = np.interp(outs, 2 * tilts + ins, np.tan(ins)).astype(np.float32)
        aside = (directions - ahead[..., None] * axis) / (np.sin(outs)[..., None] + 1e-6)
        # The ball's middle shows a radian in half of its radius.
        longest = max(self.photo.size) * 2.5 * height / math.pi / radius
        pixels = self.photo.linear(self.photo.size_within(longest))
        seen, _ = self.camera.warp(pixels, axis + slopes[..., None] * aside)
        return seen, smoothstep(*BLIND_DEG, 180 - np.degrees(outs))


def _facing_it(photo: Plate, circle: Circle) -> Camera:
    """A level camera whose axis passes through the ball."""
    width, height = photo.size
    focal = circle.radius / math.tan(math.radians(USUAL_RADIUS_DEG))
    hfov = photo.exif_hfov_deg or field_of_view(width, focal)
    shift_x, shift_y = 0.5 - circle.x / width, (circle.y - height / 2) / width
    return Camera(width, height, hfov, shift_x=shift_x, shift_y=shift_y)


def _aligned_by_reflection(ball: Ball, plate: View) -> Ball:
    """Turned so that it reflects the plate. Failing that, it faces the way that the plate does."""
    seen, cover = ball.unwrap(SMALL_HEIGHT)
    picture = np.dstack([encode(np.minimum(seen * ball.photo.exposure, 1)), cover])
    picture = sphere.blur(picture, plate.camera.hfov_deg / COMPARED[1] / 2)
    wanted = encode(np.minimum(plate.plate.exposed(COMPARED[::-1]), 1))
    wanted -= wanted.mean(1, keepdims=True)  # or any stretch of the horizon would agree
    rays = plate.camera.rays(COMPARED)

    def aimed(angles: Sequence[float]) -> Camera:
        return replace(ball.camera, yaw_deg=float(angles[0]), pitch_deg=float(angles[1]))

    def disagreement(angles: Sequence[float]) -> float:
        found = sphere.sample(picture, rays @ aimed(angles).axes.T)
        if found[..., 3].mean() < LEAST_SEEN:
            return 0
        ours = (found[..., :3] - found[..., :3].mean(1, keepdims=True)) * found[..., 3:]
        theirs = wanted * found[..., 3:]
        return -float(
            np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6)
        )

    start = min(product(YAWS_DEG, PITCHES_DEG), key=disagreement)
    simplex = np.add(start, [[0, 0], [2, 0], [0, 2]])
    best = minimize(disagreement, start, method="Nelder-Mead", options={"initial_simplex": simplex})
    is_found = -best.fun > LEAST_AGREEMENT
    return replace(ball, camera=aimed(best.x if is_found else (0, plate.camera.pitch_deg)))


def _gain_to_dome(ball: Ball, plate: View, dome: Array) -> Array:
    """By the plate, where the ball shows it; else by the brightness of the whole panorama."""
    seen, cover = ball.unwrap(SMALL_HEIGHT)
    small = sphere.resize(dome, SMALL_HEIGHT)
    is_usable = (cover > 0.5) & is_well_exposed(seen, ball.photo)
    is_plate = plate.camera.inset(*plate.camera.project(sphere.directions(SMALL_HEIGHT))) > 0
    gain = median_gain(small, seen, is_usable & is_plate & is_well_exposed(small, plate.plate))
    if gain is None:
        gain = median_gain(luminance(small), luminance(seen), is_usable)
    return as_exposed(ball.photo, plate.plate) if gain is None else gain


def read_chrome_ball(path: Path, plate: View, dome: Array) -> Unwrapped:
    """In the units of `dome`, which holds the plate."""
    photo = read_plate(path)
    circle = find_ball(photo)
    if circle is None:
        raise PanoError(f"{path}: no ball was found. Crop the photo to a square that just holds it")
    keypoints = Keypoints.of(photo)
    if view := register(photo, keypoints, plate, Keypoints.of(plate.plate)):  # by its background
        ball = Ball(photo, circle, view.camera)
        gain = view.gain / REFLECTANCE
    else:
        ball = _aligned_by_reflection(Ball(photo, circle, _facing_it(photo, circle)), plate)
        gain = _gain_to_dome(ball, plate, dome)
    seen, cover = ball.unwrap(min(len(dome), TALLEST))
    clipped = None if photo.is_linear else cover * smoothstep(CLIPPED - 0.05, CLIPPED, seen.min(2))
    return Unwrapped(seen * gain, cover, clipped)


def with_peaks(made: Panorama, ball: Unwrapped) -> Panorama:
    """`made` shows the ball, and has the sources that the plate implies. The ball places them.

    Where its photo is clipped, they say how bright that was.
    """
    if ball.clipped is None:
        return Panorama.split(made.dome)
    if made.key.power:  # the sun
        small = sphere.resize(ball.clipped, 2 * SMALL_HEIGHT)
        sky = sphere.blur(small, 1.5)[:SMALL_HEIGHT] + sphere.blur(small, 8)[:SMALL_HEIGHT]
        _, strongest, _, (column, row) = cv2.minMaxLoc(sky)
        direction = sphere.directions(len(small))[row, column]
        return replace(made, key=replace(made.key, direction=direction)) if strongest else made
    peaks = made.dome * sphere.resize(ball.clipped, len(made.dome))[..., None]
    power = sum(source.power for source in (made.key, *made.lamps))
    gain = min(power / (total_light(peaks) + 1e-9), BRIGHTEST_PEAK)
    return Panorama.split(made.dome + np.float32(gain) * peaks)

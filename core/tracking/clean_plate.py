"""The first frame without whoever is passing through it.

The set is built from that one picture. A passer-by who stayed in it would hide objects, and shade
them, long after walking off.
"""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from ..imaging.colour import to_srgb
from ..plate import Plate
from .later_frames import exposure_gain, later_plates
from .motion import FIRST_POSITION, Motion
from .stereo import LaterFrame, behind_passers_by, ground_nearness, median

SIDE = 960  # at which the frames are compared
MOST_FRAMES = 11
FEWEST_FRAMES = 5  # that must show a pixel
LEAST_OVERLAP = 0.3  # of the first frame
FARTHEST = 1.2  # camera heights: from farther off, things look too different
OVERLAP_GRID = (12, 12)
METER_STEP = 8  # pixels
CHANGE = 0.08  # in sRGB
SPECK = 3  # pixels: anything thinner is an edge that has not been matched exactly
MARGIN = 9


def _overlapping(plate: Plate, motion: Motion) -> list[int]:
    """Later frames that show much of the first from nearby, spread evenly in time."""
    first, *later = (plate.bars.inside(camera) for camera in motion.cameras)
    rays = first.rays(OVERLAP_GRID)
    shares = np.array([(camera.inset(*camera.project(rays)) > 0).mean() for camera in later])
    distances = np.linalg.norm(motion.positions[1:] - FIRST_POSITION, axis=1)
    indices = 1 + np.flatnonzero((shares > LEAST_OVERLAP) & (distances < FARTHEST))
    places = np.linspace(0, len(indices) - 1, min(MOST_FRAMES, len(indices)))
    return indices[places.round().astype(int)].tolist()


def _later_frames(plate: Plate, motion: Motion, first: Array) -> list[LaterFrame]:
    """With the exposure of `first`. There are none if too few show the same."""
    indices = _overlapping(plate, motion)
    if len(indices) < FEWEST_FRAMES:
        return []
    grid = tuple(math.ceil(side / METER_STEP) for side in first.shape[:2])
    metered = cv2.resize(first, grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    rays = plate.bars.inside(motion.cameras[0]).rays(grid)
    frames = []
    for index, picture in zip(indices, later_plates(plate, indices, SIDE), strict=True):
        camera = plate.bars.inside(motion.cameras[index])
        frame = LaterFrame(camera, FIRST_POSITION - motion.positions[index], picture.linear())
        seen = frame.along(rays, ground_nearness(rays))
        gain = exposure_gain(metered.reshape(-1, 3), seen.reshape(-1, 3))
        frames.append(replace(frame, light=frame.light * gain))
    return frames


def _grown(moved: Mask) -> NDArray[np.uint8]:
    solid = cv2.morphologyEx(moved.astype(np.uint8), cv2.MORPH_OPEN, np.ones((SPECK, SPECK)))
    return cv2.dilate(solid, np.ones((MARGIN, MARGIN)))


def clean_plate(plate: Plate, motion: Motion) -> Plate:
    """Where the first frame differs from most others, it takes their median."""
    first = plate.linear(plate.size_within(SIDE))
    if not (later := _later_frames(plate, motion, first)):
        return plate
    camera = plate.bars.inside(motion.cameras[0])
    nearness = np.zeros(first.shape[:2], np.float32)
    may_be_hidden = np.ones(first.shape[:2], bool)
    if motion.travels:
        nearness, may_be_hidden = behind_passers_by(camera, first, later, plate.exposure)
    rays = camera.rays(first.shape[:2])
    samples = np.stack([first, *(frame.along(rays, nearness) for frame in later)], -1)
    still = median(samples)
    change = np.abs(to_srgb(still * plate.exposure) - to_srgb(first * plate.exposure)).max(2)
    is_well_seen = np.isfinite(samples[..., 0, :]).sum(-1) >= FEWEST_FRAMES
    moved = _grown((change > CHANGE) & is_well_seen & may_be_hidden)
    if not moved.any():
        return plate
    codes = plate.encoding.encode(still, plate.pixels.dtype)
    patched = np.where(
        cv2.resize(moved, plate.size, interpolation=cv2.INTER_NEAREST)[..., None],
        cv2.resize(codes, plate.size),
        plate.pixels,
    )
    return replace(plate, pixels=patched, original=plate.frame)

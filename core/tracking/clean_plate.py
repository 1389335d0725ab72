"""The first frame without whoever is passing through it.

The set is built from that one picture. A passer-by who stayed in it would hide objects, and shade
them, long after walking off.
"""

from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array
from ..imaging.colour import to_srgb
from ..plate import Plate
from .later_frames import exposure_gain, later_plates
from .motion import Motion

SIDE = 960  # at which the frames are compared
MOST_FRAMES = 11
FEWEST_FRAMES = 5  # that must show a pixel
LEAST_OVERLAP = 0.3  # of the first frame
OVERLAP_GRID = (12, 12)
METER_STEP = 8  # pixels
CHANGE = 0.08  # in sRGB
SPECK = 3  # pixels: anything thinner is an edge that has not been matched exactly
MARGIN = 9


def _overlapping(plate: Plate, motion: Motion) -> list[int]:
    """Later frames that show much of the first, spread evenly in time."""
    first, *later = (plate.bars.inside(camera) for camera in motion.cameras)
    rays = first.rays(OVERLAP_GRID)
    shares = np.array([(camera.inset(*camera.project(rays)) > 0).mean() for camera in later])
    indices = 1 + np.flatnonzero(shares > LEAST_OVERLAP)
    places = np.linspace(0, len(indices) - 1, min(MOST_FRAMES, len(indices)))
    return indices[places.round().astype(int)].tolist()


def _median(samples: Array) -> tuple[Array, Array]:
    """Of each pixel's samples along the last axis, with inf for none; and how many it has."""
    counts = np.isfinite(samples[..., :1, :]).sum(-1)
    samples.sort(-1)
    return np.take_along_axis(samples, ((counts - 1) // 2)[..., None], -1)[..., 0], counts[..., 0]


def clean_plate(plate: Plate, motion: Motion) -> Plate:
    """Where the first frame differs from most others, it takes their median.

    A travelling shot stays as it is: parallax would pass for movement, and thin posts would go.
    """
    if motion.kind not in ("locked off", "panning"):
        return plate
    indices = _overlapping(plate, motion)
    if len(indices) < FEWEST_FRAMES:
        return plate
    size = plate.size_within(SIDE)
    first = plate.linear(size)
    rays = plate.bars.inside(motion.cameras[0]).rays(size[::-1])
    is_metered = np.zeros(first.shape[:2], bool)
    is_metered[::METER_STEP, ::METER_STEP] = True
    samples = [first]
    for index, frame in zip(indices, later_plates(plate, indices, SIDE), strict=True):
        seen, inset = plate.bars.inside(motion.cameras[index]).warp(frame.linear(), rays)
        both = (inset > 0) & is_metered
        gain = exposure_gain(first[both], seen[both])
        samples.append(np.where(inset[..., None] > 0, seen * gain, np.float32(np.inf)))
    still, counts = _median(np.stack(samples, -1))
    change = np.abs(to_srgb(still * plate.exposure) - to_srgb(first * plate.exposure)).max(2)
    moved = ((change > CHANGE) & (counts >= FEWEST_FRAMES)).astype(np.uint8)
    moved = cv2.morphologyEx(moved, cv2.MORPH_OPEN, np.ones((SPECK, SPECK), np.uint8))
    if not moved.any():
        return plate
    moved = cv2.dilate(moved, np.ones((MARGIN, MARGIN), np.uint8))
    codes = plate.encoding.encode(still, plate.pixels.dtype)
    patched = np.where(
        cv2.resize(moved, plate.size, interpolation=cv2.INTER_NEAREST)[..., None],
        cv2.resize(codes, plate.size),
        plate.pixels,
    )
    return replace(plate, pixels=patched, original=plate.frame)

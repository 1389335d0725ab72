"""How long the shutter was open, so that objects are blurred as much as the plate is.

As the camera turns, the edges that lie across their motion get softer, and those along it do not.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from ..plate import Plate
from ..plate.measure import PROBE_SIGMAS, blur_of, find_edges
from .later_frames import later_plates

USUAL_SHUTTER = 0.5  # frames: the 180° of film
SIDE = 1920  # at most, at which edges are measured
FRAMES = 5
SLOWEST = 3.0  # pixels a frame; with less, the blur neither shows nor can be measured
TELLING_SPEED = 16.0  # a faster streak is too long to count as an edge
# The cosine between an edge's normal and its motion.
ACROSS = 0.85
ALONG = 0.35


def _flow(camera: Camera, following: Camera, x: Array, y: Array) -> Array:
    """(N, 2) in pixels, of the far distance."""
    return np.stack(following.project(camera.unproject(x, y)), 1) - np.stack([x, y], 1)


def _shutter_in(frame: Plate, camera: Camera, following: Camera) -> float | None:
    root = np.sqrt(frame.exposed()[..., 1])
    on_edge, slopes = find_edges(root)
    smooth = cv2.GaussianBlur(root, (0, 0), PROBE_SIGMAS[1])
    normals = np.stack([each[on_edge] for each in np.gradient(smooth)[::-1]], 1)
    y, x = np.nonzero(on_edge)
    flow = _flow(camera, following, x, y)
    crossing = np.abs((flow * normals).sum(1)) / (np.linalg.norm(normals, axis=1) + 1e-9)
    speeds = np.linalg.norm(flow, axis=1)
    is_across = crossing > ACROSS * speeds
    smeared, crisp = blur_of(slopes[is_across]), blur_of(slopes[crossing < ALONG * speeds])
    if not (smeared and crisp):
        return None
    streak = math.sqrt(12 * max(smeared**2 - crisp**2, 0))  # a box's variance is its length² / 12
    return min(streak / float(np.median(crossing[is_across])), 1)


def measure_shutter(plate: Plate, frame_cameras: Sequence[Camera]) -> float:
    """In frames."""
    size = plate.size_within(SIDE)
    cameras = [plate.bars.inside(camera).resized(*size) for camera in frame_cameras]
    centre = np.divide(size, 2)[:, None]
    speeds = np.array([np.linalg.norm(_flow(*pair, *centre)) for pair in pairwise(cameras)])
    best = np.argsort(np.abs(speeds - TELLING_SPEED), kind="stable")
    if not (indices := sorted(best[speeds[best] > SLOWEST][:FRAMES].tolist())):
        return USUAL_SHUTTER
    frames = zip(indices, later_plates(plate, indices, SIDE), strict=True)
    found = (_shutter_in(frame, *cameras[index : index + 2]) for index, frame in frames)
    return float(np.median([each for each in found if each is not None] or USUAL_SHUTTER))

"""Reading the lens's aperture from how the plate's edges soften, away from the plane of focus."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..depth.geometry import FARTHEST, Geometry
from ..geometry.camera import Camera
from ..geometry.focus import Focus
from ..geometry.marks import marked_rays
from ..plate import Plate
from ..plate.measure import FEWEST_EDGE_PIXELS, blur_of, find_edges

SIDE = 768  # small enough for a strong blur to be measured
EDGE_REACH = 7  # cells of the depth map; an outline is as soft as the nearer of its two sides
BANDS = 6  # of distance from the plane of focus
LEAST_GROWTH = 0.4  # pixels of blur across the scene; less may be the scene's own soft edges
DISC_IN_SIGMAS = 4  # the diameter of a disc that blurs as a Gaussian does


def measure_focus(plate: Plate, geometry: Geometry, frame: Camera, pixel: Sequence[float]) -> Focus:
    """`pixel`, in the whole `frame`, shows something that is in focus.

    A thin lens blurs a point in proportion to how far its inverse depth is from that one's.
    """
    nearness = 1 / np.minimum(geometry.plate_depth, FARTHEST * geometry.camera_height)
    nearness = cv2.dilate(nearness.astype(np.float32), np.ones((EDGE_REACH, EDGE_REACH), np.uint8))
    ray = marked_rays(frame, pixel, "focus")
    sharp = float(geometry.camera.warp(nearness, ray[None])[0][0, 0])

    size = plate.size_within(SIDE)
    on_edge, slopes = find_edges(np.sqrt(plate.exposed(size)[..., 1]))
    offsets = np.abs(cv2.resize(nearness, size)[on_edge] - sharp)
    bands = np.minimum(offsets * BANDS / (offsets.max(initial=0) + 1e-9), BANDS - 1).astype(int)
    members = [bands == band for band in range(BANDS)]
    members = [each for each in members if each.sum() >= FEWEST_EDGE_PIXELS]
    if len(members) < 2:
        return Focus(1 / sharp, 0.0)
    # Blurs add as variances.
    squares = np.array([np.median(offsets[each]) ** 2 for each in members])
    variances = [blur_of(slopes[each]) ** 2 for each in members]
    weights = [each.sum() ** 0.25 for each in members]
    growth = np.sqrt(max(np.polyfit(squares, variances, 1, w=weights)[0], 0))
    if growth * np.sqrt(squares.max()) < LEAST_GROWTH:
        return Focus(1 / sharp, 0.0)
    return Focus(1 / sharp, float(DISC_IN_SIGMAS * growth / geometry.camera.resized(*size).focal))

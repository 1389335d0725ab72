"""The plate's real shadows, in the form that makes them fall on objects.

Whatever shades a point of the ground also shades the line from that point towards the sun, up to
the caster itself. So two maps of the ground tell where in space the sun reaches: the shade, and
the height of what casts it.

      sun
        \\
         #  <- the caster's height at x
         # \\
         #  (O)      an object on this line is in shade; one to the caster's left is not
    _____#_____x____
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..depth.geometry import Geometry
from ..depth.ground import drops
from ..geometry.camera import Camera
from ..imaging.blending import push_pull_fill
from ..imaging.colour import smoothstep

MARGIN = 0.3  # of the frame, on each side, over which shadows are carried on
FILL_SIDE = 256
SURE_GROUND = 0.6
CARRIED_EDGE = (0.4, 0.6)  # filled values between which sun turns to shade
TALLEST_CASTER = 40  # camera heights; it stands for any caster that is not in sight
MARCH_STEPS = 64
MARCH_RANGE = (0.05, 6)  # camera heights along the ground
FOOT_TOLERANCE = 0.12  # in log depth, between an upright thing and the ground at its foot
HEIGHT_SIDE = 192
NEIGHBOURS = np.ones((3, 3), np.uint8)
VOTING_SIDE = 9  # pixels of the heights' map
LEAST_FOUND = 0.35


@dataclass(frozen=True)
class Shade:
    """Maps of the ground's plane, seen from the plate's camera, and running past its edges."""

    camera: Camera
    sunlit: Array
    caster_heights: Array  # metres


def _on_ground(sunlit: Array, ground: Array) -> tuple[Array, int, int]:
    """The mask with a margin, carried on behind things and out of the frame; and that margin."""
    height, width = sunlit.shape
    left, top = round(MARGIN * width), round(MARGIN * height)
    # An upright thing's own rim is no evidence of the ground behind it.
    is_ground = cv2.erode((ground > SURE_GROUND).astype(np.float32), NEIGHBOURS)
    known = np.pad(cv2.resize(is_ground, (width, height)), ((top, top), (left, left)))
    padded = np.pad(sunlit, ((top, top), (left, left)))
    scale = min(1, FILL_SIDE / max(padded.shape))
    sums, cover = (
        cv2.resize(x, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for x in (padded * known, known)
    )
    usual = sums.sum() / cover.sum()
    change = push_pull_fill(sums / np.maximum(cover, 1e-6) - usual, cover, levels=7)
    carried = smoothstep(*CARRIED_EDGE, cv2.resize(usual + change, padded.shape[::-1]))
    return known * padded + (1 - known) * carried, left, top


def _walk_to_casters(geometry: Geometry, camera: Camera, is_shade: Mask, sun: Array) -> Array:
    """From each shaded point towards the sun, to the foot of what casts it.

    Returns how high the sun's ray passes there, in camera heights; 0 where no foot is found.
    """
    rays = camera.rays(is_shade.shape)
    run = math.hypot(sun[0], sun[1]) + 1e-6
    heading = np.array([sun[0], sun[1], sun[:2] @ geometry.slope], np.float32) / run
    drop = drops(rays, geometry.slope)
    starts = rays / np.maximum(drop, 1e-3)[..., None]
    depths = np.minimum(geometry.plate_depth / geometry.camera_height, 1e3)
    maps = np.dstack([geometry.plate_ground, np.log(depths)]).astype(np.float32)
    path = cv2.dilate(is_shade.astype(np.float32), NEIGHBOURS)  # lest a walk slip off an edge
    heights = np.zeros(is_shade.shape, np.float32)
    walking = is_shade & (drop > 0)
    for distance in np.geomspace(*MARCH_RANGE, MARCH_STEPS, dtype=np.float32):
        here = starts + distance * heading
        seen, inset = geometry.camera.warp(maps, here)
        ground, log_depth = cv2.split(seen)
        ahead = np.maximum(geometry.camera.depth(here), 1e-3)
        is_foot = (ground < 0.5) & (np.abs(log_depth - np.log(ahead)) < FOOT_TOLERANCE)
        arrived = walking & is_foot & (inset > 0)
        heights[arrived] = distance * (sun[2] / run - heading[2])
        walking &= ~arrived & (camera.warp(path, here)[0] > 0.1)
    return heights


def _caster_heights(geometry: Geometry, camera: Camera, sunlit: Array, sun: Array) -> Array:
    scale = min(1, HEIGHT_SIDE / max(sunlit.shape))
    is_shade = cv2.resize(sunlit, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) < 0.9
    heights = _walk_to_casters(geometry, camera, is_shade, sun)
    # Single walks go astray, and a post's strip may lie within a roof's shadow, so neighbours vote.
    total, found, shaded = (
        cv2.blur(each.astype(np.float32), (VOTING_SIDE, VOTING_SIDE))
        for each in (heights, heights > 0, is_shade)
    )
    is_known = found > LEAST_FOUND * shaded + 1e-4
    heights = np.where(is_known, total / np.maximum(found, 1e-4), TALLEST_CASTER)
    return heights * np.float32(geometry.camera_height)


def find_shade(sunlit: Array, geometry: Geometry, sun: Array) -> Shade | None:
    """From a mask in the plate's frame. None if no ground is in sight, or none of it is shaded."""
    is_ground = cv2.erode((geometry.plate_ground > SURE_GROUND).astype(np.uint8), NEIGHBOURS)
    if sun[2] <= 0 or not is_ground.any():
        return None
    carried, left, top = _on_ground(sunlit, geometry.plate_ground)
    if carried.min() > 0.9:
        return None
    height, width = sunlit.shape
    camera = geometry.camera.resized(width, height).cropped(-left, -top, width + left, height + top)
    return Shade(camera, carried, _caster_heights(geometry, camera, carried, sun))

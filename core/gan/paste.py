"""Putting the plate back into a panorama, with no visible frame."""

import math

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.blending import push_pull_fill
from ..imaging.colour import smoothstep
from ..plate import Plate
from .unfold import WHITE, encode, unfold

JOIN_DEG = 20  # how far from the plate its colours are matched
FEATHER_DEG = 5  # any wider shows as a kaleidoscope
BAND_ROWS = 128
OVERSAMPLING = 1.3  # plate pixels for each of the panorama's, at the plate's middle
NEARLY_CLIPPED = 0.975


def _plate_for(plate: Plate, camera: Camera, height: int) -> Array:
    """The linear plate, no finer than a panorama of this height can hold."""
    longest = OVERSAMPLING * max(plate.size) * height / math.pi / camera.focal
    return plate.linear(plate.size_within(longest))


def unfolded(plate: Plate, camera: Camera, height: int, latent: Array) -> tuple[Array, Array]:
    """The encoded, unfolded plate, and the plate's mask."""
    x, y, inset = unfold(camera, height, latent)
    encoded = encode(np.minimum(_plate_for(plate, camera, height) * plate.exposure, 1))
    return camera.look_up(encoded, x, y), inset > 0


def feathered(mask: Array) -> Array:
    """The plate and a soft rim, where its own reflection carries it on without a line."""
    outside = cv2.distanceTransform(np.logical_not(mask).astype(np.uint8), cv2.DIST_L2, 5)
    return smoothstep(1 + FEATHER_DEG / 180 * len(mask), 1, outside)


def mismatch(encoded: Array, hint: Array, mask: Array) -> Array:
    """What to add to an encoded panorama so that it meets the hint where the mask is 1."""
    step = np.where(hint < WHITE, hint - encoded, np.maximum(hint - encoded, 0))
    return push_pull_fill(step, mask, round(math.log2(JOIN_DEG / 180 * len(hint))))


def paste(panorama: Array, plate: Plate, camera: Camera) -> None:
    """Put the plate in at full resolution. Where it is clipped, brighter invented light stays."""
    height = len(panorama)
    pixels = _plate_for(plate, camera, height)
    latitudes = sphere.latitudes(height)[:, None]
    rows, columns = camera.footprint(height)
    for top in range(rows.start, rows.stop, BAND_ROWS):
        band = slice(top, top + BAND_ROWS)
        rays = sphere.to_direction(sphere.longitudes(height)[columns], latitudes[band])
        seen, inset = camera.warp(pixels, rays)
        invented = panorama[band, columns]
        if not plate.is_linear:
            clipped = smoothstep(NEARLY_CLIPPED, 1, np.minimum.reduce([*np.moveaxis(seen, -1, 0)]))
            seen += clipped[..., None] * np.maximum(invented - seen, 0)
        np.copyto(invented, seen, where=(inset > 0)[..., None])

"""Putting the plate back into a panorama."""

import math

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import smoothstep
from ..plate import Plate
from .unfold import encode, unfold

BAND_ROWS = 128
OVERSAMPLING = 1.3  # plate pixels for each of the panorama's, at the plate's middle
NEARLY_CLIPPED = 0.975


def plate_for(plate: Plate, camera: Camera, height: int) -> Array:
    """The linear plate, no finer than a panorama of this height can hold."""
    longest = OVERSAMPLING * max(plate.size) * height / math.pi / camera.focal
    return plate.linear(plate.size_within(longest))


def unfolded(plate: Plate, camera: Camera, height: int, latent: Array) -> tuple[Array, Array]:
    """The encoded, unfolded plate, and the plate's mask."""
    x, y, inset = unfold(camera, height, latent)
    encoded = encode(np.minimum(plate_for(plate, camera, height) * plate.exposure, 1))
    return camera.look_up(encoded, x, y), inset > 0


def paste(panorama: Array, plate: Plate, camera: Camera, gain: Array | float = 1) -> None:
    """Put the plate in at full resolution. Where it is clipped, brighter invented light stays."""
    height = len(panorama)
    pixels = plate_for(plate, camera, height)
    rows, columns = camera.footprint(height)
    for top in range(rows.start, rows.stop, BAND_ROWS):
        band = slice(top, top + BAND_ROWS)
        seen, inset = camera.warp(pixels, sphere.window_directions(height, band, columns))
        invented = panorama[band, columns]
        darkest = np.minimum.reduce([*np.moveaxis(seen, -1, 0)])
        seen *= gain
        if not plate.is_linear:
            seen += smoothstep(NEARLY_CLIPPED, 1, darkest)[..., None] * np.maximum(
                invented - seen, 0
            )
        np.copyto(invented, seen, where=(inset > 0)[..., None])

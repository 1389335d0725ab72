"""Where a source is, by all the evidence: the network's lobes, the plate's pixels, and EXIF."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..geometry import sphere
from ..geometry.camera import Camera
from ..plate import Plate
from ..plate.solar import ExifSun
from .reading import Lobe

GRID_HEIGHT = 128  # of the panorama that directions are searched on
SEARCH_SIDE = 256  # of the plate's copy
BLOWN_OUT = 0.95  # in every channel
MEDIAN_STEPS = 20
EXIF_ELEVATION_ERROR_DEG = 2.0
WRONG_TAGS = 0.02  # how likely a clock or a compass is to be quite wrong
# A sun in the frame is a round blown-out spot in a bright halo, near where the shadows put it.
SUN_SPOT_RADII_DEG = (0.4, 14)
LEAST_ROUNDNESS = 0.4  # the share of the spot that its largest inscribed circle covers
LEAST_HALO = 0.45  # the median of the darkest channel, out to twice the spot's radius
FARTHEST_SPOT_DEG = 30


def _darkest_channel(plate: Plate) -> Array:
    return plate.exposed(plate.size_within(SEARCH_SIDE)).min(2)


def open_directions(plate: Plate, camera: Camera, radius_deg: float) -> Mask:
    """Where a source of this size could be: out of the frame, or where the plate is blown out."""
    darkest = _darkest_channel(plate) * (not plate.is_linear)
    seen, inset = camera.warp(darkest, sphere.directions(GRID_HEIGHT))
    free = ((inset < 0) | (seen > BLOWN_OUT)).astype(np.uint8)
    pixels = np.minimum(cv2.distanceTransform(free, cv2.DIST_L2, 3), GRID_HEIGHT) - 1
    degrees = pixels * 180 / GRID_HEIGHT
    return degrees > radius_deg


def nearest_open(direction: Array, is_open: Mask) -> Array:
    if sphere.nearest(is_open, direction) or not is_open.any():
        return direction
    rays = sphere.directions(GRID_HEIGHT)[is_open]
    return rays[(rays @ direction).argmax()]


def _exif_likelihood(stated: ExifSun, rays: Array) -> Array:
    azimuths, elevations = np.degrees(sphere.to_angles(rays))

    def bell(miss_deg: Array, error_deg: float) -> Array:
        return WRONG_TAGS + np.exp(-0.5 * (miss_deg / error_deg) ** 2) * 90 / error_deg

    likelihood = bell(elevations - stated.elevation_deg, EXIF_ELEVATION_ERROR_DEG)
    if stated.azimuth_deg is not None and stated.azimuth_error_deg:
        miss = (azimuths - stated.azimuth_deg + 180) % 360 - 180
        likelihood *= bell(miss, stated.azimuth_error_deg)
    return likelihood


def _spherical_median(rays: Array, weights: Array) -> Array:
    """The direction with the least mean distance from the rays, by Weiszfeld's iteration."""
    centre: Array = weights @ rays
    for _ in range(MEDIAN_STEPS):
        centre /= np.linalg.norm(centre) + 1e-30
        centre = (weights / (np.linalg.norm(rays - centre, axis=1) + 0.02)) @ rays
    return (centre / np.linalg.norm(centre)).astype(np.float32)


def likeliest_direction(lobes: Sequence[Lobe], stated: ExifSun | None = None) -> Array:
    """Above the horizon."""
    upper = slice(GRID_HEIGHT // 2)
    rays = sphere.directions(GRID_HEIGHT)[upper]
    density = sum(lobe.density(rays) for lobe in lobes) + np.float64(1e-9)
    chances = density * sphere.solid_angles(GRID_HEIGHT)[upper]
    if stated:
        chances = chances * _exif_likelihood(stated, rays)
    return _spherical_median(rays.reshape(-1, 3), chances.ravel())


def sun_in_frame(plate: Plate, camera: Camera, expected: Array) -> Array | None:
    """The middle of the sun's own blown-out spot, if the plate shows one near `expected`."""
    darkest = _darkest_channel(plate)
    rays = camera.rays(darkest.shape)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    blown = (darkest > BLOWN_OUT).astype(np.uint8)
    depths = cv2.distanceTransform(np.pad(blown, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    depths *= (rays[..., 2] > 0) & (rays @ expected > math.cos(math.radians(FARTHEST_SPOT_DEG)))
    middle = np.unravel_index(depths.argmax(), depths.shape)
    radius = float(depths[middle])
    radius_deg = math.degrees(radius / camera.resized(darkest.shape[1]).focal)
    if not SUN_SPOT_RADII_DEG[0] < radius_deg < SUN_SPOT_RADII_DEG[1]:
        return None
    _, spots = cv2.connectedComponents(blown)
    spot = spots == spots[middle]
    rows, columns = np.indices(darkest.shape)
    away = np.hypot(rows - middle[0], columns - middle[1])
    halo = darkest[(away > radius) & (away < 2 * radius + 1)]
    if math.pi * radius**2 < LEAST_ROUNDNESS * spot.sum() or np.median(halo) < LEAST_HALO:
        return None
    centre = (rays * depths[..., None] ** 2)[spot].sum(0)
    return centre / np.linalg.norm(centre)

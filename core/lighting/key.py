"""The key light: the sun or the strongest lamp, as a disc apart from the rest of the panorama."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..imaging.colour import LUMINANCE, auto_exposure, luminance

SEARCH_HEIGHT = 32
CONE_DEG = 14
GLARE = 2.5  # a source is whatever passes this level once the panorama is exposed
SUN_RADIUS_DEG = 0.27


@dataclass(frozen=True)
class KeyLight:
    direction: Array  # unit vector towards the light
    radius_deg: float
    irradiance: Array  # RGB, on a surface that faces it

    @property
    def power(self) -> float:
        return float(self.irradiance @ LUMINANCE)


def total_light(panorama: Array) -> float:
    """Luminance integrated over the sphere."""
    return float((luminance(panorama) * sphere.solid_angles(len(panorama))).sum())


def split_key(panorama: Array) -> tuple[Array, KeyLight]:
    """The panorama without its strongest source, and that source. Together they lose no light."""
    levels = luminance(panorama)
    areas = sphere.solid_angles(len(panorama))
    excess = np.maximum(levels - GLARE / auto_exposure(panorama), 0)
    coarse = sphere.directions(SEARCH_HEIGHT).reshape(-1, 3)
    cone = math.cos(math.radians(CONE_DEG))
    gathered = (
        np.maximum(coarse @ coarse.T - cone, 0)
        @ sphere.resize(excess * areas, SEARCH_HEIGHT).ravel()
    )
    rays = sphere.directions(len(panorama))
    direction = coarse[gathered.argmax()]
    for _ in range(3):  # centre the cone on the source
        source = excess * (rays @ direction > cone)
        moment = np.tensordot(source * areas, rays, 2) + 1e-9 * direction
        direction = moment / np.linalg.norm(moment)
    taken = panorama * (source / np.maximum(levels, 1e-9))[..., None]
    effective_area = (source * areas).sum() ** 2 / max((source**2 * areas).sum(), 1e-20)
    radius = max(math.degrees(math.sqrt(effective_area / math.pi)), SUN_RADIUS_DEG)
    return panorama - taken, KeyLight(direction, radius, sphere.integrate(taken))


def add_key(dome: Array, key: KeyLight) -> Array:
    """Draw the key light as a disc, at least one pixel wide, that carries exactly its power."""
    height = len(dome)
    pixel = math.pi / height
    radius = math.radians(key.radius_deg)
    latitudes = sphere.latitudes(height)
    rows = np.abs(latitudes - math.asin(np.clip(key.direction[2], -1, 1))) < radius + 2 * pixel
    rays = sphere.to_direction(sphere.longitudes(height), latitudes[rows, None])
    cover = np.clip((radius - np.linalg.norm(rays - key.direction, axis=-1)) / pixel + 0.75, 0, 1)
    cover /= (cover * sphere.solid_angles(height)[rows]).sum()
    lit = dome.copy()
    lit[rows] += cover[..., None] * key.irradiance
    return lit


def ground_irradiance(panorama: Array) -> Array:
    """RGB, on a level surface at the panorama's centre."""
    return sphere.integrate(panorama * np.maximum(sphere.directions(len(panorama))[..., 2:], 0))

"""Lighting one render by many skies, at a small share of the cost of rendering each.

Cycles renders a view once, under a plain white sky. The sun is then added with one shadow ray to a
pixel, which also gives the exact mask of where it reaches.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.geometry import sphere
from ..core.lighting.key import KeyLight
from .passes import Occluders, Passes
from .skies import Sky

IRRADIANCE_HEIGHT = 12
GRAZING = 0.08  # the cosine under which a surface counts as turned from the sun


@dataclass(frozen=True)
class Lit:
    radiance: Array
    sunlit: Array
    fill: Array  # RGB irradiance on level surfaces, from all but the sun


def _reach(passes: Passes, sun: KeyLight, occluders: Occluders, rng: np.random.Generator) -> Array:
    """1 where the sun is in sight. Rays scatter over its disc, which softens the edges."""
    facing = np.isfinite(passes.depth) & (passes.normals @ sun.direction > 0)
    starts = passes.points(facing)
    scatter = rng.standard_normal(starts.shape, np.float32) * math.radians(sun.radius_deg) / 2
    reach = np.zeros_like(passes.depth)
    reach[facing] = occluders.are_clear(starts, sun.direction + scatter)
    return cv2.GaussianBlur(reach, (0, 0), 0.4 + 0.6 * sun.radius_deg)


def _fill_gains(sky: Sky, ground_albedo: Array, ground_reach: float) -> Array:
    """For each normal, the light of this sky and of the ground under it, over the white sky's."""
    rays = sphere.directions(IRRADIANCE_HEIGHT)
    above = sphere.resize(sky.along(sphere.directions(8 * IRRADIANCE_HEIGHT)), IRRADIANCE_HEIGHT)
    rise = np.maximum(rays[..., 2:], 0)
    on_ground = sphere.integrate(above * rise)
    if sky.sun:
        on_ground = on_ground + ground_reach * sky.sun.irradiance * sky.sun.direction[2]
    radiance = np.where(rise > 0, above, ground_albedo * on_ground / math.pi)
    white = np.where(rise > 0, 1, ground_albedo)
    areas = sphere.solid_angles(IRRADIANCE_HEIGHT)[..., None]
    cosines = np.maximum(rays @ rays.reshape(-1, 3).T, 0)
    ours, plain = (cosines @ (each * areas).reshape(-1, 3) for each in (radiance, white))
    return (ours / plain).astype(np.float32)


def _sheen(passes: Passes, sun: KeyLight, shininess: float) -> Array:
    """A Blinn-Phong highlight with Schlick's Fresnel term, by which backlit roads glare."""
    halfway = sun.direction - passes.rays / np.linalg.norm(passes.rays, axis=-1, keepdims=True)
    halfway /= np.linalg.norm(halfway, axis=-1, keepdims=True)
    fresnel = 0.03 + 0.3 * (1 - halfway @ sun.direction) ** 5
    lobe = np.maximum(np.einsum("...i,...i", halfway, passes.normals), 0) ** shininess
    return fresnel * lobe * (shininess + 8) / 8


def relight(passes: Passes, sky: Sky, occluders: Occluders, rng: np.random.Generator) -> Lit:
    """`passes` are of a view under a white sky of radiance 1."""
    level = passes.is_level if passes.is_level.any() else np.ones_like(passes.is_level)
    ground_albedo = passes.albedo[level].mean(0) + 0.01
    reach = _reach(passes, sky.sun, occluders, rng) if sky.sun else np.zeros_like(passes.depth)
    gains = _fill_gains(sky, ground_albedo, 0.3 + 0.5 * reach[level].mean())
    radiance = passes.colour * sphere.sample(gains, passes.normals)
    fill = math.pi * radiance[level].mean(0) / ground_albedo
    if sky.sun:
        cosines = np.maximum(passes.normals @ sky.sun.direction, 0)
        sheen = _sheen(passes, sky.sun, 2 ** rng.uniform(0, 4))
        direct = (passes.albedo + sheen[..., None]) * (reach * cosines / math.pi)[..., None]
        radiance += direct * sky.sun.irradiance
        reach *= np.minimum(cosines / (2 * GRAZING), 1)
    radiance += (1 - passes.cover)[..., None] * (sky.along(passes.rays) + sky.sun_disc(passes.rays))
    return Lit(radiance, reach, fill)

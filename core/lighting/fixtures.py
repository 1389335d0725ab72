"""Light that belongs to the set: lamps and windows, which shine from where they are."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..depth.geometry import Geometry
from ..geometry import sphere
from ..geometry.mesh import Mesh
from ..imaging.colour import luminance
from .panorama import Panorama

LARGEST_SUN_DEG = 1.2
MOST_SKY = 0.1  # of the sphere, for a set to count as a room
FACE_HEIGHT = 64
LEAST_CONTRAST = 4  # of a light face with the average; also the ratio between two groups of them
MOST_GROUPS = 5
EVEN_DEVIATION = 1.5  # of the light along one random ray, over its mean


def _mean(values: Array) -> float:
    return float(sphere.integrate(values[..., None])[0] / (4 * np.pi))


def _levels(dome: Array) -> Array:
    return luminance(sphere.resize(dome, min(len(dome), 2 * FACE_HEIGHT)))


def is_even(dome: Array) -> bool:
    """Whether no source stands out so much that rays must be aimed at it."""
    levels = _levels(dome)
    mean = _mean(levels)
    return _mean((levels - mean) ** 2) <= (EVEN_DEVIATION * mean) ** 2


def with_key_on_set(panorama: Panorama, geometry: Geometry) -> Panorama:
    """Leave a room's lamp or window in the picture, if it was seen there, to shine from its place.

    An estimated key light stays a distant lamp, which a wrong depth cannot put out.
    """
    sky = _mean(np.isinf(geometry.distance))
    if panorama.source is None or panorama.key.radius_deg < LARGEST_SUN_DEG or sky > MOST_SKY:
        return panorama
    return Panorama(
        panorama.radiance(), replace(panorama.key, irradiance=0 * panorama.key.irradiance)
    )


def light_faces(mesh: Mesh, dome: Array, capture_point: Array) -> tuple[NDArray[np.int32], Array]:
    """Each face's group, or -1 if it is too dim to sample; and each group's brightness."""
    levels = _levels(dome)
    reach = np.ones((1 + 2 * -(-len(levels) // FACE_HEIGHT),) * 2, np.uint8)
    rays = mesh.vertices[mesh.faces].mean(1) - capture_point
    brightest = sphere.nearest(cv2.dilate(levels, reach), rays)
    least = LEAST_CONTRAST * _mean(levels)
    strengths = (least + 1e-9) * LEAST_CONTRAST ** np.arange(MOST_GROUPS, dtype=np.float32)
    groups = np.searchsorted(strengths, brightest).astype(np.int32) - 1
    return np.where(mesh.is_ground | mesh.is_skirt, np.int32(-1), groups), 2 * strengths

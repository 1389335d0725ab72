"""The key light that a plate implies."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, softmax

from .. import sphere
from ..camera import Camera
from ..colour import LUMINANCE, Array
from ..features import Survey
from ..plate import Plate
from .key import SUN_RADIUS_DEG, KeyLight

MAP_HEIGHT = 24
SEARCH_HEIGHT = 96
LARGEST_SHARE = 0.9
LARGEST_RADIUS_DEG = 12
BLOWN_OUT = 0.99


def _room_for_a_source(plate: Plate, camera: Camera, rays: Array) -> Array:
    """Degrees from each ray to the nearest part of the plate that is not blown out."""
    darkest = plate.linear(plate.size_within(128)).min(2) * (not plate.is_linear)
    seen, inset = camera.warp(darkest, rays)
    free = (inset < 0) | (seen > BLOWN_OUT)
    pixels = cv2.distanceTransform(free.astype(np.uint8), cv2.DIST_L2, 3)
    degrees = np.minimum(pixels - 1, len(rays)) * 180 / len(rays)
    return degrees * np.cos(sphere.latitudes(len(rays)))[:, None]


@dataclass(frozen=True)
class KeyEstimate:
    """A key light relative to the rest of the light, which is not known yet."""

    direction: Array
    radius_deg: float
    share: float  # of all light
    tint: Array  # RGB, relative to the rest

    def beside(self, ambient: Array) -> KeyLight:
        small = sphere.resize(ambient, MAP_HEIGHT)
        rest = (small * sphere.solid_angles(MAP_HEIGHT)[..., None]).sum((0, 1)) + 1e-9
        power, colour = self.share / (1 - self.share) * (rest @ LUMINANCE), rest * self.tint
        irradiance = (colour * power / (colour @ LUMINANCE)).astype(np.float32)
        return KeyLight(self.direction, self.radius_deg, irradiance)


def estimate_key(plate: Plate, camera: Camera, survey: Survey) -> KeyEstimate:
    """The likeliest direction that the plate does not rule out."""
    rays = sphere.directions(SEARCH_HEIGHT)
    radius = min(max(math.exp(survey.key[1]), SUN_RADIUS_DEG), LARGEST_RADIUS_DEG)
    chances = sphere.resize(softmax(survey.key_map).reshape(MAP_HEIGHT, -1), SEARCH_HEIGHT)
    chances *= (rays[..., 2] > 0) * (_room_for_a_source(plate, camera, rays) > radius)
    share = min(float(expit(survey.key[0])), LARGEST_SHARE) if chances.any() else 0.0
    return KeyEstimate(rays.reshape(-1, 3)[chances.argmax()], radius, share, np.exp(survey.key[2:]))

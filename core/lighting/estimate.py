"""The key light that a plate implies."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, softmax

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import LUMINANCE, smoothstep
from ..inference.features import Survey
from ..networks.spec import MAP_HEIGHT
from ..plate import Plate
from .key import SUN_RADIUS_DEG, KeyLight

SEARCH_HEIGHT = 256
LARGEST_SHARE = 0.9
LARGEST_RADIUS_DEG = 8
BLOWN_OUT = 0.95
BLOWN_OUT_ODDS = 2.0
SOFTENING_SHARES = (0.45, 0.1)  # from none to full


def _plate_evidence(plate: Plate, camera: Camera, radius_deg: float) -> Array:
    """For each direction: 0 where the plate rules a source out, above 1 where it may show one."""
    darkest = plate.linear(plate.size_within(256)).min(2) * (not plate.is_linear)
    seen, inset = camera.warp(darkest, sphere.directions(SEARCH_HEIGHT))
    free = (inset < 0) | (seen > BLOWN_OUT)
    pixels = np.minimum(cv2.distanceTransform(free.astype(np.uint8), cv2.DIST_L2, 3), SEARCH_HEIGHT)
    degrees = pixels * np.cos(sphere.latitudes(SEARCH_HEIGHT))[:, None] * 180 / SEARCH_HEIGHT
    return (degrees > radius_deg + 0.5) * np.where(inset > 0, BLOWN_OUT_ODDS, 1)


@dataclass(frozen=True)
class KeyEstimate:
    """A key light relative to the rest of the light, which is not known yet."""

    direction: Array
    radius_deg: float
    share: float  # of all light
    glow: float  # a further share, which comes softly from the sky round it
    tint: Array  # RGB, relative to the rest

    def beside(self, dome: Array) -> KeyLight:
        rest = sphere.integrate(sphere.resize(dome, MAP_HEIGHT)) + 1e-9
        power, colour = self.share / (1 - self.share) * (rest @ LUMINANCE), rest * self.tint
        irradiance = (colour * power / (colour @ LUMINANCE)).astype(np.float32)
        return KeyLight(self.direction, self.radius_deg, irradiance)


def estimate_key(plate: Plate, camera: Camera, survey: Survey) -> KeyEstimate:
    """The likeliest direction that the plate allows.

    A small share means that the network doubts there is a hard source, so it becomes a glow.
    """
    rays, share = sphere.directions(SEARCH_HEIGHT), min(float(expit(survey.key[0])), LARGEST_SHARE)
    radius = min(max(math.exp(survey.key[1]), SUN_RADIUS_DEG), LARGEST_RADIUS_DEG)
    chances = sphere.resize(softmax(survey.key_map).reshape(MAP_HEIGHT, -1), SEARCH_HEIGHT)
    chances = chances * (rays[..., 2] > 0) * _plate_evidence(plate, camera, radius)
    direction = rays.reshape(-1, 3)[chances.argmax()]
    glow = share * float(smoothstep(*SOFTENING_SHARES, np.array(share)))
    hard = share - glow if chances.any() else 0
    return KeyEstimate(direction, radius, hard, glow, np.exp(survey.key[2:]))

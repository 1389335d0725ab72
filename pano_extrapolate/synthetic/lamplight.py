"""Lighting one render of a room by many lamps, at a small share of the cost of rendering each.

A lamp's direct light is traced with a few shadow rays to a pixel. Its bounced light is taken to be
even but for ambient occlusion, and a little of the render's own light stays on.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.geometry import sphere
from ..core.geometry.camera import Camera
from ..core.imaging.colour import LUMINANCE
from ..core.lighting.key import KeyLight, add_key
from .passes import Occluders, Passes

LOWEST_LAMP = 1.1  # metres above the floor
NEAREST_LAMP = 1.1  # metres from the probe
OFF_THE_WALL = 0.3  # metres
CEILING_FALL = -0.7  # the most that a ceiling's normal rises
FITTING_RADII = (0.04, 0.45)  # metres
WINDOW_RADII = (0.25, 0.9)
BULB_SHARE = 0.3  # of lamps, which shine all round
WARMTH_SPREAD = 0.12  # log units
SHADOW_RAYS = 6
SHADOW_BLUR = 1.1  # pixels
OPENNESS_BLUR = 1.5
BOUNCE_GAINS = (1.1, 2.6)  # of all bounces together, over the first
OWN_LIGHT_STOPS = (-5, -0.5)  # of the render's own light, against the new lamp's


@dataclass(frozen=True)
class Lamp:
    position: Array
    facing: Array | None  # None for a bulb
    radius: float  # metres
    intensity: Array  # RGB

    def irradiance(self, offsets: Array) -> Array:
        """RGB, on surfaces that face it from `offsets` short of it."""
        squares = (offsets**2).sum(-1)
        spread = 1 / (squares + self.radius**2)
        if self.facing is not None:
            spread *= np.maximum(-offsets @ self.facing, 0) / np.sqrt(squares)
        return spread[..., None] * self.intensity


def pick_lamp(probe: Passes, camera: Camera, eye: Array, rng: np.random.Generator) -> Lamp | None:
    """On a wall or ceiling that the probe sees and the camera does not, as nothing shows it."""
    is_solid = np.isfinite(probe.depth) & (probe.depth > NEAREST_LAMP + OFF_THE_WALL)
    normals = probe.normals[is_solid]
    places = probe.points(is_solid) + OFF_THE_WALL * normals
    is_unseen = camera.inset(*camera.project(places - eye)) < 0
    areas = np.broadcast_to(sphere.solid_angles(len(is_solid)), is_solid.shape)[is_solid]
    faces_probe = np.maximum(-(normals * probe.rays[is_solid]).sum(1), 0)
    odds = areas * faces_probe * is_unseen * (places[:, 2] > LOWEST_LAMP)
    if not odds.any():
        return None
    chosen = rng.choice(len(odds), p=odds / odds.sum())
    is_bulb = rng.random() < BULB_SHARE
    radii = FITTING_RADII if is_bulb or normals[chosen, 2] < CEILING_FALL else WINDOW_RADII
    warmth = rng.normal(0, WARMTH_SPREAD)
    intensity = np.exp([warmth, 0, -warmth], dtype=np.float32)
    facing = None if is_bulb else normals[chosen]
    return Lamp(places[chosen], facing, math.exp(rng.uniform(*np.log(radii))), intensity)


def _direct(passes: Passes, lamp: Lamp, occluders: Occluders, rng: np.random.Generator) -> Array:
    """The radiance of the surfaces that the lamp lights."""
    is_solid = np.isfinite(passes.depth)
    starts = passes.points(is_solid)
    offsets = lamp.position - starts
    reach = np.zeros_like(passes.depth)
    for _ in range(SHADOW_RAYS):
        scatter = rng.uniform(-lamp.radius, lamp.radius, starts.shape)
        # Rays stop short, so that the part of a window that is sunk in its wall still shines.
        lengths = 1 - min(lamp.radius, OFF_THE_WALL)
        reach[is_solid] += occluders.are_clear(starts, offsets + scatter, lengths) / SHADOW_RAYS
    cosines = (passes.normals[is_solid] * offsets).sum(1) / np.linalg.norm(offsets, axis=1)
    irradiance = np.zeros_like(passes.albedo)
    irradiance[is_solid] = np.maximum(cosines, 0)[:, None] * lamp.irradiance(offsets)
    reach = cv2.GaussianBlur(reach, (0, 0), SHADOW_BLUR)
    return passes.albedo * irradiance * reach[..., None] / math.pi


def relight(
    view: Passes, probe: Passes, lamp: Lamp, occluders: Occluders, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The radiance of the view, and of its probe, which also shows the lamp."""
    offset = lamp.position - probe.eye
    distance = float(np.linalg.norm(offset))
    radius_deg = math.degrees(math.atan(lamp.radius / distance))
    disc = KeyLight(offset / distance, radius_deg, lamp.irradiance(offset))
    lit_view, lit_probe = (_direct(each, lamp, occluders, rng) for each in (view, probe))
    bounced = rng.uniform(*BOUNCE_GAINS) * sphere.integrate(lit_probe) / (4 * math.pi)
    own_power = sphere.integrate(probe.colour) @ LUMINANCE + 1e-9
    own_gain = 2 ** rng.uniform(*OWN_LIGHT_STOPS) * disc.power / own_power

    def indirect(passes: Passes) -> Array:
        openness = cv2.GaussianBlur(passes.openness, (0, 0), OPENNESS_BLUR)[..., None]
        return bounced * passes.albedo * openness + own_gain * passes.colour

    return lit_view + indirect(view), add_key(lit_probe + indirect(probe), disc)

"""Real skies, re-aimed so that a few panoramas give suns all over the heavens."""

import math
import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.geometry import sphere
from ..core.imaging.colour import LUMINANCE
from ..core.io.files import read_exr
from ..core.lighting.key import SUN_RADIUS_DEG, KeyLight, split_key, total_light

LEAST_SUN_SHARE = 0.2  # of all light, for a sky to count as sunny
LARGEST_SUN_DEG = 2.5
ELEVATIONS_DEG = (3, 88)
LIFTS_DEG = (-14, 46)  # most HDRIs are shot early or late, and most photos are not
HAZY_SHARE = 0.15
HAZY_RADII_DEG = (0.6, 2.5)


@dataclass(frozen=True)
class Sky:
    path: Path
    dome: Array
    sun: KeyLight | None
    # The dome is looked up through these: a turn, and its own elevation of the sun.
    turn: float = 0
    true_elevation: float = 0

    @classmethod
    def read(cls, path: Path) -> "Sky":
        radiance = np.maximum(read_exr(path), 0)
        dome, key = split_key(radiance)
        is_strong = key.power > LEAST_SUN_SHARE * total_light(radiance)
        if is_strong and key.radius_deg < LARGEST_SUN_DEG and key.direction[2] > 0:
            return cls(path, dome, key)
        return cls(path, np.minimum(radiance, np.percentile(radiance, 99.9)), None)

    def aimed(self, rng: random.Random) -> "Sky":
        """Turned at random, with its sun at another height, strength, colour and softness."""
        turn = rng.uniform(0, math.tau)
        if self.sun is None:
            return replace(self, turn=turn)
        azimuth, true_elevation = sphere.to_angles(self.sun.direction)
        lifted = math.degrees(true_elevation) + rng.uniform(*LIFTS_DEG)
        elevation = np.radians(np.clip(lifted, *ELEVATIONS_DEG))
        warmth = rng.gauss(0, 0.08)
        gain = np.exp([warmth, 0, -warmth]) * 2 ** rng.uniform(-0.7, 0.7)
        sun = KeyLight(
            sphere.to_direction(azimuth + turn, elevation).astype(np.float32),
            rng.uniform(*HAZY_RADII_DEG) if rng.random() < HAZY_SHARE else SUN_RADIUS_DEG,
            (self.sun.irradiance * gain).astype(np.float32),
        )
        return replace(self, sun=sun, turn=turn, true_elevation=float(true_elevation))

    def along(self, rays: Array) -> Array:
        """The radiance without the sun. The horizon and the zenith stay where they are."""
        longitude, latitude = sphere.to_angles(rays)
        if self.sun:
            elevation = math.asin(self.sun.direction[2])
            top = math.pi / 2
            latitude = np.interp(latitude, (0, elevation, top), (0, self.true_elevation, top))
        return sphere.sample(self.dome, sphere.to_direction(longitude - self.turn, abs(latitude)))

    def sun_disc(self, rays: Array) -> Array:
        """The sun as a lens shows it: a disc of the sun's power, spread by glare."""
        if self.sun is None:
            return np.zeros_like(rays)
        spread = math.radians(max(self.sun.radius_deg, 0.6)) ** 2
        cosines = rays @ self.sun.direction / np.linalg.norm(rays, axis=-1)
        falloff = np.exp((cosines - 1) / spread) / (math.tau * spread)
        return falloff[..., None] * np.float32(self.sun.irradiance @ LUMINANCE)

"""What is known of a training picture's light: from a synthetic scene's record, or a panorama."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import luminance
from ..lighting.key import ground_irradiance, split_key, total_light
from ..lighting.reading import Kind

SAMPLES = 16  # directions that stand for the sources, in proportion to their power
MAP_HEIGHT = 32
SOURCE_CONTRAST = 3  # a lamp or a window is what passes this many times the average radiance
LEAST_SUN_SHARE = 0.12
LARGEST_SUN_DEG = 3
CLIPPED_PERCENTILE = 99.9
NEARLY_CLIPPED = 0.8
LOWEST_LAMP = -0.1  # the sine of its elevation; anything lower is a floor's gleam


def _sampled(levels: Array) -> Array:
    """Directions, in proportion to a small panorama's power."""
    power = (levels * sphere.solid_angles(MAP_HEIGHT)).cumsum()
    cells = np.searchsorted(power, (np.arange(SAMPLES) + 0.5) / SAMPLES * power[-1])
    return sphere.directions(MAP_HEIGHT).reshape(-1, 3)[cells]


@dataclass(frozen=True)
class LightTruth:
    """None is unknown. Irradiances are RGB, in the picture's own units."""

    kind: Kind | None = None
    directions: Array | None = None  # (SAMPLES, 3)
    sources: Array | None = None  # on a surface that faces them
    fill: Array | None = None  # on level ground, from all else
    radius_deg: float | None = None

    @classmethod
    def of_sun(cls, direction: Array, **known: Any) -> "LightTruth":
        return cls(Kind.SUN, np.tile(direction, (SAMPLES, 1)), **known)

    @classmethod
    def of_daylight(cls, record: dict[str, Any]) -> "LightTruth":
        """From the `daylight` of a synthetic view's JSON file."""
        sun = record["sun"]
        fill = np.array(record["fill"])
        if sun is None:
            return cls(Kind.OVERCAST, fill=fill)
        sources = np.array(sun["irradiance"])
        return cls.of_sun(
            sun["direction"], sources=sources, fill=fill, radius_deg=sun["radius_deg"]
        )

    @classmethod
    def of_panorama(cls, radiance: Array, has_lamps: bool) -> "LightTruth":
        if not has_lamps:
            dome, key = split_key(radiance)
            is_strong = key.power > LEAST_SUN_SHARE * total_light(radiance)
            if is_strong and key.radius_deg < LARGEST_SUN_DEG:
                known = {"sources": key.irradiance, "fill": ground_irradiance(dome)}
                return cls.of_sun(key.direction, radius_deg=key.radius_deg, **known)
        small = sphere.resize(radiance, MAP_HEIGHT)
        levels = luminance(small) + 1e-9
        excess = np.maximum(levels - SOURCE_CONTRAST * total_light(small) / (4 * math.pi), 0)
        sources = small * (excess / levels)[..., None]
        fill = ground_irradiance(small - sources)
        kind = Kind.LAMPS if has_lamps else Kind.OVERCAST
        if not excess.any():
            return cls(kind, fill=fill)
        return cls(kind, _sampled(excess), sphere.integrate(sources), fill)

    @classmethod
    def of_clipped_lamps(cls, picture: Array) -> "LightTruth":
        """A clipped panorama shows where its lamps and windows are, but not how strong."""
        levels = luminance(picture) * (sphere.directions(len(picture))[..., 2] > LOWEST_LAMP)
        is_source = levels >= NEARLY_CLIPPED * np.percentile(levels, CLIPPED_PERCENTILE)
        return cls(Kind.LAMPS, _sampled(sphere.resize(is_source.astype(np.float32), MAP_HEIGHT)))

    def exposed(self, gain: Array | float) -> "LightTruth":
        sources, fill = (None if x is None else x * gain for x in (self.sources, self.fill))
        return replace(self, sources=sources, fill=fill)

    def stretched(self, factor: float) -> "LightTruth":
        """In a world that is so many times as tall. Level ground stays as bright."""
        if self.directions is None:
            return self
        directions = self.directions * (1, 1, factor)
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        sources = None if self.sources is None else self.sources * lengths.mean() / factor
        return replace(self, directions=directions / lengths, sources=sources)

    def seen_by(self, camera: Camera, is_mirrored: bool) -> "LightTruth":
        """In the axes of a plate, which looks along y."""
        if self.directions is None:
            return self
        turned = self.directions @ Camera(1, 1, 90, yaw_deg=camera.yaw_deg).axes.T
        return replace(self, directions=turned * (-1 if is_mirrored else 1, 1, 1))

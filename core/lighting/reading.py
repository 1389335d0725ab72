"""What the light network reads from a plate."""

import math
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from ..arrays import Array
from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..networks.spec import LIGHT_PIXELS_PER_TOKEN
from ..plate import Plate


class Kind(IntEnum):
    SUN = 0
    OVERCAST = 1
    LAMPS = 2  # a room, or a night


@dataclass(frozen=True)
class Lobe:
    """A von Mises-Fisher distribution of directions, as part of a mixture."""

    direction: Array
    concentration: float  # 1 / its variance, in radians, along each axis
    weight: float

    def density(self, rays: Array) -> Array:
        kappa = self.concentration
        peak = kappa / (-math.tau * math.expm1(-2 * kappa))
        return self.weight * peak * np.exp(kappa * (rays @ self.direction - 1))


@dataclass(frozen=True)
class LightReading:
    """Irradiances are RGB, in the plate's own linear units."""

    chances: Array  # of each `Kind`
    lobes: tuple[Lobe, ...]  # where the sun may be, or where the lamps are; strongest first
    sources: Array  # their irradiance, on a surface that faces them
    fill: Array  # the irradiance on level ground, from all else
    sun_radius_deg: float
    sunlit: Array  # for each pixel of a small copy, the chance that a sun would reach it
    median_depth: float  # metres
    depth_error: float  # the mean error of its log


def light_cues(camera: Camera, grid: tuple[int, ...]) -> Array:
    """(rows, columns, 5): each token's unit ray in the world, and its slopes in the frame."""
    rays = camera.rays(grid)
    right, _, up = camera.axes
    return np.dstack([rays / np.linalg.norm(rays, axis=-1, keepdims=True), rays @ right, rays @ up])


def _as_lobes(rows: Array) -> tuple[Lobe, ...]:
    lengths = np.linalg.norm(rows[:, :3], axis=1) + 1e-6
    weights = softmax(rows[:, 3])
    return tuple(
        Lobe(rows[i, :3] / lengths[i], float(lengths[i]), float(weights[i]))
        for i in np.argsort(-weights)
    )


def read_light(
    plate: Plate, camera: Camera, tokens: Array, runtime: Runtime, model: Path | None
) -> LightReading:
    """`model` is a folder of the user's, which may hold a light network of its own."""
    rows, columns = tokens.shape[:2]
    srgb = plate.srgb((LIGHT_PIXELS_PER_TOKEN * columns, LIGHT_PIXELS_PER_TOKEN * rows))
    cues = light_cues(camera, (rows, columns))
    folder = runtime.folder_with("light", model)
    sunlit, lobes, kinds, logs = runtime.run("light", tokens, srgb, cues, folder=folder)
    measures = np.exp(logs)
    return LightReading(
        chances=softmax(kinds),
        lobes=_as_lobes(lobes),
        sources=measures[0:3] * plate.white,
        fill=measures[3:6] * plate.white,
        sun_radius_deg=float(measures[6]),
        sunlit=expit(sunlit[..., 0]),
        median_depth=float(measures[7]),
        depth_error=float(measures[8]),
    )

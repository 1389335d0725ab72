"""Giving a room's lamps and windows their places, so that objects change as they move."""

import math

import numpy as np

from ..arrays import Array
from ..depth.geometry import Geometry
from ..geometry import sphere
from ..lighting.key import KeyLight
from .lights import AreaLamp

# How far a lamp may be, in distances from the camera to the objects or camera heights if more.
NEAREST = 1.0  # any nearer, and a lamp that is only guessed at would scorch what stands by it
FARTHEST = 2.0
MARCH_STEPS = 32
CLEARANCE = 0.93  # of the way to the wall or ceiling


def _distance_to_set(geometry: Geometry, start: Array, direction: Array) -> float:
    unit = max(float(np.linalg.norm(start - geometry.capture_point)), geometry.camera_height)
    distances = unit * np.linspace(NEAREST, FARTHEST, MARCH_STEPS)
    rays = start + distances[:, None] * direction - geometry.capture_point
    is_outside = np.linalg.norm(rays, axis=1) > sphere.nearest(geometry.distance, rays)
    return CLEARANCE * float(distances[is_outside.argmax() if is_outside.any() else -1])


def place_lamps(
    lamps: tuple[KeyLight, ...], geometry: Geometry, foot: Array
) -> tuple[AreaLamp, ...]:
    """Each goes where its direction from `foot` meets the set, and lights `foot` as estimated."""

    def place(number: int, lamp: KeyLight) -> AreaLamp:
        distance = _distance_to_set(geometry, foot, lamp.direction)
        angle = math.radians(lamp.radius_deg)
        # A square as large as the disc, whose irradiance is pi sin² times its radiance.
        return AreaLamp(
            name=f"Lamp {number}",
            position=tuple((foot + distance * lamp.direction).tolist()),
            direction=tuple(lamp.direction.tolist()),
            side=distance * math.tan(angle) * math.sqrt(math.pi),
            radiance=tuple((lamp.irradiance / (math.pi * math.sin(angle) ** 2)).tolist()),
        )

    return tuple(place(number, lamp) for number, lamp in enumerate(lamps, 1))

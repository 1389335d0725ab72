"""Which way the walls or the street run, so that the ground's axes can follow them."""

import math

import numpy as np

from . import lines
from .candidates import Candidates, Value
from .fit import FINE_SLACK

YAWS = np.radians(np.arange(-45, 45, 0.25, dtype=np.float32))
CLEAR_GAIN = 12.0  # of the lines' cost, at the best yaw over a typical one


def azimuth_of(yaw_deg: float) -> float:
    """That of the walls, from -45 to 45, given the camera's yaw from them."""
    return round(math.remainder(-yaw_deg, 90), 2)


def wall_azimuth_deg(segments: lines.Segments, camera: Candidates) -> float | None:
    """From -45 to 45, right of ahead; None if the lines show no such direction."""
    sines = lines.deviations(segments, camera.with_each(Value.YAW, YAWS))
    costs, _ = lines.weigh(segments, sines, FINE_SLACK)
    if np.median(costs) - costs.min() < CLEAR_GAIN:
        return None
    return azimuth_of(math.degrees(YAWS[costs.argmin()]))

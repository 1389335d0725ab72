"""The camera that the evidence favours, and how far off it may be.

Lines can suit several lenses almost equally, and the best of them changes with a picture's noise.
So every lens in a range is aimed and weighed, and the answer is the median of their likelihoods.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from ..arrays import Array, Mask
from ..geometry.camera import Camera
from .candidates import Candidates, Value
from .fit import FINE_SLACK, LIMITS, Fit, only

SOLVED = ("hfov_deg", "pitch_deg", "roll_deg")
ANGLES = {"pitch_deg": Value.PITCH, "roll_deg": Value.ROLL}
LENS_REACH = 0.88  # log units, to each side of the believed focal length
LENSES = 23
INTERPOLATED_LENSES = 400
# Walls are not always square, so on the lens the lines count for less, and never for certain.
LINE_TRUST = 0.5
LINE_SATURATION = 10.0
NETWORK_TRUST = 0.6  # its field and its lens say much the same thing twice
POLISH = (FINE_SLACK, 0.0, 0.0, 0.0)
# Least squares takes each segment's family as known, and the ground as level, so it is too sure.
ERROR_GAINS = {Value.PITCH: 2.25, Value.ROLL: 1.5}


@dataclass(frozen=True)
class Solution:
    camera: Camera  # its yaw is from the direction of the walls
    errors: dict[str, float]  # one standard deviation of each solved value, in degrees


def _lens_chances(fit: Fit, lenses: Candidates, log_focals: Array) -> Array:
    """The share of the likelihood at each of `log_focals`, which lie among those of `lenses`."""
    costs = np.stack([fit.learned_cost(lenses), fit.line_cost(lenses)], 1)
    learned, lines = CubicSpline(lenses.values[:, Value.LOG_FOCAL], costs)(log_focals).T
    excess = LINE_TRUST * (lines - lines.min())
    return softmax(-NETWORK_TRUST * learned - LINE_SATURATION * np.log1p(excess / LINE_SATURATION))


def _weigh_lenses(fit: Fit, start: Candidates, angles: Mask) -> tuple[Candidates, Array]:
    """The median lens, aimed; and the variance over all lenses of each of its values."""
    reach = fit.belief.log_focal + np.array([-LENS_REACH, LENS_REACH])
    widest, longest = reach.clip(*LIMITS[Value.LOG_FOCAL])
    tried = np.linspace(widest, longest, LENSES)
    log_focals = np.linspace(widest, longest, INTERPOLATED_LENSES)
    lenses = fit.aim(start.with_each(Value.LOG_FOCAL, tried), angles)
    chances = _lens_chances(fit, lenses, log_focals)
    median = np.interp(0.5, chances.cumsum() - chances / 2, log_focals)
    neighbours = lenses.rows(np.argsort(np.abs(tried - median))[:2])
    ends = fit.descend(
        neighbours.with_column(Value.LOG_FOCAL, median), angles | only(Value.YAW), POLISH
    )
    best = ends.rows(fit.cost(ends).argmin())
    gaps = [np.interp(log_focals, tried, column) for column in (lenses.values - best.values).T]
    return best, np.square(gaps) @ chances


def solve(fit: Fit, start: Candidates, free: Sequence[str]) -> Solution:
    """Solve the values named in `free`, and the yaw. The others stay as in `start`, one row."""
    angles = only(*(value for name, value in ANGLES.items() if name in free))
    moving = angles | only(Value.YAW)
    if "hfov_deg" in free:
        best, variances = _weigh_lenses(fit, start, angles)
    else:
        best = fit.descend(fit.aim(start, angles), moving, POLISH)
        variances = np.zeros(len(Value))
    curvature, _ = fit.normal_equations(best, moving, FINE_SLACK)
    covariance = np.linalg.inv(curvature[0])
    for value, gain in ERROR_GAINS.items():
        variances[value] += gain**2 * covariance[value, value]
    camera = best.camera()
    spreads = np.degrees(np.sqrt(variances)).tolist()
    errors = {name: spreads[value] for name, value in ANGLES.items()}
    errors["hfov_deg"] = spreads[Value.LOG_FOCAL] * math.sin(math.radians(camera.hfov_deg))
    return Solution(camera, {name: errors[name] for name in free})

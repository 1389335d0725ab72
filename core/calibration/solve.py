"""The camera that the evidence favours, and how far off it may be.

Lines can suit several lenses almost equally, and the best of them changes with a picture's noise.
So every lens in a range is aimed and weighed, and the answer is their mean by likelihood.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from ..arrays import Array, Mask
from ..geometry.camera import Camera
from .candidates import COLUMNS, LIMITS, Candidates, Value
from .fit import FINE_SLACK, Fit, only

SOLVED = ("hfov_deg", "pitch_deg", "roll_deg")
LENS_REACH = 0.88  # log units, to each side of the believed focal length
LENSES = 23
INTERPOLATED_LENSES = 400
BORROWING_SLACKS = (FINE_SLACK, FINE_SLACK)
# Walls are not always square, so on the lens the lines count for less, and never for certain.
# More trust would be a little more accurate, but the lens would move with a picture's noise.
LINE_TRUST = 0.25
ODD_LENS_LINE_TRUST = 0.8  # a shift or a distortion misleads the network
LINE_SATURATION = 12.0
NETWORK_TRUST = 0.8  # its field and its lens say much the same thing twice
# The last steps on pitch and roll go by the verticals, as streets slope but posts stand upright.
POLISH_SLACKS = (FINE_SLACK, 0.0, 0.0, 0.0, 0.0)
POLISH_SHARES = (0.08, 0.08, 0.4)
POLISH_TRUST = 0.4
# Least squares takes each segment's family as known, and the ground as level, so it is too sure.
ERROR_GAINS = {Value.PITCH: 2.25, Value.ROLL: 1.5}


@dataclass(frozen=True)
class Solution:
    camera: Camera  # its yaw is from the direction of the walls
    errors: dict[str, float]  # one standard deviation of each solved value, in degrees


def _lens_chances(fit: Fit, lenses: Candidates, log_focals: Array) -> Array:
    """The share of the likelihood at each of `log_focals`, which lie among those of `lenses`."""
    costs = np.stack([fit.learned_cost(lenses), fit.line_cost(lenses, slack=0)], 1)
    learned, lines = CubicSpline(lenses.values[:, Value.LOG_FOCAL], costs)(log_focals).T
    is_odd = lenses.values[:, [Value.SHIFT_X, Value.SHIFT_Y, Value.DISTORTION]].any()
    excess = (ODD_LENS_LINE_TRUST if is_odd else LINE_TRUST) * (lines - lines.min())
    saturated = LINE_SATURATION * np.log1p(excess / LINE_SATURATION)
    favour = fit.belief.long_lens_favour * log_focals
    return softmax(favour - NETWORK_TRUST * learned - saturated)


def _with_neighbours_aims(fit: Fit, lenses: Candidates, free: Mask) -> Candidates:
    """Each lens's best aim, of its own and its two neighbours'. Alone, it may miss the walls."""
    own = np.arange(len(lenses))
    lenders = (own[:, None] + [-1, 1]).clip(0, len(lenses) - 1).ravel()
    starts = lenses.rows(lenders).with_column(Value.LOG_FOCAL, lenses[Value.LOG_FOCAL].repeat(2))
    borrowed = fit.best_of_each(fit.descend(starts, free | only(Value.YAW), BORROWING_SLACKS), 2)
    is_better = fit.cost(borrowed) < fit.cost(lenses)
    return replace(lenses, values=np.where(is_better[:, None], borrowed.values, lenses.values))


def _polished(fit: Fit, cameras: Candidates, free: Mask) -> Candidates:
    """The best of them, after some last steps."""
    weights = POLISH_TRUST * fit.segments.weights
    upright = replace(fit, segments=replace(fit.segments, weights=weights, shares=POLISH_SHARES))
    ends = upright.descend(cameras, free | only(Value.YAW), POLISH_SLACKS)
    return ends.rows(fit.cost(ends).argmin())


def _weigh_lenses(fit: Fit, start: Candidates, free: Mask) -> tuple[Candidates, Array]:
    """The mean lens, aimed; and each value's variance over all lenses, the lens's as an angle."""
    limits = LIMITS[Value.LOG_FOCAL]
    believed = np.clip(fit.belief.log_focal, *limits)  # a sliver of a picture passes them
    widest, longest = np.clip([believed - LENS_REACH, believed + LENS_REACH], *limits)
    tried = np.linspace(widest, longest, LENSES)
    log_focals = np.linspace(widest, longest, INTERPOLATED_LENSES)
    lenses = fit.aim(start.with_each(Value.LOG_FOCAL, tried), free)
    lenses = _with_neighbours_aims(fit, lenses, free)
    chances = _lens_chances(fit, lenses, log_focals)
    mean = chances @ log_focals
    neighbours = lenses.rows(np.argsort(np.abs(tried - mean))[:2])
    best = _polished(fit, neighbours.with_column(Value.LOG_FOCAL, mean), free)
    gaps = [np.interp(log_focals, tried, column) for column in (lenses.values - best.values).T]
    gaps[Value.LOG_FOCAL] = 2 * np.arctan(np.exp(-log_focals) / 2) - np.radians(
        best.camera().hfov_deg
    )
    return best, np.square(gaps) @ chances


def solve(fit: Fit, start: Camera, free: Collection[str]) -> Solution:
    """Solve the yaw, and the fields of `Camera` that `free` names. The rest stay as in `start`."""
    aimed = only(*(COLUMNS[name] for name in free if name != "hfov_deg"))
    if "hfov_deg" in free:
        best, variances = _weigh_lenses(fit, Candidates.of(start), aimed)
    else:
        best = _polished(fit, fit.aim(Candidates.of(start), aimed), aimed)
        variances = np.zeros(len(Value))
    curvature, _ = fit.normal_equations(best, aimed | only(Value.YAW), FINE_SLACK)
    covariance = np.linalg.inv(curvature[0])
    for value, gain in ERROR_GAINS.items():
        variances[value] += gain**2 * covariance[value, value]
    spreads = np.degrees(np.sqrt(variances)).tolist()
    return Solution(
        best.camera(), {name: spreads[COLUMNS[name]] for name in SOLVED if name in free}
    )

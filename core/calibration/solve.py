"""One refinement that weighs the learned field and lens, and the lines, by their evidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ..camera import Camera
from ..features import Survey
from ..views import log_focal
from .field import perspective_field
from .lines import Segments, line_cost

Vector = NDArray[np.float64]
BOUNDS = {"hfov_deg": (5, 150), "pitch_deg": (-89, 89), "roll_deg": (-60, 60)}
FIELD_WORTH = 2.0  # the patches' errors go together: the field counts as this many measurements
LENS_WORTH = 2.0
SLACKS = np.radians([1.5, 0.5, 0])
STEP_DEG = 0.02  # for derivatives: well above the camera's single-precision rounding


@dataclass(frozen=True)
class Solution:
    camera: Camera
    errors: dict[str, float]  # one standard deviation of each solved value, in degrees


def _soft_abs(x: Vector) -> Vector:
    return np.sqrt(x * x + 1)


def learned_cost(survey: Survey, camera: Camera) -> float:
    misfit = perspective_field(camera, survey.field.shape[:2]) - survey.field[..., :2]
    field = _soft_abs(misfit.astype(np.float64) / np.exp(survey.field[..., 2:])).mean((0, 1)).sum()
    lens = _soft_abs((log_focal(camera) - np.float64(survey.lens[0])) / np.exp(survey.lens[1]))
    return float(FIELD_WORTH * field + LENS_WORTH * lens)


def _moved(camera: Camera, names: list[str], values: Vector) -> Camera:
    return replace(camera, **dict(zip(names, values.tolist(), strict=True)))


def _descend(cost: Callable[[Camera], float], start: Camera, names: list[str]) -> Camera:
    result = minimize(
        lambda values: cost(_moved(start, names, values)),
        [getattr(start, name) for name in names],
        method="L-BFGS-B",
        bounds=[BOUNDS.get(name, (None, None)) for name in names],
        options={"eps": STEP_DEG, "ftol": 1e-5, "maxiter": 30},
    )
    return _moved(start, names, result.x)


def _errors(cost: Callable[[Camera], float], best: Camera, names: list[str]) -> dict[str, float]:
    """From the cost's curvature, taken over steps as large as typical errors."""
    steps = np.diag([3.0 if name == "hfov_deg" else 1.0 for name in names])
    centre = np.array([getattr(best, name) for name in names])

    def bend(a: Vector, b: Vector) -> float:
        corners = product((0.5, -0.5), repeat=2)
        return sum(
            4 * i * j * cost(_moved(best, names, centre + i * a + j * b)) for i, j in corners
        )

    sizes, axes = np.linalg.eigh([[bend(a, b) for a in steps] for b in steps])
    spread = np.sqrt(axes**2 @ (1 / np.maximum(sizes, 0.005))) * steps.diagonal()
    return dict(zip(names, spread.tolist(), strict=True))


def solve(survey: Survey, segments: Segments, start: Camera, free: list[str]) -> Solution:
    """Solve the values named in `free`; the others stay as in `start`."""

    def total(slack: float) -> Callable[[Camera], float]:
        return lambda camera: learned_cost(survey, camera) + line_cost(segments, camera, slack)

    if "hfov_deg" in free:
        focal = math.exp(survey.lens[0]) * math.sqrt(start.height / start.width)
        hfov = np.clip(math.degrees(2 * math.atan(0.5 / focal)), *BOUNDS["hfov_deg"])
        start = replace(start, hfov_deg=float(hfov))
    learned = _descend(lambda camera: learned_cost(survey, camera), start, free)
    turned = [replace(learned, yaw_deg=yaw) for yaw in range(0, 90, 3)]
    best = min(turned, key=lambda camera: line_cost(segments, camera, 2 * SLACKS[0]))
    for slack in SLACKS:
        best = _descend(total(slack), best, [*free, "yaw_deg"])
    return Solution(replace(best, yaw_deg=0.0), _errors(total(SLACKS[1]), best, free))

"""One refinement that weighs the learned field and lens, and the lines, by their evidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from ..geometry.camera import Camera, field_of_view
from ..inference.features import Survey
from ..inference.views import log_focal
from .field import perspective_field
from .lines import Segments, line_cost

Vector = NDArray[np.float64]
BOUNDS = {"hfov_deg": (5, 150), "pitch_deg": (-89, 89), "roll_deg": (-60, 60)}
COARSE_SLACK, FINE_SLACK = math.radians(2.5), math.radians(0.7)
ZOOMS = np.linspace(-0.75, 0.75, 7)  # log focal lengths to try, from the learned one
STEP_DEG = 0.02  # for derivatives: well above the camera's single-precision rounding


@dataclass(frozen=True)
class Solution:
    camera: Camera
    errors: dict[str, float]  # one standard deviation of each solved value, in degrees


def _soft_abs(x: Vector) -> Vector:
    return np.sqrt(x * x + 1)


def learned_cost(survey: Survey, camera: Camera) -> float:
    """The patches' errors go together, so the whole field counts as one measurement."""
    misfit = perspective_field(camera, survey.field.shape[:2]) - survey.field[..., :2]
    field = _soft_abs(misfit.astype(np.float64) / np.exp(survey.field[..., 2:])).mean((0, 1)).sum()
    lens = _soft_abs((log_focal(camera) - np.float64(survey.lens[0])) / np.exp(survey.lens[1]))
    return float(field + lens)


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


def _with_log_focal(camera: Camera, value: float) -> Camera:
    focal = math.exp(value) * math.sqrt(camera.height / camera.width)
    hfov = field_of_view(1, focal)
    return replace(camera, hfov_deg=float(np.clip(hfov, *BOUNDS["hfov_deg"])))


def solve(survey: Survey, segments: Segments, start: Camera, free: list[str]) -> Solution:
    """Solve the values named in `free`; the others stay as in `start`.

    Lines can suit several lenses, so each of a range is tried, and they add to the doubt.
    """
    angles = [name for name in free if name != "hfov_deg"]

    def total(camera: Camera, slack: float = FINE_SLACK) -> float:
        return learned_cost(survey, camera) + line_cost(segments, camera, slack)

    def aimed(camera: Camera) -> Camera:
        rough = _descend(partial(learned_cost, survey), camera, angles) if angles else camera
        turned = [replace(rough, yaw_deg=yaw) for yaw in range(0, 90, 3)]
        rough = min(turned, key=lambda each: line_cost(segments, each, COARSE_SLACK))
        return _descend(total, rough, [*angles, "yaw_deg"])

    lenses = [_with_log_focal(start, float(survey.lens[0]) + zoom) for zoom in ZOOMS]
    tries = [aimed(camera) for camera in (lenses if "hfov_deg" in free else [start])]
    chances = softmax([-total(camera) for camera in tries])
    best = _descend(partial(total, slack=0), tries[chances.argmax()], [*free, "yaw_deg"])
    local, errors = _errors(total, best, [*free, "yaw_deg"]), {}
    for name in free:
        gaps = np.array([getattr(camera, name) - getattr(best, name) for camera in tries])
        errors[name] = math.sqrt(local[name] ** 2 + chances @ gaps**2)
    return Solution(replace(best, yaw_deg=0.0), errors)

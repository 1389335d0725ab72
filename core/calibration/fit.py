"""One cost for cameras, from the network's belief and the lines, and descending it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Mask
from . import lines
from .belief import Belief
from .candidates import LIMITS, Candidates, Value
from .field import fields
from .lines import Segments

COARSE_SLACK = math.radians(2.5)
FINE_SLACK = math.radians(0.7)
ANNEALING = (COARSE_SLACK, COARSE_SLACK, *[math.radians(1.3)] * 2, *[FINE_SLACK] * 4)
FIELD_STEPS = 4
YAWS = np.radians(np.arange(0, 90, 3, dtype=np.float32))
YAW_STARTS = 2
STEEP_TILTS = np.radians([-14, 0, 14], dtype=np.float32)  # to try, round a pitch that is a guess
SHIFT_SCALES = (0.08, 0.15)  # of a shifted picture's, across and up
DISTORTION_SCALE = 0.15
DERIVATIVE_STEP = 1e-3  # well above single precision's rounding
DAMPING = 4.0  # so that a step along a direction that nothing constrains is about half a radian


def only(*values: Value) -> Mask:
    """Which values are free to move."""
    return np.isin(np.arange(len(Value)), values)


def _soft_abs(x: Array) -> Array:
    return np.sqrt(x * x + 1)


@dataclass(frozen=True)
class Fit:
    """Costs are negative log likelihoods, one for each candidate."""

    belief: Belief
    segments: Segments

    def _misfits(self, cameras: Candidates) -> Array:
        """(M, K), in errors: from the believed field, then the lens, then a plain lens."""
        field = fields(cameras, self.belief.places) - self.belief.field
        field = (field + np.float32(np.pi)) % np.float32(2 * np.pi) - np.float32(np.pi)
        parts = [
            (field / self.belief.field_errors).reshape(len(cameras), -1),
            self.belief.lens_misfit(cameras[Value.LOG_FOCAL]),
            cameras[Value.SHIFT_X] / SHIFT_SCALES[0],
            cameras[Value.SHIFT_Y] / SHIFT_SCALES[1],
            cameras[Value.DISTORTION] / DISTORTION_SCALE,
        ]
        return np.concatenate(parts, 1)

    @property
    def _shares(self) -> Array:
        """The cells' errors go together, so each of the field's two maps counts only once."""
        cells = len(self.belief.places)
        return np.append(np.full(2 * cells, 1 / cells), np.ones(4)).astype(np.float32)

    def learned_cost(self, cameras: Candidates) -> Array:
        return _soft_abs(self._misfits(cameras)) @ self._shares

    def line_cost(self, cameras: Candidates, slack: float = FINE_SLACK) -> Array:
        return lines.weigh(self.segments, lines.deviations(self.segments, cameras), slack)[0]

    def cost(self, cameras: Candidates) -> Array:
        return self.learned_cost(cameras) + self.line_cost(cameras)

    def _residuals(self, cameras: Candidates, slack: float | None) -> list[Array]:
        misfits = self._misfits(cameras)
        return [misfits] if slack is None else [misfits, lines.deviations(self.segments, cameras)]

    def normal_equations(
        self, cameras: Candidates, free: Mask, slack: float | None
    ) -> tuple[Array, Array]:
        """The cost's curvature (M, V, V) and gradient (M, V). With no slack, lines are left out.

        `free` is (V,) or (M, V). The other values get no gradient.
        """
        free = np.broadcast_to(free, cameras.values.shape)
        residuals = self._residuals(cameras, slack)
        weights = [self._shares / _soft_abs(residuals[0])]
        if slack is not None:
            weights.append(lines.weigh(self.segments, residuals[1], slack)[1])

        def flat(parts: list[Array]) -> Array:
            return np.concatenate([part.reshape(len(cameras), -1) for part in parts], 1)

        here = flat(residuals)
        slopes = np.zeros((*free.shape, here.shape[1]), np.float32)
        for value in Value:
            if (rows := free[:, value]).any():
                moving = cameras.rows(rows)
                nudged = moving.with_column(value, moving.values[:, value] + DERIVATIVE_STEP)
                parts = [x.reshape(len(nudged), -1) for x in self._residuals(nudged, slack)]
                slopes[rows, value] = (np.concatenate(parts, 1) - here[rows]) / DERIVATIVE_STEP
        weighted = slopes * flat(weights)[:, None]
        curvature = weighted @ slopes.swapaxes(1, 2) + DAMPING * np.eye(len(Value))
        return curvature, (weighted @ here[..., None])[..., 0]

    def descend(
        self, cameras: Candidates, free: Mask, slacks: Sequence[float | None] = ANNEALING
    ) -> Candidates:
        """By iteratively reweighted least squares: one Gauss-Newton step at each slack."""
        for slack in slacks:
            curvature, gradient = self.normal_equations(cameras, free, slack)
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            values = (cameras.values - step).astype(np.float32)
            for value, limits in LIMITS.items():
                values[:, value] = values[:, value].clip(*limits)
            cameras = replace(cameras, values=np.where(free, values, cameras.values))
        return cameras

    def aim(self, cameras: Candidates, free: Mask) -> Candidates:
        """Each one's best yaw, and the best of its other values that are `free` (V,)."""
        rough = self.descend(cameras, free & only(Value.PITCH, Value.ROLL), [None] * FIELD_STEPS)
        if self.belief.is_steep and free[Value.PITCH]:
            pitches = (rough[Value.PITCH] + STEEP_TILTS).ravel()
            rough = rough.repeated(len(STEEP_TILTS)).with_column(Value.PITCH, pitches)
        yaws = likeliest_yaws(self.segments, rough)
        starts = rough.repeated(YAW_STARTS).with_column(Value.YAW, yaws.ravel())
        ends = self.descend(starts, free | only(Value.YAW))
        return self.best_of_each(ends, len(ends) // len(cameras))

    def best_of_each(self, cameras: Candidates, count: int) -> Candidates:
        """The cheapest of each run of so many rows."""
        best = self.cost(cameras).reshape(-1, count).argmin(1)
        return cameras.rows(count * np.arange(len(best)) + best)


def likeliest_yaws(segments: Segments, cameras: Candidates) -> Array:
    """(M, YAW_STARTS): the deepest dips in the lines' cost as each camera turns."""
    sines = lines.deviations(segments, cameras.with_each(Value.YAW, YAWS))
    costs = lines.weigh(segments, sines, COARSE_SLACK)[0].reshape(len(cameras), -1)
    is_dip = (costs <= np.roll(costs, 1, 1)) & (costs <= np.roll(costs, -1, 1))
    return YAWS[np.lexsort((costs, ~is_dip))[:, :YAW_STARTS]]

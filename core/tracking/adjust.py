"""Bundle adjustment: Levenberg-Marquardt under a Cauchy loss, with the points eliminated.

SciPy's `least_squares` cannot eliminate them, and takes minutes where this takes a second.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.transform import Rotation

from ..arrays import Array
from .bundle import (
    CAMERA_PARAMETERS,
    DISTORTION,
    LOG_FOCAL,
    MOVE,
    READOUT,
    TURN,
    Cameras,
    Points,
    Sightings,
    jacobians,
    misses,
    unit,
)

HELD = -1  # in place of an unknown's index
FIRST_DAMPING = 1e-5
LEAST_STIFFNESS = 1e-6  # keeps an unknown that nothing tells of where it is
LONGEST_FOCAL_STEP = 0.5  # in its log
DAMPING_GAIN = 8
SETTLED = 2e-3  # the share by which a step must lower the cost for another to be worth taking
POINTS_AT_ONCE = 256
# How far a nearness may stray from the expected one, at the cost of one miss of a pixel.
NEARNESS_SLACK = 0.1
NEARNESS_SHARE = 1.5


@dataclass(frozen=True)
class Freedom:
    """What an adjustment may change. The cameras before `first` are held."""

    first: int
    moves: bool  # whether the cameras do more than turn
    points: bool = True
    zooms: bool = False
    focal_prior: tuple[float, float] | None = None  # frees the lens: a log focal, and its spread
    flaws: tuple[int, ...] = ()  # other parameters that are free, and the same in every camera

    def unknowns(self, cameras: Array, count: int) -> NDArray[np.intp]:
        """(count, 9): which unknown each parameter of each camera is, among these sighted ones."""
        own = np.zeros((count, CAMERA_PARAMETERS), bool)
        free = cameras[cameras >= self.first]
        own[free, TURN] = True
        own[free, MOVE] = self.moves
        own[free, LOG_FOCAL] = self.zooms
        table = np.where(own, own.cumsum().reshape(own.shape) - 1, HELD)
        if self.focal_prior:
            table[:, LOG_FOCAL] = table.max() + 1
        for parameter in self.flaws:
            table[:, parameter] = table.max() + 1
        return table


def _sparse(blocks: Array, columns: Array, count: int) -> sparse.csr_array:
    """Blocks (N, 2, B) as two rows each, at the columns (N, B) that are not `HELD`."""
    rows = np.repeat(columns, 2, 0)
    is_free = rows != HELD
    starts = np.append(0, is_free.sum(1).cumsum())
    values = blocks.reshape(rows.shape)[is_free]
    return sparse.csr_array((values, rows[is_free], starts), (len(rows), count))


def _block_diagonal(blocks: Array) -> sparse.csr_array:
    count = len(blocks)
    return sparse.bsr_array((blocks, np.arange(count), np.arange(count + 1))).tocsr()


@dataclass(frozen=True)
class _PointEquations:
    links: sparse.csr_array  # (3 P, unknowns): between the points and the cameras
    blocks: Array  # (P, 3, 3)
    slopes: Array  # (3 P,)


@dataclass(frozen=True)
class _Equations:
    """The normal equations of one step."""

    block: Array  # of the cameras' unknowns
    slope: Array
    points: _PointEquations | None  # if they are free

    def reduced(self, damping: float) -> tuple[Array, sparse.csr_array]:
        """The Schur complement, and the inverse of the points' blocks."""
        assert self.points
        inverses = _block_diagonal(np.linalg.inv(_damped(self.points.blocks, damping)))
        scaled = inverses @ self.points.links
        reduced = _damped(self.block, damping)
        # Points that were found together are seen by the same few cameras.
        for start in range(0, scaled.shape[0], 3 * POINTS_AT_ONCE):
            rows = slice(start, start + 3 * POINTS_AT_ONCE)
            links = self.points.links[rows].toarray()
            used = np.flatnonzero(links.any(0))
            reduced[np.ix_(used, used)] -= links[:, used].T @ scaled[rows].toarray()[:, used]
        return reduced, inverses

    def solve(self, damping: float) -> tuple[Array, Array | None]:
        """The step in the cameras' unknowns, and in the points (P, 3) if they are free."""
        if not (points := self.points):
            return -np.linalg.solve(_damped(self.block, damping), self.slope), None
        reduced, inverses = self.reduced(damping)
        step = -np.linalg.solve(reduced, self.slope - points.links.T @ (inverses @ points.slopes))
        return step, -(inverses @ (points.slopes + points.links @ step)).reshape(-1, 3)


def _nearness_weights(points: Points) -> Array:
    return (NEARNESS_SLACK + NEARNESS_SHARE * np.abs(points.expected)) ** -2


class _Problem:
    """Of the sighted points alone, renumbered."""

    def __init__(self, cameras: Cameras, seen: Sightings, freedom: Freedom, scale: float) -> None:
        self.seen = seen
        self.freedom = freedom
        self.scale = scale
        self.unknowns = freedom.unknowns(np.unique(seen.cameras), len(cameras.axes))

    def _weights(self, points: Points) -> Array:
        return points.trust[self.seen.points] * self.seen.weights

    def cost(self, cameras: Cameras, points: Points) -> float:
        squares = np.square(misses(cameras, points, self.seen)).sum(1)
        cost = self.scale**2 * np.log1p(squares / self.scale**2) @ self._weights(points)
        if self.freedom.points:
            cost += _nearness_weights(points) @ np.square(points.nearness - points.expected)
        if self.freedom.focal_prior:
            expected, spread = self.freedom.focal_prior
            cost += ((cameras.log_focals[0] - expected) / spread) ** 2
        return float(cost)

    def linearised(self, cameras: Cameras, points: Points) -> _Equations:
        seen = self.seen
        miss = misses(cameras, points, seen)
        weights = self._weights(points) / (1 + np.square(miss).sum(1) / self.scale**2)
        root = np.sqrt(weights)[:, None]
        by_camera, by_point = (each * root[..., None] for each in jacobians(cameras, points, seen))
        residuals = (miss * root).ravel()
        of_cameras = _sparse(by_camera, self.unknowns[seen.cameras], self.unknowns.max() + 1)
        block = (of_cameras.T @ of_cameras).toarray()
        slope = of_cameras.T @ residuals
        if self.freedom.focal_prior:
            expected, spread = self.freedom.focal_prior
            focal = self.unknowns[0, LOG_FOCAL]
            block[focal, focal] += spread**-2
            slope[focal] += (cameras.log_focals[0] - expected) / spread**2
        if not self.freedom.points:
            return _Equations(block, slope, None)
        return _Equations(block, slope, self._of_points(points, by_point, of_cameras, residuals))

    def _of_points(
        self, points: Points, by_point: Array, of_cameras: sparse.csr_array, residuals: Array
    ) -> _PointEquations:
        columns = 3 * self.seen.points[:, None] + np.arange(3)
        of_points = _sparse(by_point, columns, 3 * len(points))
        blocks = (of_points.T @ by_point.reshape(-1, 3)).reshape(-1, 3, 3)
        slopes = (of_points.T @ residuals).reshape(-1, 3)
        pull = _nearness_weights(points)
        blocks[:, 2, 2] += pull
        slopes[:, 2] += pull * (points.nearness - points.expected)
        return _PointEquations((of_points.T @ of_cameras).tocsr(), blocks, slopes.ravel())

    def stepped(
        self, cameras: Cameras, points: Points, equations: _Equations, damping: float
    ) -> tuple[Cameras, Points]:
        unknowns, point_steps = equations.solve(damping)
        steps = np.append(unknowns, 0)[self.unknowns]  # `HELD` reads that 0
        cameras = Cameras(
            Rotation.from_rotvec(steps[:, TURN]).as_matrix() @ cameras.axes,
            cameras.positions + steps[:, MOVE],
            cameras.log_focals + steps[:, LOG_FOCAL].clip(-LONGEST_FOCAL_STEP, LONGEST_FOCAL_STEP),
            cameras.distortion + float(steps[0, DISTORTION]),
            cameras.readout + float(steps[0, READOUT]),
        )
        if point_steps is None:
            return cameras, points
        turns = (points.tangents() @ point_steps[:, :2, None])[..., 0]
        directions = unit(points.directions + turns)
        nearness = points.nearness + point_steps[:, 2]
        return cameras, replace(points, directions=directions, nearness=nearness)


def _damped(blocks: Array, damping: float) -> Array:
    identity = np.eye(blocks.shape[-1])
    return blocks + identity * (damping * blocks + LEAST_STIFFNESS)


def _sighted(points: Points, seen: Sightings) -> tuple[Array, Points, Sightings]:
    chosen, renumbered = np.unique(seen.points, return_inverse=True)
    return chosen, points.only(chosen), seen._replace(points=renumbered)


def adjust(
    cameras: Cameras, points: Points, seen: Sightings, freedom: Freedom, scale: float, steps: int
) -> Cameras:
    """The cameras that fit better. `points` are changed in place.

    A miss of `scale` pixels has half the say of a small one.
    """
    if not len(seen.points):
        return cameras
    chosen, some, seen = _sighted(points, seen)
    problem = _Problem(cameras, seen, freedom, scale)
    cost = problem.cost(cameras, some)
    damping = FIRST_DAMPING
    equations = None
    for _ in range(steps):
        equations = equations or problem.linearised(cameras, some)
        tried = problem.stepped(cameras, some, equations, damping)
        gain = cost - problem.cost(*tried)
        if gain >= 0:
            cameras, some = tried
            cost -= gain
            damping /= DAMPING_GAIN
            equations = None
        else:
            damping = max(damping, FIRST_DAMPING) * DAMPING_GAIN**2
        if abs(gain) <= SETTLED * cost:
            break
    points.directions[chosen] = some.directions
    points.nearness[chosen] = some.nearness
    return cameras


def focal_spread(cameras: Cameras, points: Points, seen: Sightings, freedom: Freedom) -> float:
    """The log focal length's standard deviation, if each sighting's were a pixel."""
    _, some, seen = _sighted(points, seen)
    problem = _Problem(cameras, seen, freedom, 1)
    reduced, _ = problem.linearised(cameras, some).reduced(damping=0)
    focal = problem.unknowns[0, LOG_FOCAL]
    return float(np.sqrt(np.abs(np.linalg.inv(reduced)[focal, focal])))

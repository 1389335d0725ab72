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
    distortion: bool = False

    def unknowns(self, cameras: Array, count: int) -> NDArray[np.intp]:
        """(count, 8): which unknown each parameter of each camera is, among these sighted ones."""
        own = np.zeros((count, CAMERA_PARAMETERS), bool)
        free = cameras[cameras >= self.first]
        own[free, TURN] = True
        own[free, MOVE] = self.moves
        own[free, LOG_FOCAL] = self.zooms
        table = np.where(own, own.cumsum().reshape(own.shape) - 1, HELD)
        if self.focal_prior:
            table[:, LOG_FOCAL] = table.max() + 1
        if self.distortion:
            table[:, DISTORTION] = table.max() + 1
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


class _Problem:
    """Of the sighted points alone, renumbered."""

    def __init__(self, cameras: Cameras, seen: Sightings, freedom: Freedom, scale: float) -> None:
        self.seen = seen
        self.freedom = freedom
        self.scale = scale
        self.unknowns = freedom.unknowns(np.unique(seen.cameras), len(cameras.axes))
        self.count = self.unknowns.max() + 1

    def _nearness_weights(self, points: Points) -> Array:
        return (NEARNESS_SLACK + NEARNESS_SHARE * np.abs(points.expected)) ** -2

    def cost(self, cameras: Cameras, points: Points) -> float:
        squares = np.square(misses(cameras, points, self.seen)).sum(1)
        cost = self.scale**2 * np.log1p(squares / self.scale**2) @ points.trust[self.seen.points]
        if self.freedom.points:
            cost += self._nearness_weights(points) @ np.square(points.nearness - points.expected)
        if self.freedom.focal_prior:
            expected, spread = self.freedom.focal_prior
            cost += ((cameras.log_focals[0] - expected) / spread) ** 2
        return float(cost)

    def linearise(self, cameras: Cameras, points: Points) -> None:
        """The normal equations: the cameras' block, each point's, and the links between them."""
        seen = self.seen
        miss = misses(cameras, points, seen)
        weights = points.trust[seen.points] / (1 + np.square(miss).sum(1) / self.scale**2)
        root = np.sqrt(weights)[:, None]
        by_camera, by_point = (each * root[..., None] for each in jacobians(cameras, points, seen))
        residuals = (miss * root).ravel()
        of_cameras = _sparse(by_camera, self.unknowns[seen.cameras], self.count)
        self.camera_block = (of_cameras.T @ of_cameras).toarray()
        self.camera_slope = of_cameras.T @ residuals
        if self.freedom.focal_prior:
            expected, spread = self.freedom.focal_prior
            focal = self.unknowns[0, LOG_FOCAL]
            self.camera_block[focal, focal] += spread**-2
            self.camera_slope[focal] += (cameras.log_focals[0] - expected) / spread**2
        if self.freedom.points:
            count = len(points.nearness)
            of_points = _sparse(by_point, 3 * seen.points[:, None] + np.arange(3), 3 * count)
            self.links = (of_points.T @ of_cameras).tocsr()
            self.point_blocks = (of_points.T @ by_point.reshape(-1, 3)).reshape(count, 3, 3)
            self.point_slopes = (of_points.T @ residuals).reshape(count, 3)
            pull = self._nearness_weights(points)
            self.point_blocks[:, 2, 2] += pull
            self.point_slopes[:, 2] += pull * (points.nearness - points.expected)

    def _reduced(self, inverses: sparse.csr_array, damping: float) -> Array:
        """The Schur complement. Points that were found together are seen by the same cameras."""
        reduced = _damped(self.camera_block, damping)
        scaled = inverses @ self.links
        for start in range(0, self.links.shape[0], 3 * POINTS_AT_ONCE):
            rows = slice(start, start + 3 * POINTS_AT_ONCE)
            links = self.links[rows].toarray()
            used = np.flatnonzero(links.any(0))
            reduced[np.ix_(used, used)] -= links[:, used].T @ scaled[rows].toarray()[:, used]
        return reduced

    def step(self, damping: float) -> tuple[Array, Array | None]:
        """For the cameras' unknowns, and for the points (P, 3) if they are free."""
        if not self.freedom.points:
            return -np.linalg.solve(_damped(self.camera_block, damping), self.camera_slope), None
        inverses = _block_diagonal(np.linalg.inv(_damped(self.point_blocks, damping)))
        slopes = self.point_slopes.ravel()
        slope = self.camera_slope - self.links.T @ (inverses @ slopes)
        cameras = -np.linalg.solve(self._reduced(inverses, damping), slope)
        return cameras, -(inverses @ (slopes + self.links @ cameras)).reshape(-1, 3)

    def stepped(self, cameras: Cameras, points: Points, damping: float) -> tuple[Cameras, Points]:
        unknowns, point_steps = self.step(damping)
        steps = np.append(unknowns, 0)[self.unknowns]  # `HELD` reads that 0
        cameras = Cameras(
            Rotation.from_rotvec(steps[:, TURN]).as_matrix() @ cameras.axes,
            cameras.positions + steps[:, MOVE],
            cameras.log_focals + steps[:, LOG_FOCAL].clip(-0.5, 0.5),
            cameras.distortion + float(steps[0, DISTORTION]),
        )
        if point_steps is None:
            return cameras, points
        turns = (points.tangents() @ point_steps[:, :2, None])[..., 0]
        nearness = points.nearness + point_steps[:, 2]
        return cameras, replace(
            points, directions=unit(points.directions + turns), nearness=nearness
        )

    def focal_spread(self) -> float:
        inverses = _block_diagonal(np.linalg.inv(_damped(self.point_blocks, 0)))
        focal = self.unknowns[0, LOG_FOCAL]
        return float(np.sqrt(np.abs(np.linalg.inv(self._reduced(inverses, 0))[focal, focal])))


def _damped(blocks: Array, damping: float) -> Array:
    identity = np.eye(blocks.shape[-1])
    return blocks + identity * (damping * blocks + 1e-6)


def _sighted(points: Points, seen: Sightings) -> tuple[Array, Points, Sightings]:
    chosen, renumbered = np.unique(seen.points, return_inverse=True)
    some = Points(**{name: values[chosen] for name, values in vars(points).items()})
    return chosen, some, seen._replace(points=renumbered)


def adjust(
    cameras: Cameras, points: Points, seen: Sightings, freedom: Freedom, scale: float, steps: int
) -> Cameras:
    """The cameras that fit better. `points` are changed in place.

    A miss of `scale` pixels has half the say of a small one.
    """
    chosen, some, seen = _sighted(points, seen)
    problem = _Problem(cameras, seen, freedom, scale)
    cost = problem.cost(cameras, some)
    damping = FIRST_DAMPING
    problem.linearise(cameras, some)
    for remaining in reversed(range(steps)):
        tried = problem.stepped(cameras, some, damping)
        new_cost = problem.cost(*tried)
        if new_cost <= cost:
            cameras, some = tried
            damping /= DAMPING_GAIN
        else:
            damping = max(damping, FIRST_DAMPING) * DAMPING_GAIN**2
        if abs(cost - new_cost) <= SETTLED * cost:
            break
        if new_cost < cost and remaining:
            cost = new_cost
            problem.linearise(cameras, some)
    points.directions[chosen] = some.directions
    points.nearness[chosen] = some.nearness
    return cameras


def focal_spread(cameras: Cameras, points: Points, seen: Sightings, freedom: Freedom) -> float:
    """The log focal length's standard deviation, if each sighting's were a pixel."""
    _, some, seen = _sighted(points, seen)
    problem = _Problem(cameras, seen, freedom, 1)
    problem.linearise(cameras, some)
    return problem.focal_spread()

"""Fitting the camera to the artist's marks: the horizon, and lines along parallel edges.

The marks settle what they can. Whatever they leave open stays as it was estimated.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import OptimizeResult, least_squares

from ..arrays import Array
from ..geometry.camera import Camera
from ..geometry.marks import with_horizon
from .candidates import COLUMNS, LIMITS, Candidates, Value

Line = tuple[str, float, float, float, float]  # an axis, and x and y of two pixels

AXES = "xyz"
MARK_ERROR = 1 / 700  # of the picture's longer side: how well a hand places a point
AGREEING_BELOW = 3.0  # such errors
# How readily each value leaves its estimate. They only choose among cameras that all fit the marks.
LEEWAYS = {
    Value.LOG_FOCAL: 1.0,
    Value.PITCH: math.radians(90),
    Value.ROLL: math.radians(30),
    Value.YAW: math.radians(3600),
    Value.SHIFT_X: 0.1,
    Value.SHIFT_Y: 0.5,
}
# The standard deviations within which the marks must pin a value, to settle it.
SETTLED_BELOW = {"hfov_deg": 0.12, "pitch_deg": math.radians(4), "roll_deg": math.radians(3)}
YAW_STARTS_DEG = (20, 65, 110, 155)
STEEP_START_DEG = -70


@dataclass(frozen=True)
class Marks:
    """In pixels from the picture's top left corner."""

    horizon: Sequence[float] | None = None  # x and y of two points
    lines: Sequence[Line] = ()

    def __bool__(self) -> bool:
        return bool(self.horizon or self.lines)

    def moved(self, right: float, down: float) -> "Marks":
        def move(x1: float, y1: float, x2: float, y2: float) -> tuple[float, float, float, float]:
            return x1 + right, y1 + down, x2 + right, y2 + down

        lines = [(axis, *move(*ends)) for axis, *ends in self.lines]
        return Marks(move(*self.horizon) if self.horizon else None, lines)

    def count(self, axis: str) -> int:
        return sum(line[0] == axis for line in self.lines)

    @property
    def has_level_lines(self) -> bool:
        return self.count("z") < len(self.lines)

    def misses(self, camera: Candidates) -> Array:
        """How far each mark is from where one camera would have it, in `MARK_ERROR`s."""
        width, height = camera.size
        pixels = [*(self.horizon or ()), *(value for _, *ends in self.lines for value in ends)]
        points = (np.reshape(pixels, (-1, 2)) - (width / 2, height / 2)) * (1, -1) / width
        on_horizon, ends = np.split(camera.rays(points)[0], [2 if self.horizon else 0])
        first, second = ends[0::2], ends[1::2]
        axes = np.eye(3)[[AXES.index(line[0]) for line in self.lines]]
        # A line's two rays and its axis lie in one plane. This is how far the rays are from that.
        volumes = (np.cross(first, second) * axes).sum(1)
        levers = np.sqrt(sum(np.square(np.cross(rays, axes)).sum(1) for rays in (first, second)))
        angles = np.concatenate([on_horizon[:, 2], volumes / levers])
        return angles * camera.focal[0] / (MARK_ERROR * max(width, height) / width)


@dataclass(frozen=True)
class MarkedCamera:
    camera: Camera  # its yaw is from the level lines, if there are any
    settled: frozenset[str]  # the angles that the marks decide, by their names in `Camera`
    agrees: bool  # whether it fits every mark


def _starts(estimate: Camera, marks: Marks, free: Collection[str]) -> Iterator[Camera]:
    pitches = [estimate.pitch_deg]
    if "pitch_deg" in free and not marks.horizon:
        pitches.append(STEEP_START_DEG)  # which the estimate often misses
    for pitch in pitches:
        for yaw in YAW_STARTS_DEG if marks.has_level_lines else [0]:
            yield replace(estimate, pitch_deg=pitch, yaw_deg=yaw)


def _fit(estimate: Camera, marks: Marks, free: Sequence[str]) -> MarkedCamera:
    columns = [*(COLUMNS[name] for name in free), Value.YAW]
    leeways = np.array([LEEWAYS[column] for column in columns])
    bounds = np.transpose([LIMITS.get(column, (-np.inf, np.inf)) for column in columns])
    before = Candidates.of(estimate)

    def camera_with(values: Array) -> Candidates:
        row = before.values.astype(float)
        row[0, columns] = values
        return replace(before, values=row)

    def residuals(values: Array) -> Array:
        moves = (values - before.values[0, columns]) / leeways
        return np.concatenate([marks.misses(camera_with(values)), moves])

    def descend(start: Camera) -> OptimizeResult:
        values = Candidates.of(start).values[0, columns].astype(float).clip(*bounds)
        return least_squares(residuals, values, bounds=bounds, ftol=1e-5)

    best = min(map(descend, _starts(estimate, marks, free)), key=lambda result: result.cost)
    errors = dict(zip(free, np.sqrt(np.linalg.inv(best.jac.T @ best.jac).diagonal()), strict=False))
    found = camera_with(best.x)
    solved = {name: getattr(found.camera(), name) for name in (*free, "yaw_deg")}
    return MarkedCamera(
        replace(estimate, **solved),
        frozenset(name for name, most in SETTLED_BELOW.items() if errors.get(name, most) < most),
        bool((np.abs(marks.misses(found)) < AGREEING_BELOW).all()),
    )


def fit_marks(
    estimate: Camera, marks: Marks, held: Collection[str] = (), is_lens_stated: bool = False
) -> MarkedCamera:
    """`held` names fields of `Camera`. A stated lens, as by EXIF, stays if the marks allow it."""
    if marks.horizon:
        estimate = with_horizon(estimate, marks.horizon)

    def freeing(*names: str) -> MarkedCamera:
        free = [name for name in ("pitch_deg", "roll_deg", *names) if name not in held]
        return _fit(estimate, marks, free)

    tilted = freeing()
    if not marks.lines or (is_lens_stated and tilted.agrees):
        return tilted
    zoomed = freeing("hfov_deg")
    if zoomed.agrees:  # seen head on, a wall's lines suit any lens
        return tilted if tilted.agrees and "hfov_deg" not in zoomed.settled else zoomed
    if all(marks.count(axis) > 1 for axis in AXES):  # three vanishing points place the lens's axis
        shifted = freeing("hfov_deg", "shift_x", "shift_y")
        return shifted if shifted.agrees else tilted
    return tilted

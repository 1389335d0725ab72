"""Many cameras for one picture, as rows of one array, so that all are weighed at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..geometry import lens
from ..geometry.camera import Camera, camera_axes, field_of_view


class Value(IntEnum):
    """The columns. Lengths are in picture widths, and angles in radians."""

    LOG_FOCAL = 0
    PITCH = 1
    ROLL = 2
    YAW = 3  # from the direction of the walls
    SHIFT_X = 4
    SHIFT_Y = 5
    DISTORTION = 6


COLUMNS = {  # by the names of `Camera`'s fields
    "hfov_deg": Value.LOG_FOCAL,
    "pitch_deg": Value.PITCH,
    "roll_deg": Value.ROLL,
    "shift_x": Value.SHIFT_X,
    "shift_y": Value.SHIFT_Y,
    "distortion": Value.DISTORTION,
}
LIMITS = {
    Value.LOG_FOCAL: (-2.0, 2.5),  # 150° to 5°
    Value.PITCH: (-math.pi / 2, math.pi / 2),
    Value.SHIFT_X: (-0.6, 0.6),
    Value.SHIFT_Y: (-0.8, 0.8),
    Value.DISTORTION: (-0.5, 0.05),  # no lens has more pincushion, but curved walls look like it
}


def log_focal_of(hfov_deg: float) -> float:
    return -math.log(2 * math.tan(math.radians(hfov_deg) / 2))


@dataclass(frozen=True)
class Candidates:
    size: tuple[int, int]  # of the picture
    values: Array  # (M, len(Value))

    @classmethod
    def of(cls, camera: Camera) -> "Candidates":
        angles = np.radians([camera.pitch_deg, camera.roll_deg, camera.yaw_deg])
        optics = camera.shift_x, camera.shift_y, camera.distortion
        row = [log_focal_of(camera.hfov_deg), *angles, *optics]
        return cls((camera.width, camera.height), np.array([row], np.float32))

    @classmethod
    def of_all(cls, cameras: Sequence[Camera]) -> "Candidates":
        rows = [cls.of(camera) for camera in cameras]
        return replace(rows[0], values=np.concatenate([row.values for row in rows]))

    def camera(self, row: int = 0) -> Camera:
        log_focal, *angles, shift_x, shift_y, distortion = self.values[row].tolist()
        pitch, roll, yaw = (math.remainder(math.degrees(angle), 360) for angle in angles)
        hfov = field_of_view(1, math.exp(log_focal))
        return Camera(*self.size, hfov, pitch, roll, yaw, shift_x, shift_y, distortion)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, value: Value) -> Array:
        """One column, (M, 1)."""
        return self.values[:, value, None]

    def rows(self, which: ArrayLike) -> "Candidates":
        return replace(self, values=self.values[np.atleast_1d(which)])

    def repeated(self, count: int) -> "Candidates":
        """Each row, so many times over."""
        return replace(self, values=self.values.repeat(count, 0))

    def with_column(self, value: Value, column: ArrayLike) -> "Candidates":
        values = self.values.copy()
        values[:, value] = column
        return replace(self, values=values)

    def with_each(self, value: Value, choices: Array) -> "Candidates":
        """Each row with each of the choices, which vary fastest."""
        return self.repeated(len(choices)).with_column(value, np.tile(choices, len(self)))

    @cached_property
    def axes(self) -> Array:
        """(M, 3, 3): each one's `Camera.axes`."""
        return camera_axes(*self.values[:, [Value.YAW, Value.PITCH, Value.ROLL]].T)

    @property
    def focal(self) -> Array:
        return np.exp(self[Value.LOG_FOCAL])

    def _from_axis(self, points: Array) -> tuple[Array, Array]:
        """(M, N) each: the points from each one's optical axis, in focal lengths."""
        across = points[:, 0] + self[Value.SHIFT_X]
        above = points[:, 1] + self[Value.SHIFT_Y]
        return across / self.focal, above / self.focal

    def rays(self, points: Array) -> Array:
        """(M, N, 3): unit, in the world, through points (N, 2) right and up from the centre."""
        local = lens.directions(*self._from_axis(points), self[Value.DISTORTION])
        return np.stack(local, -1) @ self.axes

    def towards_axes(self, points: Array) -> tuple[Array, Array]:
        """(M, 3, N) each: right and up, the way that each of the world's axes runs at each point.

        For a pinhole that is straight towards the axis's vanishing point. They are of any length.
        """
        x, y = (part[:, None] for part in self._from_axis(points))
        right, forward, up = self.axes.swapaxes(0, 1)[..., None]
        if not self[Value.DISTORTION].any():
            return right - x * forward, up - y * forward
        # A lens stretches the picture along its radius by one amount, and round it by another.
        k1 = self[Value.DISTORTION][..., None]
        radius = np.sqrt(x * x + y * y + np.float32(1e-12))
        angle = lens.angle_at(radius, k1)
        sine = np.sin(angle)
        ratio = lens.stretch_at(radius, k1) * sine / radius
        outwards = (right * x + up * y) / radius
        extra = (outwards * (ratio * np.cos(angle) - 1) - forward * (ratio * sine)) / radius
        return right + x * extra, up + y * extra

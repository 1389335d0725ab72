"""Many cameras for one picture, as rows of one array, so that all are weighed at once."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..geometry.camera import Camera, camera_axes, field_of_view


class Value(IntEnum):
    """The columns. Lengths are in picture widths, and angles in radians."""

    LOG_FOCAL = 0
    PITCH = 1
    ROLL = 2
    YAW = 3  # from the direction of the walls
    SHIFT_X = 4
    SHIFT_Y = 5
    DISTORTION = 6  # how far the picture's corners have moved outwards, as a share: barrel is < 0


def log_focal_of(hfov_deg: float) -> float:
    return -math.log(2 * math.tan(math.radians(hfov_deg) / 2))


@dataclass(frozen=True)
class Candidates:
    size: tuple[int, int]  # of the picture
    values: Array  # (M, len(Value))

    @classmethod
    def of(cls, camera: Camera, distortion: float = 0) -> "Candidates":
        angles = np.radians([camera.pitch_deg, camera.roll_deg, camera.yaw_deg])
        row = [log_focal_of(camera.hfov_deg), *angles, camera.shift_x, camera.shift_y, distortion]
        return cls((camera.width, camera.height), np.array([row], np.float32))

    def camera(self, row: int = 0) -> Camera:
        """Without its distortion."""
        log_focal, *angles, shift_x, shift_y, _ = self.values[row].tolist()
        pitch, roll, yaw = (math.remainder(math.degrees(angle), 360) for angle in angles)
        hfov = field_of_view(1, math.exp(log_focal))
        return Camera(*self.size, hfov, pitch, roll, yaw, shift_x, shift_y)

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

    def from_axis(self, points: Array) -> tuple[Array, Array]:
        """Points (N, 2), right and up from the picture's centre, from each one's optical axis."""
        return points[:, 0] + self[Value.SHIFT_X], points[:, 1] + self[Value.SHIFT_Y]

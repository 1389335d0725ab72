"""A camera that is given, as the frames of a camera.json."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from ..geometry.camera import Camera
from ..io.files import read_json
from ..plate.clip import frames_named
from .motion import LONGEST_READOUT, POSE


@dataclass(frozen=True)
class CameraPath:
    """A frame may have a lens of its own."""

    cameras: tuple[Camera, ...]
    positions: Array
    readout: float

    @classmethod
    def read(cls, path: Path, numbers: range, size: tuple[int, int]) -> "CameraPath":
        """Of these frames; moved, turned and scaled so that the first is as `Motion` has it."""
        record = read_json(path)
        record |= {"width": size[0], "height": size[1]}
        try:
            found = cls._parsed(record, numbers, path)
            found._check(path)
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            raise PanoError(
                f"{path} is no camera.json of a clip: each of its frames needs numbers for frame, "
                f"{', '.join(POSE)} and position, and hfov_deg if the top level has none"
            ) from error
        return found._from_origin()

    @classmethod
    def _parsed(cls, record: dict[str, Any], numbers: range, path: Path) -> "CameraPath":
        frames = {int(frame["frame"]): record | frame for frame in record["frames"]}
        if missing := [number for number in numbers if number not in frames]:
            raise PanoError(f"{path} has no camera for {frames_named(missing[0], missing[-1])}")
        positions = np.array([frames[number]["position"] for number in numbers], float)
        return cls(
            tuple(Camera.from_json(frames[number]) for number in numbers),
            positions.reshape(len(numbers), 3),
            float(dict(record.get("tracking", {})).get("readout", 0)),
        )

    def _check(self, path: Path) -> None:
        values = [[*camera.axes.ravel(), camera.focal] for camera in self.cameras]
        is_finite = np.isfinite(values).all() and np.isfinite(self.positions).all()
        if not (is_finite and self.positions[0, 2] > 0):
            raise PanoError(f"{path}: each value must be finite, and the first frame above z = 0")
        if not 0 <= self.readout <= LONGEST_READOUT:
            raise PanoError(f"{path}: the readout is 0 to {LONGEST_READOUT} frames")

    def _from_origin(self) -> "CameraPath":
        x, y, height = self.positions[0]
        yaw = self.cameras[0].yaw_deg
        unturn = replace(self.cameras[0], pitch_deg=0, roll_deg=0).axes
        return replace(
            self,
            cameras=tuple(replace(each, yaw_deg=each.yaw_deg - yaw) for each in self.cameras),
            positions=(self.positions - [x, y, 0]) @ unturn.T / height,
        )

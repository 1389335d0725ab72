"""The camera in every frame. A still is a clip of one frame."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..calibration.calibrate import Calibration
from ..depth.view import DepthView
from ..geometry.camera import Camera, camera_angles
from .depth import corrected_depth

LOWEST = 1e-3  # of a camera that has gone down a slope, to below the ground's plane
LONGEST_READOUT = 1.2  # frames: one, and some error
POSE = ("yaw_deg", "pitch_deg", "roll_deg")
FIRST_POSITION = np.array([0.0, 0.0, 1.0])


def turned_to(camera: Camera, axes: Array) -> Camera:
    """With these rows right, forward and up."""
    yaw, pitch, roll = camera_angles(axes)
    return replace(camera, yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll)


@dataclass(frozen=True)
class Motion:
    """Lengths are in the first frame's heights above the ground, as the scale is found later."""

    calibration: Calibration  # of the first frame
    numbers: range
    cameras: tuple[Camera, ...]  # of the whole frame, with any bars
    positions: Array  # (frames, 3); the first is above the origin
    kind: str  # "still", "locked off", "panning", "travelling" or "given"
    errors: Array = field(default_factory=lambda: np.zeros(1))  # each frame's mean miss, in pixels
    # (P, 3): the still points whose parallax places them; and the first and last frame, by index,
    # to show each.
    points: Array = field(default_factory=lambda: np.empty((0, 3)))
    lives: Array = field(default_factory=lambda: np.empty((0, 2), int))
    shutter: float = 0.0  # frames for which it was open
    readout: float = 0.0  # frames from the top line's exposure to the bottom line's

    @classmethod
    def locked_off(cls, calibration: Calibration, numbers: range) -> "Motion":
        cameras = (calibration.frame_camera,) * len(numbers)
        positions = np.tile(FIRST_POSITION, (len(numbers), 1))
        return cls(calibration, numbers, cameras, positions, "locked off")

    @classmethod
    def still(cls, calibration: Calibration) -> "Motion":
        return replace(cls.locked_off(calibration, range(1, 2)), kind="still")

    @property
    def travels(self) -> bool:
        return bool(np.ptp(self.positions, axis=0).any())

    def points_in(self, index: int) -> Array:
        first, last = self.lives.T
        return self.points[(first <= index) & (index <= last)]

    def with_parallax(self, view: DepthView, index: int = 0) -> DepthView:
        """A frame's depth, on the ground that the camera travels over and at the tracked points."""
        if not self.travels:
            return view
        position = self.positions[index]
        points = (self.points_in(index) - position) / max(position[2], LOWEST)
        return corrected_depth(view, points)

    def summary(self) -> dict[str, Any]:
        """For camera.json and the panel. A still has none."""
        if self.kind == "still":
            return {}
        tracking: dict[str, Any] = {
            "kind": self.kind,
            "shutter": round(self.shutter, 2),
            "readout": round(self.readout, 2),
        }
        if self.kind != "given":
            tracking["error_px"] = round(float(self.errors.mean()), 3)
            tracking["worst_error_px"] = round(float(self.errors.max()), 3)
            tracking["worst_frame"] = self.numbers[int(self.errors.argmax())]
        return {"tracking": tracking}

    def to_json(self) -> dict[str, Any]:
        """The content of camera.json."""
        frames = [
            {"frame": number, **{name: getattr(camera, name) for name in POSE}, "position": place}
            for number, camera, place in zip(
                self.numbers, self.cameras, self.positions.tolist(), strict=True
            )
        ]
        moving = {**self.summary(), "frames": frames} if len(frames) > 1 else {}
        return self.calibration.to_json() | moving

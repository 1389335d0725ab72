"""What a clip's first frame shows by itself."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..calibration.calibrate import Calibration, calibrate
from ..calibration.evidence import CameraEvidence
from ..depth.estimate import DepthModels
from ..depth.geometry import stand_on_ground
from ..depth.view import DepthView
from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..options import LENS_OPTIONS, Options
from ..plate import Plate

LENS = ("hfov_deg", *LENS_OPTIONS)
TILT = ("pitch_deg", "roll_deg")


@dataclass(frozen=True)
class FirstPicture:
    plate: Plate
    options: Options
    evidence: CameraEvidence
    runtime: Runtime

    def calibration(self) -> Calibration:
        return calibrate(self.plate, self.options, self.evidence)

    def holding(self, camera: Camera, *names: str) -> Calibration:
        """Solved anew round some of this whole frame's values."""
        values: dict[str, Any] = {
            name.removesuffix("_deg"): getattr(camera, name) for name in names
        }
        if "pitch" in values:
            values |= {"horizon": None, "lines": ()}
        return replace(self, options=replace(self.options, **values)).calibration()

    def centred(self) -> "FirstPicture":
        """With no shift but the user's. Video seldom has any, and a false one bends a solve."""
        shift: dict[str, Any] = {
            "shift_x": self.options.shift_x or 0.0,
            "shift_y": self.options.shift_y or 0.0,
        }
        return replace(self, options=replace(self.options, **shift))

    def grounded(self, camera: Camera) -> DepthView:
        """Its depth in camera heights, and its ground."""
        return stand_on_ground(DepthModels(self.runtime).of_plate(self.plate, camera))


def _maps_along(view: DepthView, rays: Array) -> Array:
    """(3, N). A ray that misses the frame takes the nearest edge's values."""
    x, y = view.camera.project(rays.astype(np.float32))
    rows, columns = view.sky.shape
    row = (y * rows / view.camera.height).clip(0, rows - 1).astype(int)
    column = (x * columns / view.camera.width).clip(0, columns - 1).astype(int)
    return view.maps(radial=True)[row, column].T


def nearness_along(view: DepthView, rays: Array) -> Array:
    log_distance, sky, _ = _maps_along(view, rays)
    return (1 - sky) * np.exp(-log_distance)


def is_ground_along(view: DepthView, rays: Array) -> Array:
    _, _, ground = _maps_along(view, rays)
    return ground > 0.5

"""fSpy projects: a header, the solved camera as JSON, then the picture's own file."""

import json
import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import PanoError
from ..geometry.camera import Camera, field_of_view, pitch_and_roll

HEADER = struct.Struct("<4sIII")
METRES_PER_UNIT = {
    "Millimeters": 0.001,
    "Centimeters": 0.01,
    "Meters": 1.0,
    "Kilometers": 1000.0,
    "Inches": 0.0254,
    "Feet": 0.3048,
    "Miles": 1609.344,
}
ORIGIN_TOO_HIGH = (
    "its reference distance is not used: the project's origin is taken to be on the ground, but it "
    "is not below the camera. Move the origin to the ground in fSpy, or give the camera's height"
)


@dataclass(frozen=True)
class Project:
    picture: bytes
    camera: Camera | None = None  # None if it was saved without a solution
    camera_height: float | None = None  # None without a reference distance
    notes: tuple[str, ...] = ()


def parse_project(content: bytes) -> Project:
    try:
        _, version, state_size, picture_size = HEADER.unpack_from(content)
        if version != 1:
            raise PanoError(f"fSpy project version {version} is not supported")
        start = HEADER.size + state_size
        state = dict(json.loads(content[HEADER.size : start]))
        picture = content[start:][:picture_size]
        if not picture:
            raise PanoError("the fSpy project holds no picture")
        if state.get("cameraParameters") is None:  # early releases did not save it
            return Project(picture)
        camera, elevation = _solution(state["cameraParameters"])
        if (unit := _metres_per_unit(state.get("calibrationSettingsBase") or {})) is None:
            return Project(picture, camera)
        if elevation <= 0:
            return Project(picture, camera, notes=(ORIGIN_TOO_HIGH,))
        return Project(picture, camera, elevation * unit)
    except (struct.error, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise PanoError(f"the fSpy project is damaged ({error!r})") from error


def _metres_per_unit(settings: dict[str, Any]) -> float | None:
    """None if the project has no scale."""
    if "referenceDistanceAxis" not in settings or settings["referenceDistanceAxis"] is None:
        return None
    return METRES_PER_UNIT.get(settings["referenceDistanceUnit"])


def _solution(solved: dict[str, Any]) -> tuple[Camera, float]:
    """The camera, and how far it is above the origin, in the project's units."""
    width, height = int(solved["imageWidth"]), int(solved["imageHeight"])
    transform = np.array(solved["cameraTransform"]["rows"], float).reshape(4, 4)
    vertical = _vertical(transform[:3, :3])
    right, up, back, elevation = (vertical @ transform[:3]).tolist()
    # fSpy's plane spans 2 along the longer side, and so does its "horizontal" field of view.
    to_widths = max(width, height) / width / 2
    focal = to_widths / math.tan(solved["horizontalFieldOfView"] / 2)
    camera = Camera(
        width,
        height,
        field_of_view(1, focal),
        *pitch_and_roll(right, up, back),
        shift_x=-solved["principalPoint"]["x"] * to_widths,
        shift_y=-solved["principalPoint"]["y"] * to_widths,
    )
    numbers = [*camera.axes.ravel(), *camera.principal_point, elevation]
    if not (np.isfinite(numbers).all() and 0 < camera.hfov_deg < 180):
        raise ValueError("its camera is impossible")
    return camera, elevation


def _vertical(rotation: np.ndarray) -> np.ndarray:
    """The project's upward axis. fSpy does not record it: z, unless that puts the picture awry."""
    right, up = rotation[2, :2]
    if up > abs(right):
        return np.array([0, 0, 1])
    axis = np.abs(rotation[:, 1]).argmax()
    return np.eye(3)[axis] * np.sign(rotation[axis, 1])

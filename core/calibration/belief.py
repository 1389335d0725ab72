"""What the survey network believes of the camera, and how far to trust it.

It has only seen upright pictures, within 50° of level. So it is shown the plate at each quarter
turn: it is surest of the upright one, and sure of none if the camera points straight down.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..inference.views import SURVEY_BLURS, SURVEY_PIXELS, frame_size, patch_places
from ..plate import Plate
from .field import perspective_field

GRID = (5, 5)  # the field is smooth, so this many cells hold all that it says
LENS_ERROR_GAIN = 1.4  # the network is surer of the lens than it turns out to be right
LOST_ABOVE = -2.65  # a `Belief.doubt`, which few ordinary pictures pass and few steep ones do not
LOST_ERROR_GAIN = 2.0
STEEP_LATITUDE = math.radians(30)  # seen at every turn, it means that the pole is in the middle
STEEP_PITCH_DEG = 80.0
STEEP_ERRORS = (2.0, math.radians(10))  # of the lean, which then says nothing, and of the latitude


@dataclass(frozen=True)
class Belief:
    """Errors are the scales of Laplace distributions."""

    field: Array  # (*GRID, 2): `field.fields`
    field_errors: Array  # (*GRID, 2)
    log_focal: float  # in picture widths
    log_focal_error: float

    @property
    def doubt(self) -> float:
        """The field's mean log error."""
        return float(np.log(self.field_errors).mean())

    @property
    def strangeness(self) -> float:
        """Its doubt of the field and the lens together, which is least for an upright picture."""
        return self.doubt + math.log(self.log_focal_error)

    @property
    def is_lost(self) -> bool:
        """Whether the picture is unlike any that the network knows."""
        return self.doubt > LOST_ABOVE

    @property
    def lean(self) -> float:
        return float(np.angle(np.exp(1j * self.field[..., 0]).sum()))

    @property
    def latitude(self) -> float:
        return float(self.field[..., 1].mean())


def _on_grid(maps: Array) -> Array:
    return cv2.resize(np.ascontiguousarray(maps), GRID[::-1], interpolation=cv2.INTER_AREA)


def read_belief(plate: Plate, runtime: Runtime, turns: int, mirrored: bool = False) -> Belief:
    """Show the network the plate turned anticlockwise by quarters. The result is for the plate."""
    width, height = plate.size
    frame = plate.srgb(frame_size(width / height, SURVEY_PIXELS))
    shown = np.rot90(cv2.GaussianBlur(frame, (0, 0), SURVEY_BLURS[1]), turns)
    _, tokens = runtime.run("backbone", np.ascontiguousarray(shown[:, ::-1] if mirrored else shown))
    maps, (lens, lens_error), *_ = runtime.run("survey", tokens, patch_places(*tokens.shape[:2]))
    if mirrored:
        maps = maps[:, ::-1] * np.array([-1, 1, 1, 1], np.float32)
    maps = _on_grid(np.rot90(maps, -turns))
    maps[..., 0] += turns * math.pi / 2
    log_focal = float(lens) + math.log(height / width) / 2  # it is per root of the picture's area
    return Belief(
        maps[..., :2], np.exp(maps[..., 2:]), log_focal, LENS_ERROR_GAIN * math.exp(lens_error)
    )


def averaged(first: Belief, second: Belief) -> Belief:
    """Of a picture and its mirror image, whose small errors differ: it is steadier than either."""
    return Belief(
        (first.field + second.field) / 2,
        np.sqrt(first.field_errors * second.field_errors),
        (first.log_focal + second.log_focal) / 2,
        math.sqrt(first.log_focal_error * second.log_focal_error),
    )


def tempered(upright: Belief, turned: list[Belief], size: tuple[int, int]) -> Belief:
    """The belief with due doubt if the network is lost. `turned` is that of each quarter turn."""
    if not upright.is_lost:
        return upright
    wary = replace(upright, log_focal_error=LOST_ERROR_GAIN * upright.log_focal_error)
    for side in (-1, 1):
        if all(side * each.latitude > STEEP_LATITUDE for each in turned):
            steep = Camera(*size, 60, side * STEEP_PITCH_DEG)
            errors = np.full_like(upright.field, STEEP_ERRORS)
            return replace(wary, field=perspective_field(steep, GRID), field_errors=errors)
    return wary

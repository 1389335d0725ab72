"""What the survey network believes of the camera, and how far to trust it.

It has only seen upright pictures, within 50° of level. So a plate that it finds strange is shown to
it turned, as it is surest of the upright turn. Of a steeper picture it says 45° or so, doubtfully.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from ..imaging.colour import smoothstep
from ..inference.runtime import Runtime
from ..inference.views import SURVEY_BLURS, SURVEY_PIXELS, frame_size, patch_places
from ..plate import Plate
from ..plate.plate import WORKING_SIDE
from .candidates import Candidates
from .field import cell_centres, fields

GRID = (5, 5)  # the field is smooth, so this many cells hold all that it says
LENS_ERROR_GAIN = 1.4  # the network is surer of the lens than it turns out to be right
DIAGONAL_SIDE = 0.8  # of the shorter side: the square shown at 45°, whose tips just overhang
LOST_ABOVE = -2.65  # a `Belief.doubt`, which few ordinary pictures pass and few steep ones do not
LOST_ERROR_GAIN = 2.0
# It has seen few ultrawide lenses, so a lens that it thinks wide may well be much wider.
WIDE_LOG_FOCALS = (-0.1, -0.4)  # 58° to 73°
WIDER_ERROR_GAIN = 1.6
STEEP_LATITUDE = math.radians(33)
STEEP_PITCH_DEG = 70.0  # the guess for a steep picture
STEEP_ERRORS_DEG = (6, 10)  # of the lean and the latitude
# Lenses in general, as on full frame: a judgement, not a measurement. Two in three are 22 to 52 mm.
USUAL_FOCAL = 34 / 36  # of the picture's longer side
FOCAL_SPREAD = 0.42  # the standard deviation of its logarithm
TRAINED_FOCAL = 31 / 36  # the middle of those that the network learned from
CLEAR_OF_POLE = 0.15  # picture widths from the centre. At the pole itself the lean means nothing


@dataclass(frozen=True)
class Belief:
    """Errors are the scales of Laplace distributions."""

    places: Array  # (N, 2): right and up from the picture's centre, in picture widths
    field: Array  # (N, 2): `field.fields` there
    field_errors: Array  # (N, 2)
    log_focal: float  # in picture widths
    log_focal_error: float
    is_steep: bool = False  # whether the field is only a guess at a camera that points steeply

    @property
    def doubt(self) -> float:
        """The field's mean log error."""
        return float(np.log(self.field_errors).mean())

    @property
    def strangeness(self) -> float:
        """Its doubt of the latitude and the lens, which is least for an upright picture."""
        return float(np.log(self.field_errors[:, 1]).mean()) + math.log(self.log_focal_error)

    @property
    def is_lost(self) -> bool:
        """Whether the picture is unlike any that the network knows."""
        return self.is_steep or self.doubt > LOST_ABOVE

    @property
    def long_lens_favour(self) -> float:
        """The slope of the log odds of lenses in general over those it learned, by `log_focal`."""
        return 0 if self.is_steep else math.log(USUAL_FOCAL / TRAINED_FOCAL) / FOCAL_SPREAD**2

    def lens_misfit(self, log_focals: Array) -> Array:
        """In errors."""
        wideness = float(smoothstep(*WIDE_LOG_FOCALS, np.array(self.log_focal)))
        misfits = (log_focals - self.log_focal) / self.log_focal_error
        return np.where(misfits < 0, misfits / WIDER_ERROR_GAIN**wideness, misfits)

    @property
    def lean(self) -> float:
        return float(np.angle(np.exp(1j * self.field[..., 0]).sum()))

    @property
    def latitude(self) -> float:
        return float(self.field[..., 1].mean())


def _turned(plate: Plate, turn_deg: int) -> tuple[Array, tuple[float, float]]:
    """What to show of the plate, turned anticlockwise; and its sides, in the plate's widths."""
    width, height = plate.size
    if turn_deg % 90 == 0:
        frame = np.rot90(plate.srgb(frame_size(width / height, SURVEY_PIXELS)), turn_deg // 90)
        return frame, (height / width, 1) if turn_deg % 180 else (1, height / width)
    side = DIAGONAL_SIDE * min(width, height)
    square = frame_size(1, SURVEY_PIXELS)
    # A warp alone would alias, so the plate is shrunk first.
    small = plate.size_within(min(max(width, height) * square[0] / side, WORKING_SIDE))
    scale = square[0] / (DIAGONAL_SIDE * min(small))
    warp = cv2.getRotationMatrix2D((np.subtract(small, 1) / 2).tolist(), turn_deg, scale)
    warp[:, 2] += np.subtract(square, small) / 2
    frame = cv2.warpAffine(plate.srgb(small), warp, square, borderMode=cv2.BORDER_REFLECT)
    return frame, (side / width, side / width)


def read_belief(plate: Plate, runtime: Runtime, turn_deg: int, mirrored: bool = False) -> Belief:
    """Show the network the plate turned anticlockwise. The result is for the plate as it is."""
    frame, sides = _turned(plate, turn_deg)
    shown = cv2.GaussianBlur(frame[:, ::-1] if mirrored else frame, (0, 0), SURVEY_BLURS[1])
    _, tokens = runtime.run("backbone", shown)
    maps, (lens, lens_error), *_ = runtime.run("survey", tokens, patch_places(*tokens.shape[:2]))
    if mirrored:
        maps = maps[:, ::-1] * np.array([-1, 1, 1, 1], np.float32)
    cells = cv2.resize(np.ascontiguousarray(maps), GRID[::-1], interpolation=cv2.INTER_AREA)
    field, log_errors = np.hsplit(cells.reshape(-1, 4), 2)
    turn = math.radians(turn_deg)
    cos, sin = math.cos(turn), math.sin(turn)
    turn_back = np.array([[cos, -sin], [sin, cos]], np.float32)
    return Belief(
        places=sides[0] * cell_centres(sides, GRID) @ turn_back,
        field=field + np.array([turn, 0], np.float32),
        field_errors=np.exp(log_errors),
        log_focal=float(lens) + math.log(math.prod(sides)) / 2,  # it is per root of the area shown
        log_focal_error=LENS_ERROR_GAIN * math.exp(lens_error),
    )


def averaged(first: Belief, second: Belief) -> Belief:
    """Of a picture and its mirror image, whose small errors differ: it is steadier than either."""
    return Belief(
        first.places,
        (first.field + second.field) / 2,
        np.sqrt(first.field_errors * second.field_errors),
        (first.log_focal + second.log_focal) / 2,
        math.sqrt(first.log_focal_error * second.log_focal_error),
    )


def steep_belief(size: tuple[int, int], pitch_deg: float) -> Belief:
    """That the camera has about this pitch, little roll and a usual lens. Lines tell the rest."""
    places = np.array([[0, -math.copysign(CLEAR_OF_POLE, pitch_deg)]], np.float32)
    camera = Camera(*size, 60, pitch_deg)
    return Belief(
        places=places,
        field=fields(Candidates.of(camera), places)[0],
        field_errors=np.radians([STEEP_ERRORS_DEG]).astype(np.float32),
        log_focal=math.log(USUAL_FOCAL * max(size) / size[0]),
        log_focal_error=FOCAL_SPREAD / math.sqrt(2),
        is_steep=True,
    )


def tempered(lost: Belief, size: tuple[int, int]) -> Belief:
    """A lost belief, with due doubt."""
    if abs(lost.latitude) > STEEP_LATITUDE:
        return steep_belief(size, math.copysign(STEEP_PITCH_DEG, lost.latitude))
    return replace(lost, log_focal_error=LOST_ERROR_GAIN * lost.log_focal_error)

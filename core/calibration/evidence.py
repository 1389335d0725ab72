"""What a picture shows of its camera, whatever the user sets. Each part is read when needed."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..plate import Plate
from .belief import Belief, averaged, read_belief, tempered
from .fit import Fit
from .lines import Segments, find_segments
from .optics import Optics, find_optics
from .solve import SOLVED, Solution, solve

QUARTER_TURNS_DEG = (0, 90, 180, -90)
DIAGONAL_TURNS_DEG = (45, -45)
DIAGONAL_REACH_DEG = 17  # nearer a quarter turn, the whole frame tells more than a turned square
# In `Belief.strangeness`. Each turn costs a pass of the network, so most are tried only on need.
FAMILIAR_BELOW = -5.4  # about half of upright pictures, and hardly any turned one
PLAUSIBLE_BELOW = -4.7
# By how much the network must prefer the picture turned.
SURELY_TURNED = 0.8  # turning an upright photo is far worse than only warning of a turned one
PERHAPS_TURNED = 0.3


def turn_for(roll_deg: float) -> int:
    """The turn at which the network best reads a picture that has this roll."""
    is_diagonal = abs(roll_deg % 90 - 45) < DIAGONAL_REACH_DEG
    step = 45 if is_diagonal else 90
    return 180 - (180 - step * round(roll_deg / step)) % 360


@dataclass(frozen=True)
class Reading:
    """The camera by the picture alone, given which way up it is."""

    fit: Fit
    optics: Optics
    solution: Solution


class CameraEvidence:
    """Turns are in degrees, anticlockwise: the one that puts a picture upright is its roll."""

    def __init__(self, plate: Plate, runtime: Runtime) -> None:
        self.plate = plate
        self.runtime = runtime
        self._beliefs: dict[int, Belief] = {}
        self._readings: dict[int, Reading] = {}

    def ask(self, turn_deg: int, mirrored: bool = False) -> Belief:
        return read_belief(self.plate, self.runtime, turn_deg, mirrored)

    @cached_property
    def segments(self) -> Segments:
        return find_segments(self.plate)

    def _belief(self, turn_deg: int) -> Belief:
        if turn_deg not in self._beliefs:
            self._beliefs[turn_deg] = self.ask(turn_deg)
        return self._beliefs[turn_deg]

    def _strangeness(self, turn_deg: int) -> float:
        return self._belief(turn_deg).strangeness

    def _likeliest_turn(self) -> int:
        if self._strangeness(0) < FAMILIAR_BELOW:
            return 0
        best = min(QUARTER_TURNS_DEG, key=self._strangeness)
        if best == 0 and self._strangeness(best) < PLAUSIBLE_BELOW:
            return 0
        return min(best, *DIAGONAL_TURNS_DEG, key=self._strangeness)

    def suspected_turn(self, margin: float = PERHAPS_TURNED) -> int:
        """The turn that makes the picture look more upright by a margin; 0 if none does."""
        best = self._likeliest_turn()
        gain = self._strangeness(0) - self._strangeness(best)
        return best if gain > margin and not self._belief(best).is_lost else 0

    def turn(self) -> int:
        """The turn to solve it at."""
        suspected = self.suspected_turn(SURELY_TURNED)
        if not suspected or self._strangeness(suspected) > PLAUSIBLE_BELOW:
            return 0
        if abs(suspected) != 90:
            return suspected
        # A floor's planks, from above, look like a wall's on either side. A turned photo has a top.
        preference = self._strangeness(-suspected) - self._strangeness(suspected)
        return suspected if preference > PERHAPS_TURNED else 0

    def reading(self, turn_deg: int) -> Reading:
        if turn_deg not in self._readings:
            self._readings[turn_deg] = self._read(turn_deg)
        return self._readings[turn_deg]

    def _read(self, turn_deg: int) -> Reading:
        belief = self._belief(turn_deg)
        if self.plate.exif_hfov_deg is None:  # a second look helps only the lens
            belief = averaged(belief, self.ask(turn_deg, mirrored=True))
        if belief.is_lost:
            belief = tempered(belief, [*map(self._belief, QUARTER_TURNS_DEG)], self.plate.size)
        fit = Fit(belief, self.segments)
        pitch, roll = map(math.degrees, (belief.latitude, belief.lean))
        solution = solve(fit, Camera(*self.plate.size, 60, pitch, roll), SOLVED)
        optics = find_optics(fit, solution.camera)
        if optics.freed:
            solution = solve(fit, optics.camera, (*SOLVED, *optics.freed))
        return Reading(fit, optics, solution)

"""What a picture shows of its camera, whatever the user sets. Each part is read when needed."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..plate import Plate
from .belief import STEEP_PITCH_DEG, Belief, averaged, read_belief, steep_belief, tempered
from .fit import Fit
from .lines import Segments, find_segments
from .optics import Optics, find_optics, plain_optics
from .solve import SOLVED, Solution, solve

QUARTER_TURNS_DEG = (0, 90, 180, -90)
DIAGONAL_TURNS_DEG = (45, -45)
DIAGONAL_REACH_DEG = 17  # nearer a quarter turn, the whole frame tells more than a turned square
# In `Belief.strangeness`. Each turn costs a pass of the network, so most are tried only on need.
FAMILIAR_BELOW = -5.15  # about half of upright pictures, and hardly any turned one
PLAUSIBLE_BELOW = -4.65
# By how much the network must prefer the picture turned.
SURELY_TURNED = 0.55  # turning an upright photo is far worse than only warning of a turned one
PERHAPS_TURNED = 0.3
LIKE_PLANKS = 0.4  # turned either way
HAS_A_TOP = 0.1  # turned one way, over the other
MOST_LOST_ROLL_DEG = 20  # past it, a picture that the network is lost in is taken for a floor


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
        return suspected if preference > HAS_A_TOP else 0

    def _shows_planks(self) -> bool:
        """From above they run across the frame, and either quarter turn makes a wall of them."""
        upright = self._strangeness(0)
        if upright < FAMILIAR_BELOW:
            return False
        return all(upright - self._strangeness(turn) > LIKE_PLANKS for turn in (90, -90))

    def reading(self, turn_deg: int) -> Reading:
        if turn_deg not in self._readings:
            self._readings[turn_deg] = self._read(turn_deg)
        return self._readings[turn_deg]

    def _trusted_belief(self, turn_deg: int) -> Belief:
        if not turn_deg and self._shows_planks():
            return steep_belief(self.plate.size, -STEEP_PITCH_DEG)
        belief = self._belief(turn_deg)
        if self.plate.exif_hfov_deg is None:  # a second look helps only the lens
            belief = averaged(belief, self.ask(turn_deg, mirrored=True))
        return tempered(belief, self.plate.size) if belief.is_lost else belief

    def _solve_plainly(self, belief: Belief) -> tuple[Fit, Solution]:
        fit = Fit(belief, self.segments)
        pitch, roll = map(math.degrees, (belief.latitude, belief.lean))
        return fit, solve(fit, Camera(*self.plate.size, 60, pitch, roll), SOLVED)

    def _read(self, turn_deg: int) -> Reading:
        belief = self._trusted_belief(turn_deg)
        fit, solution = self._solve_plainly(belief)
        is_askew = not turn_deg and abs(solution.camera.roll_deg) > MOST_LOST_ROLL_DEG
        if is_askew and belief.is_lost and not belief.is_steep:
            # Tiles from above run any way, and look like a wall's in a photo that is askew.
            fit, solution = self._solve_plainly(steep_belief(self.plate.size, -STEEP_PITCH_DEG))
        if fit.belief.is_steep:
            return Reading(fit, plain_optics(solution.camera), solution)
        optics = find_optics(fit, solution.camera)
        if optics.freed:
            solution = solve(fit, optics.camera, (*SOLVED, *optics.freed))
        return Reading(fit, optics, solution)

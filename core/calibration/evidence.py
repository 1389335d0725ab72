"""What a picture shows of its camera, whatever the user sets. Each part is read when needed."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..plate import Plate
from .belief import Belief, averaged, read_belief, tempered
from .candidates import Candidates
from .fit import Fit
from .lines import Segments, find_segments
from .optics import Optics, find_optics
from .solve import SOLVED, Solution, solve

QUARTER_TURNS = range(4)
# By how much the network must prefer the picture turned, in `Belief.strangeness`.
SURELY_TURNED = 0.8  # turning an upright photo is far worse than only warning of a turned one
PERHAPS_TURNED = 0.05


@dataclass(frozen=True)
class Reading:
    """The camera by the picture alone, given which way up it is."""

    fit: Fit
    optics: Optics
    solution: Solution


class CameraEvidence:
    def __init__(self, plate: Plate, runtime: Runtime) -> None:
        self.plate = plate
        self.runtime = runtime
        self._readings: dict[int, Reading] = {}

    def ask(self, turns: int, mirrored: bool = False) -> Belief:
        return read_belief(self.plate, self.runtime, turns, mirrored)

    @cached_property
    def segments(self) -> Segments:
        return find_segments(self.plate)

    @cached_property
    def beliefs(self) -> list[Belief]:
        """Of the picture at each quarter turn."""
        return [self.ask(turns) for turns in QUARTER_TURNS]

    def turns(self, margin: float = SURELY_TURNED) -> int:
        """The anticlockwise quarter turns that make the picture look more upright by a margin."""
        best = min(QUARTER_TURNS, key=lambda turns: self.beliefs[turns].strangeness)
        gain = self.beliefs[0].strangeness - self.beliefs[best].strangeness
        return best if gain > margin and not self.beliefs[best].is_lost else 0

    def reading(self, turns: int) -> Reading:
        if turns not in self._readings:
            self._readings[turns] = self._read(turns)
        return self._readings[turns]

    def _read(self, turns: int) -> Reading:
        belief = averaged(self.beliefs[turns], self.ask(turns, mirrored=True))
        fit = Fit(tempered(belief, self.beliefs, self.plate.size), self.segments)
        pitch, roll = map(math.degrees, (fit.belief.latitude, fit.belief.lean))
        start = Camera(*self.plate.size, 60, pitch, roll)
        solution = solve(fit, Candidates.of(start), SOLVED)
        optics = find_optics(fit, solution.camera)
        if not optics.is_plain:
            solution = solve(fit, optics.fitted_to(start), SOLVED)
        return Reading(fit, optics, solution)

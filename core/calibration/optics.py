"""Whether the lines show a lens that is shifted or that distorts.

More freedom always fits a little better, so a plain lens stands unless another fits clearly better.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.camera import Camera
from .candidates import Candidates, Value
from .fit import ANNEALING, FINE_SLACK, Fit, only

POSE = (Value.LOG_FOCAL, Value.PITCH, Value.ROLL, Value.YAW)
# What each kind of lens frees, and its price: by how much it must lower the cost.
KINDS = {
    (): 0.0,
    (Value.DISTORTION,): 8.0,
    (Value.SHIFT_Y,): 9.0,
    (Value.SHIFT_X, Value.SHIFT_Y): 12.0,
}
SUSPECT_SHARE = 0.5  # a shift that earns this much of its price is worth a doubt
SIDEWAYS_STARTS = (-0.15, 0.15)  # shifts
SMALLEST_SHIFT = 0.04
SMALLEST_DISTORTION = 0.03
STEPS = (*ANNEALING, *[FINE_SLACK] * 4)


@dataclass(frozen=True)
class Optics:
    """As `candidates.Value` describes them."""

    shift_x: float = 0.0
    shift_y: float = 0.0
    distortion: float = 0.0
    may_be_shifted: bool = False  # the lines hint at a shift, but too faintly to solve it

    @property
    def is_plain(self) -> bool:
        return not (self.shift_x or self.shift_y or self.distortion)

    def fitted_to(self, camera: Camera) -> Candidates:
        shifted = replace(camera, shift_x=self.shift_x, shift_y=self.shift_y)
        return Candidates.of(shifted, self.distortion)


def _starts(centred: Camera, freed: tuple[Value, ...]) -> list[Camera]:
    """Cameras that see much the same. Architects keep theirs level, and shift the lens."""
    focal = centred.focal / centred.width
    starts = [centred]
    if Value.SHIFT_Y in freed:
        rise = focal * math.tan(math.radians(centred.pitch_deg))
        starts.append(replace(centred, pitch_deg=0, shift_y=rise))
    if Value.SHIFT_X in freed:
        starts += [
            replace(each, shift_x=shift, yaw_deg=each.yaw_deg - math.degrees(shift / focal))
            for each in starts
            for shift in SIDEWAYS_STARTS
        ]
    return starts


def find_optics(fit: Fit, centred: Camera) -> Optics:
    """From the best camera with a plain lens, whose yaw is from the walls."""
    tries = [(start, freed) for freed in KINDS for start in _starts(centred, freed)]
    rows = np.concatenate([Candidates.of(start).values for start, _ in tries])
    free = np.stack([only(*POSE, *freed) for _, freed in tries])
    ends = fit.descend(Candidates((centred.width, centred.height), rows), free, STEPS)
    costs = fit.cost(ends)
    prices = np.array([KINDS[freed] for _, freed in tries])
    found = ends.values[:, [Value.SHIFT_X, Value.SHIFT_Y, Value.DISTORTION]]
    found[np.abs(found) < (SMALLEST_SHIFT, SMALLEST_SHIFT, SMALLEST_DISTORTION)] = 0
    shift_x, shift_y, distortion = found[(costs + prices).argmin()].tolist()
    is_hinted = found[(costs + SUSPECT_SHARE * prices).argmin(), :2].any()
    return Optics(shift_x, shift_y, distortion, bool(is_hinted and not (shift_x or shift_y)))

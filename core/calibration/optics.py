"""Whether the lines show a lens that is shifted or that distorts.

More freedom always fits a little better, so a plain lens stands unless another fits clearly better.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..geometry.camera import Camera
from ..geometry.lens import EQUIDISTANT
from .candidates import COLUMNS, Candidates, Value
from .fit import ANNEALING, FINE_SLACK, Fit, likeliest_yaws, only
from .solve import SOLVED

SUSPECT_SHARE = 0.5  # a lens that earns this much of its price is worth a doubt
SIDEWAYS_STARTS = (-0.15, 0.15)  # shifts
BARREL_START = -0.08
FISHEYE_STARTS_DEG = (85, 100, 115)  # which see 105°, 137° and 180°
SMALLEST_SHIFT = 0.04
SMALLEST_BEND = 0.02  # the share by which distortion moves the corners
SHIFTED_LENS_ERROR_GAIN = 2.0  # the network takes a shift's parallel uprights for a long lens's
STEPS = (*ANNEALING, *[FINE_SLACK] * 4)


def _levelled(camera: Camera) -> Camera:
    """With the same horizon. Architects keep the camera level, and shift the lens."""
    rise = camera.focal / camera.width * math.tan(math.radians(camera.pitch_deg))
    return replace(camera, pitch_deg=0, shift_y=rise)


def _cropped(camera: Camera) -> list[Camera]:
    focal = camera.focal / camera.width
    return [
        replace(each, shift_x=shift, yaw_deg=each.yaw_deg - math.degrees(shift / focal))
        for each in (camera, _levelled(camera))
        for shift in SIDEWAYS_STARTS
    ]


def _bent(camera: Camera) -> list[Camera]:
    fisheyes = [
        replace(camera, hfov_deg=each, distortion=EQUIDISTANT) for each in FISHEYE_STARTS_DEG
    ]
    return [camera, replace(camera, distortion=BARREL_START), *fisheyes]


@dataclass(frozen=True)
class Kind:
    """A kind of lens."""

    free: tuple[str, ...]  # the fields of `Camera` that are solved
    price: float  # by how much it must lower the cost
    starts: Callable[[Camera], list[Camera]]  # cameras that see much the same as a plain one


KINDS = (
    Kind(SOLVED, 0.0, lambda camera: [camera]),
    Kind((*SOLVED, "distortion"), 5.0, _bent),
    Kind(("hfov_deg", "roll_deg", "shift_y"), 3.0, lambda camera: [_levelled(camera)]),
    Kind((*SOLVED, "shift_y"), 6.0, lambda camera: [camera, _levelled(camera)]),
    Kind((*SOLVED, "shift_x", "shift_y"), 8.0, _cropped),
)


@dataclass(frozen=True)
class Optics:
    camera: Camera  # of the kind that was chosen, roughly solved
    freed: tuple[str, ...]  # its fields that a plain lens leaves at 0
    rival: Camera | None  # a lens that the lines hint at, but too faintly to take it
    spreads: dict[str, float]  # degrees by which each angle may be off, were the choice wrong

    def widened(self, errors: dict[str, float]) -> dict[str, float]:
        """The errors of a solution, allowing that the kind of lens is a guess too."""
        gains = {"hfov_deg": SHIFTED_LENS_ERROR_GAIN} if "shift_y" in self.freed else {}
        return {
            name: math.hypot(gains.get(name, 1) * error, self.spreads[name])
            for name, error in errors.items()
        }


def plain_optics(camera: Camera) -> Optics:
    """For a view of one plane, in which any shift would do as well as none."""
    return Optics(camera, (), None, dict.fromkeys(SOLVED, 0.0))


def _is_plain(camera: Camera) -> bool:
    shift = max(abs(camera.shift_x), abs(camera.shift_y))
    return shift < SMALLEST_SHIFT and abs(camera.distortion) * camera.reach**2 < SMALLEST_BEND


def _best_of_each_kind(fit: Fit, plain: Camera) -> Candidates:
    tries = [(index, start) for index, kind in enumerate(KINDS) for start in kind.starts(plain)]
    kinds = np.array([index for index, _ in tries])
    starts = Candidates.of_all([start for _, start in tries])
    # Through a fisheye the walls are not where a plain lens took them to be.
    is_fisheye = np.array([start.distortion == EQUIDISTANT for _, start in tries])
    yaws = likeliest_yaws(fit.segments, starts.rows(is_fisheye))
    starts.values[is_fisheye, Value.YAW] = yaws[:, 0]
    free = np.stack([only(Value.YAW, *(COLUMNS[name] for name in kind.free)) for kind in KINDS])
    ends = fit.descend(starts, free[kinds], STEPS)
    is_of_kind = kinds == np.arange(len(KINDS))[:, None]
    return ends.rows(np.where(is_of_kind, fit.cost(ends), np.inf).argmin(1))


def find_optics(fit: Fit, plain: Camera) -> Optics:
    """From the best camera with a plain lens, whose yaw is from the walls."""
    ends = _best_of_each_kind(fit, plain)
    cameras = [ends.camera(row) for row in range(len(ends))]
    learned = fit.learned_cost(ends)
    is_bent = ends.values[:, Value.DISTORTION] != 0  # which only lines can be evidence of
    costs = fit.line_cost(ends) + np.where(is_bent, np.maximum(learned, learned[0]), learned)
    costs[1:][[_is_plain(camera) for camera in cameras[1:]]] = np.inf  # not worth having
    prices = np.array([kind.price for kind in KINDS])
    best = (costs + prices).argmin()
    chances = softmax(-costs - SUSPECT_SHARE * prices)
    angles = np.array([[getattr(camera, name) for name in SOLVED] for camera in cameras])
    gaps = (angles - angles[best] + 180) % 360 - 180
    return Optics(
        cameras[best],
        freed=tuple(name for name in KINDS[best].free if name not in SOLVED),
        rival=None if chances.argmax() == best else cameras[chances.argmax()],
        spreads=dict(zip(SOLVED, np.sqrt(chances @ gaps**2).tolist(), strict=True)),
    )

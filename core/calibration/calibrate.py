"""Choosing each camera value from the best source there is, and `camera.json`."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import PanoError
from ..geometry.camera import Camera
from ..options import Options
from ..plate import Plate
from ..plate.bars import Bars
from .candidates import Candidates
from .doubts import (
    CIRCULAR_FISHEYE,
    MARKS_DISAGREE,
    Doubt,
    distortion_found,
    exif_overruled,
    exif_suspect,
    find_doubts,
)
from .evidence import CameraEvidence, Reading, turn_for
from .image_circle import circular_fisheye
from .marked import Marks, fit_marks
from .solve import SOLVED, Solution, solve
from .walls import azimuth_of, wall_azimuth_deg
from .whole_sphere import is_whole_sphere

FORMAT_VERSION = 1
# By how much a lens from EXIF may raise the cost. A right one seldom raises it so far.
SUSPECT_ABOVE = 7.0
CONTRADICTED_ABOVE = 10.0  # of the lines' cost alone: the network cannot overrule the tags


@dataclass(frozen=True)
class Calibration:
    camera: Camera  # of the picture between any bars
    sources: dict[str, str]  # "user", "fspy", "exif" or "estimated"
    errors: dict[str, float]  # one standard deviation of each estimated value, in degrees
    doubts: tuple[str, ...] = ()  # for the user: what may be wrong, and what to do about it
    unsure: tuple[str, ...] = ()  # the values that the doubts are about
    wall_azimuth_deg: float | None = None  # of the walls or the street: -45 to 45, right of ahead
    bars: Bars = field(default_factory=Bars)

    @property
    def frame_camera(self) -> Camera:
        """Of the file's whole frame, with any bars."""
        return self.bars.around(self.camera)

    def to_json(self) -> dict[str, Any]:
        camera = asdict(self.frame_camera)
        del camera["yaw_deg"]
        return {
            "format_version": FORMAT_VERSION,
            **camera,
            "sources": self.sources,
            "uncertainty_deg": self.errors,
            "unsure": list(self.unsure),
            "doubts": list(self.doubts),
            "wall_azimuth_deg": self.wall_azimuth_deg,
            "bars": list(self.bars),
        }


def _from_user(options: Options) -> dict[str, float]:
    """The values that the user sets, by the names of `Camera`'s fields."""
    values = {
        "hfov_deg": options.hfov,
        "pitch_deg": options.pitch,
        "roll_deg": options.roll,
        "distortion": options.distortion,
    }
    if options.shift_x is not None or options.shift_y is not None:
        values |= {"shift_x": options.shift_x or 0.0, "shift_y": options.shift_y or 0.0}
    return {name: value for name, value in values.items() if value is not None}


def _given(plate: Plate, options: Options) -> tuple[dict[str, Any], dict[str, str]]:
    """The `Camera` values that the user or an fSpy project sets; and each angle's source."""
    from_fspy = asdict(plate.camera) if plate.camera else {}
    chosen = _from_user(options)
    otherwise = "fspy" if plate.camera else "estimated"
    return from_fspy | chosen, {name: "user" if name in chosen else otherwise for name in SOLVED}


def _solve_round(reading: Reading, given: dict[str, Any]) -> Solution:
    """The given values, and the rest solved round them."""
    if not given:
        return reading.solution
    # A shift stays as it was found, or it would undo the user's change to the pitch.
    solvable = (*SOLVED, "distortion") if "distortion" in reading.optics.freed else SOLVED
    start = replace(reading.solution.camera, **given)
    solution = solve(reading.fit, start, [name for name in solvable if name not in given])
    return replace(solution, camera=replace(solution.camera, **given))


def _excess_costs(reading: Reading, lens: dict[str, float]) -> tuple[float, float]:
    """By how much that lens raises the lines' cost, and the whole cost."""
    cameras = Candidates.of_all([reading.solution.camera, _solve_round(reading, lens).camera])
    (of_lines,) = np.diff(reading.fit.line_cost(cameras))
    (of_all,) = np.diff(reading.fit.cost(cameras))
    return of_lines, of_all


def _check_exif(reading: Reading, stated_deg: float) -> tuple[bool, list[Doubt]]:
    """Whether to use the field of view that the tags state, and any doubt about that."""
    found_deg = reading.solution.camera.hfov_deg
    of_lines, of_all = _excess_costs(reading, {"hfov_deg": stated_deg})
    if of_lines > CONTRADICTED_ABOVE and not reading.fit.belief.is_lost:
        return False, [exif_overruled(stated_deg, found_deg)]
    if of_all > SUSPECT_ABOVE:
        return True, [exif_suspect(stated_deg, found_deg)]
    return True, []


def _lens_of_circle(plate: Plate, reading: Reading) -> dict[str, float] | None:
    """Straight lines in a round mask, or a fisheye that they solve better, rule it out."""
    lens = circular_fisheye(plate)
    return lens if lens and _excess_costs(reading, lens)[0] < CONTRADICTED_ABOVE else None


@dataclass(frozen=True)
class _Draft:
    camera: Camera
    sources: dict[str, str]
    errors: dict[str, float] = field(default_factory=dict)
    doubts: tuple[Doubt, ...] = ()


def _estimate(evidence: CameraEvidence, given: dict[str, Any], sources: dict[str, str]) -> _Draft:
    reading = evidence.reading(
        turn_for(given["roll_deg"]) if "roll_deg" in given else evidence.turn()
    )
    stated = evidence.plate.exif_hfov_deg
    doubts: list[Doubt] = []
    is_lens_open = not given.keys() & {"hfov_deg", "distortion"}
    if is_lens_open and (lens := _lens_of_circle(evidence.plate, reading)):
        given = lens | given
        doubts.append(CIRCULAR_FISHEYE)
    if "hfov_deg" not in given and stated is not None:
        is_used, doubts = _check_exif(reading, stated)
        if is_used:
            given = given | {"hfov_deg": stated}
            sources = sources | {"hfov_deg": "exif"}
    solution = _solve_round(reading, given)
    is_kind_given = given.keys() & {"shift_y", "distortion"}
    errors = solution.errors if is_kind_given else reading.optics.widened(solution.errors)
    if solution.camera.distortion and "distortion" not in given:
        doubts.append(distortion_found(solution.camera.distortion))
    doubts += find_doubts(evidence, reading, errors, given)
    return _Draft(solution.camera, sources, errors, tuple(doubts))


def _with_marks(draft: _Draft, marks: Marks, held: Collection[str]) -> _Draft:
    """What they settle counts as the user's, and is no longer in doubt."""
    marked = fit_marks(draft.camera, marks, held, draft.sources["hfov_deg"] == "exif")
    if not marked.agrees:
        return replace(draft, camera=marked.camera, doubts=(MARKS_DISAGREE,))
    settled = marked.settled
    return _Draft(
        marked.camera,
        draft.sources | dict.fromkeys(settled, "user"),
        {name: error for name, error in draft.errors.items() if name not in settled},
        tuple(each for each in draft.doubts if not (each.values and settled >= {*each.values})),
    )


def calibrate(plate: Plate, options: Options, evidence: CameraEvidence) -> Calibration:
    """The network is run only if something is left to estimate."""
    given, sources = _given(plate, plate.bars.lens_inside(options, plate.size))
    if "hfov_deg" not in given and is_whole_sphere(plate):
        raise PanoError(
            "this is a 360° picture. Give it as your own HDRI (--hdri), with an ordinary photo as "
            "the plate. If it is an ordinary photo, set its field of view (--hfov)"
        )
    if "estimated" in sources.values():
        draft = _estimate(evidence, given, sources)
    else:
        draft = _Draft(replace(Camera(*plate.size, 60), **given), sources)
    if marks := Marks(options.horizon, options.lines).moved(-plate.bars.left, -plate.bars.top):
        draft = _with_marks(draft, marks, _from_user(options))
    if marks.has_level_lines:
        walls: float | None = azimuth_of(draft.camera.yaw_deg)
    else:
        walls = wall_azimuth_deg(evidence.segments, Candidates.of(draft.camera))
    doubted = {name for doubt in draft.doubts for name in doubt.values}
    return Calibration(
        replace(draft.camera, yaw_deg=0.0),
        draft.sources,
        draft.errors,
        doubts=(*plate.notes, *(doubt.text for doubt in draft.doubts)),
        unsure=tuple(name for name in SOLVED if name in doubted and draft.sources[name] != "user"),
        wall_azimuth_deg=walls,
        bars=plate.bars,
    )

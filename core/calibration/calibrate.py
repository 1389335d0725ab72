"""Choosing each camera value from the best source there is, and `camera.json`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import PanoError
from ..geometry.camera import Camera
from ..options import Options
from ..plate import Plate
from ..plate.bars import Bars
from .candidates import Candidates
from .doubts import Doubt, exif_overruled, exif_suspect, find_doubts
from .evidence import CameraEvidence, Reading
from .solve import SOLVED, Solution, solve
from .walls import wall_azimuth_deg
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


def _given(plate: Plate, options: Options) -> tuple[dict[str, Any], dict[str, str]]:
    """The `Camera` values that the user or an fSpy project sets; and each angle's source."""
    from_fspy = asdict(plate.camera) if plate.camera else {}
    from_user = {"hfov_deg": options.hfov, "pitch_deg": options.pitch, "roll_deg": options.roll}
    if options.shift_x is not None or options.shift_y is not None:
        from_user |= {"shift_x": options.shift_x or 0.0, "shift_y": options.shift_y or 0.0}
    chosen = {name: value for name, value in from_user.items() if value is not None}
    otherwise = "fspy" if plate.camera else "estimated"
    return from_fspy | chosen, {name: "user" if name in chosen else otherwise for name in SOLVED}


def _solve_round(reading: Reading, given: dict[str, Any]) -> Solution:
    """The given values, and the rest solved round them."""
    if not given:
        return reading.solution
    start = replace(reading.solution.camera, **given)
    free = [name for name in SOLVED if name not in given]
    solution = solve(reading.fit, Candidates.of(start, reading.optics.distortion), free)
    return replace(solution, camera=replace(solution.camera, **given))


def _check_exif(reading: Reading, stated_deg: float) -> tuple[bool, list[Doubt]]:
    """Whether to use the field of view that the tags state, and any doubt about that."""
    found = reading.solution.camera
    stated = _solve_round(reading, {"hfov_deg": stated_deg}).camera
    fit = reading.fit
    ours, theirs = (Candidates.of(each, reading.optics.distortion) for each in (found, stated))
    if fit.line_cost(theirs) - fit.line_cost(ours) > CONTRADICTED_ABOVE and not fit.belief.is_lost:
        return False, [exif_overruled(stated_deg, found.hfov_deg)]
    if fit.cost(theirs) - fit.cost(ours) > SUSPECT_ABOVE:
        return True, [exif_suspect(stated_deg, found.hfov_deg)]
    return True, []


def calibrate(plate: Plate, options: Options, evidence: CameraEvidence) -> Calibration:
    """The network is run only if something is left to estimate."""
    given, sources = _given(plate, plate.bars.lens_inside(options, plate.size))
    if "hfov_deg" not in given and is_whole_sphere(plate):
        raise PanoError(
            "this is a 360° picture. Give it as your own HDRI (--hdri), with an ordinary photo as "
            "the plate. If it is an ordinary photo, set its field of view (--hfov)"
        )
    doubts: list[Doubt] = []
    if "estimated" in sources.values():
        turns = round(given["roll_deg"] / 90) % 4 if "roll_deg" in given else evidence.turns()
        reading = evidence.reading(turns)
        if "hfov_deg" not in given and plate.exif_hfov_deg is not None:
            is_used, doubts = _check_exif(reading, plate.exif_hfov_deg)
            if is_used:
                given["hfov_deg"] = plate.exif_hfov_deg
                sources["hfov_deg"] = "exif"
        solution = _solve_round(reading, given)
        doubts += find_doubts(evidence, reading, solution.errors, "shift_x" in given)
    else:
        solution = Solution(replace(Camera(*plate.size, 60), **given), {})
    camera = replace(solution.camera, yaw_deg=0.0)
    doubted = {name for doubt in doubts for name in doubt.values if sources[name] != "user"}
    return Calibration(
        camera,
        sources,
        solution.errors,
        doubts=(*plate.notes, *(doubt.text for doubt in doubts)),
        unsure=tuple(name for name in SOLVED if name in doubted),
        wall_azimuth_deg=wall_azimuth_deg(evidence.segments, Candidates.of(camera)),
        bars=plate.bars,
    )

"""Choosing each camera value from the best source there is, and `camera.json`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..geometry.camera import Camera
from ..inference.features import Survey
from ..options import Options
from ..plate import Plate
from .lines import find_segments
from .solve import solve

FORMAT_VERSION = 1
UNSURE_ABOVE_DEG = {"hfov_deg": 12.0, "pitch_deg": 4.0, "roll_deg": 2.0}


@dataclass(frozen=True)
class Calibration:
    camera: Camera
    sources: dict[str, str]  # "user", "fspy", "exif" or "estimated"
    errors: dict[str, float]  # one standard deviation of each estimated value, in degrees
    doubts: tuple[str, ...] = ()  # for the user: what may be wrong, and what to do about it
    wall_azimuth_deg: float | None = None  # of the walls or the street: -45 to 45, right of ahead

    @property
    def unsure(self) -> list[str]:
        return [name for name, error in self.errors.items() if error > UNSURE_ABOVE_DEG[name]]

    def to_json(self) -> dict[str, Any]:
        camera = {name: value for name, value in asdict(self.camera).items() if name != "yaw_deg"}
        origins = {"sources": self.sources, "uncertainty_deg": self.errors, "unsure": self.unsure}
        findings = {"doubts": list(self.doubts), "wall_azimuth_deg": self.wall_azimuth_deg}
        return {"format_version": FORMAT_VERSION, **camera, **origins, **findings}


def calibrate(plate: Plate, options: Options, survey: Callable[[], Survey]) -> Calibration:
    """`survey` is called only if something is left to estimate."""
    offers = {
        "exif": {"hfov_deg": plate.exif_hfov_deg},
        "fspy": asdict(plate.camera) if plate.camera else {},
        "user": {"hfov_deg": options.hfov, "pitch_deg": options.pitch, "roll_deg": options.roll},
    }
    camera, sources = plate.camera or Camera(*plate.size, 60), {}
    if options.shift_x is not None or options.shift_y is not None:
        camera = replace(camera, shift_x=options.shift_x or 0.0, shift_y=options.shift_y or 0.0)
    for name in UNSURE_ABOVE_DEG:
        sources[name] = "estimated"
        for source, values in offers.items():
            if values.get(name) is not None:
                camera, sources[name] = replace(camera, **{name: values[name]}), source
    free = [name for name, source in sources.items() if source == "estimated"]
    if not free:
        return Calibration(camera, sources, {})
    solution = solve(survey(), find_segments(plate), camera, free)
    return Calibration(solution.camera, sources, solution.errors)

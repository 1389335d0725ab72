"""What may be wrong with a solved camera, in words that say what to do about it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..geometry.camera import Camera
from .evidence import CameraEvidence, Reading

TOLERANCES_DEG = {"hfov_deg": 12.0, "pitch_deg": 4.0, "roll_deg": 2.0}
DEVIATIONS = 1.4  # that must fit within a value's tolerance, for it to count as sure
PITCH_DEVIATIONS = 2.2  # while the lens is unsure, as a wrong lens takes the pitch with it
ADVICE = {
    "hfov_deg": "The field of view may be off by {:.0f}°. Set it (--hfov) if you know the lens, "
    "use the photo with its EXIF tags, or draw lines along parallel edges (--line).",
    "pitch_deg": "The pitch may be off by {:.0f}°. If the horizon looks wrong, drag it "
    "(--horizon) or set the pitch (--pitch).",
    "roll_deg": "The roll may be off by {:.0f}°. If objects lean, draw lines along upright edges "
    "(--line) or set the roll (--roll).",
}
TURNED = {45: "tilted", 90: "on its side", 180: "upside down"}


@dataclass(frozen=True)
class Doubt:
    values: tuple[str, ...]  # those that it makes unsure
    text: str


CIRCULAR_FISHEYE = Doubt(
    ("hfov_deg", "pitch_deg", "roll_deg"),
    "The picture is round, so it is taken for a fisheye that sees 180°. If it is not, set the lens "
    "(--hfov) and the distortion (--distortion). If the horizon looks wrong, drag it (--horizon).",
)
MARKS_DISAGREE = Doubt(
    ("hfov_deg", "pitch_deg", "roll_deg"),
    "No camera fits all your marks. Lines of one axis must be parallel in the world, x and y "
    "level and at right angles, and z upright. Redraw them (--line), or free a held value.",
)


def exif_overruled(stated_deg: float, found_deg: float) -> Doubt:
    return Doubt(
        (),
        f"The EXIF tags give a field of view of {stated_deg:.0f}°, but the picture's lines show "
        f"{found_deg:.0f}°, which is used. If the tags are right, set it (--hfov).",
    )


def exif_suspect(stated_deg: float, found_deg: float) -> Doubt:
    return Doubt(
        ("hfov_deg",),
        f"The EXIF tags give a field of view of {stated_deg:.0f}°, which is used, but the picture "
        f"looks like {found_deg:.0f}°. If it was cropped or stitched, set it (--hfov).",
    )


def _of_orientation(evidence: CameraEvidence, reading: Reading, free: list[str]) -> Iterator[Doubt]:
    if "roll_deg" in free and (turn := evidence.suspected_turn()):
        how = TURNED[abs(turn)]
        if evidence.turn():
            text = (
                f"The photo seems to be {how}, and is solved so; turning it upright gives a better "
                "result. If it is upright already, set the roll (--roll 0)."
            )
        else:
            text = f"The photo may be {how}. If so, turn it, or set the roll (--roll {turn})."
        yield Doubt(("pitch_deg", "roll_deg") if evidence.turn() else tuple(free), text)
    if "pitch_deg" in free and reading.fit.belief.is_steep:
        yield Doubt(
            tuple(free),
            "The camera seems to point steeply down or up, and is solved so. If objects lean, set "
            "the pitch (--pitch -90 is straight down), or draw lines along edges (--line).",
        )
    elif "pitch_deg" in free and reading.fit.belief.is_lost:
        yield Doubt(
            tuple(free),
            "It is hard to tell which way is up. If the camera points steeply down or up, set the "
            "pitch (--pitch -90 is straight down), or draw lines along upright edges (--line).",
        )


def _of_rival(rival: Camera, unsure: list[str], given: Collection[str]) -> Iterator[Doubt]:
    if rival.distortion and "distortion" not in given:
        yield Doubt(
            tuple(unsure),
            "The lens may distort. If straight edges bend in the photo, set the distortion "
            f"(--distortion {rival.distortion:.2f}).",
        )
    if rival.shift_y and "shift_y" not in given:
        yield Doubt(
            tuple(unsure),
            "The photo may be cropped off centre, or straightened. If objects lean, use the whole "
            f"frame, or set the shift (--shift {rival.shift_x:.2f} {rival.shift_y:.2f}).",
        )


def distortion_found(k1: float) -> Doubt:
    return Doubt(
        (),
        f"Straight edges bend, so the lens is given a distortion of {k1:.2f}, which only Cycles "
        "shows. If it is the scene that curves, set the distortion (--distortion 0).",
    )


def _margins(errors: dict[str, float]) -> dict[str, float]:
    """By how much each value may well be off."""
    margins = {name: DEVIATIONS * error for name, error in errors.items()}
    if "pitch_deg" in errors and margins.get("hfov_deg", 0) > TOLERANCES_DEG["hfov_deg"]:
        margins["pitch_deg"] = PITCH_DEVIATIONS * errors["pitch_deg"]
    return margins


def find_doubts(
    evidence: CameraEvidence, reading: Reading, errors: dict[str, float], given: Collection[str]
) -> list[Doubt]:
    """Of the estimated values, whose errors are given. A named cause replaces a general doubt."""
    margins = _margins(errors)
    unsure = [name for name, margin in margins.items() if margin > TOLERANCES_DEG[name]]
    doubts = list(_of_orientation(evidence, reading, list(errors)))
    if unsure and reading.optics.rival:
        doubts += _of_rival(reading.optics.rival, unsure, given)
    explained = {name for doubt in doubts for name in doubt.values}
    for name in unsure:
        if name not in explained:
            doubts.append(Doubt((name,), ADVICE[name].format(margins[name])))
    return doubts

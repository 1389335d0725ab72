"""What may be wrong with a solved camera, in words that say what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from .evidence import PERHAPS_TURNED, CameraEvidence, Reading

TOLERANCES_DEG = {"hfov_deg": 12.0, "pitch_deg": 4.0, "roll_deg": 2.0}
DEVIATIONS = 1.4  # that must fit within a value's tolerance, for it to count as sure
ADVICE = {
    "hfov_deg": "The field of view may be off by {:.0f}°. Set it (--hfov) if you know the lens, "
    "or use the photo as the camera saved it, with its EXIF tags.",
    "pitch_deg": "The pitch may be off by {:.0f}°. If the horizon looks wrong, set it (--pitch).",
    "roll_deg": "The roll may be off by {:.0f}°. If objects lean, set it (--roll).",
}


@dataclass(frozen=True)
class Doubt:
    values: tuple[str, ...]  # those that it makes unsure
    text: str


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
    if "roll_deg" in free and (turns := evidence.turns(PERHAPS_TURNED)):
        how = "upside down" if turns == 2 else "on its side"
        roll = {1: 90, 2: 180, 3: -90}[turns]
        if evidence.turns():
            text = (
                f"The photo seems to be {how}, and is solved so; turning it upright gives a better "
                "result. If it is upright already, set the roll (--roll 0)."
            )
        else:
            text = f"The photo may be {how}. If so, turn it, or set the roll (--roll {roll})."
        yield Doubt(("pitch_deg", "roll_deg"), text)
    if "pitch_deg" in free and reading.fit.belief.is_lost:
        yield Doubt(
            tuple(free),
            "It is hard to tell which way is up. If the camera points steeply down or up, set the "
            "pitch (--pitch -90 is straight down).",
        )


def _of_optics(reading: Reading, free: list[str], is_shift_given: bool) -> Iterator[Doubt]:
    if distortion := reading.optics.distortion:
        kind = "barrel" if distortion < 0 else "pincushion"
        yield Doubt(
            ("hfov_deg",),
            f"Straight lines bend, as with {abs(distortion):.0%} {kind} distortion, so the camera "
            "fits only the middle of the picture. Correct the lens in a photo editor first.",
        )
    if reading.optics.may_be_shifted and not is_shift_given and "pitch_deg" in free:
        yield Doubt(
            ("pitch_deg",),
            "The photo may be cropped off centre, or straightened. If upright objects lean, use "
            "the whole frame, or set the shift (--shift).",
        )


def find_doubts(
    evidence: CameraEvidence, reading: Reading, errors: dict[str, float], is_shift_given: bool
) -> list[Doubt]:
    """Of the estimated values, whose errors are given. A named cause replaces a general doubt."""
    free = list(errors)
    doubts = [*_of_orientation(evidence, reading, free), *_of_optics(reading, free, is_shift_given)]
    explained = {name for doubt in doubts for name in doubt.values}
    for name, error in errors.items():
        if DEVIATIONS * error > TOLERANCES_DEG[name] and name not in explained:
            doubts.append(Doubt((name,), ADVICE[name].format(DEVIATIONS * error)))
    return doubts

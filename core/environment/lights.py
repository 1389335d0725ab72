"""The lights that stand apart from the panorama. Each kind has one converter in each writer."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, TypeAlias

Triple: TypeAlias = tuple[float, float, float]

KEY_LIGHT = "Key Light"


@dataclass(frozen=True)
class Sun:
    """A disc so far away that it lights everything from one direction."""

    kind: ClassVar[str] = "sun"

    name: str  # the same from one result to the next, so that a writer can update its lamp
    direction: Triple  # unit vector towards the light
    irradiance: Triple  # linear Rec. 709, on a surface that faces it
    radius_deg: float
    gains: tuple[float, ...] = ()  # its relative power at each of an animation's blends


@dataclass(frozen=True)
class AreaLamp:
    """A glowing square in the set, which stands for a lamp or a window."""

    kind: ClassVar[str] = "area"

    name: str
    position: Triple
    direction: Triple  # unit vector towards the light; it shines the other way
    side: float
    radiance: Triple  # linear Rec. 709


Light: TypeAlias = Sun | AreaLamp
KINDS: dict[str, type[Light]] = {Sun.kind: Sun, AreaLamp.kind: AreaLamp}


def light_to_json(light: Light) -> dict[str, Any]:
    return {"kind": light.kind, **asdict(light)}


def light_from_json(record: dict[str, Any]) -> Light:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in record.items()
    }
    return KINDS[values.pop("kind")](**values)

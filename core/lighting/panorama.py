"""The finished environment light."""

from dataclasses import dataclass, replace

from ..arrays import Array
from .glints import add_lamps
from .key import KeyLight, add_key, split_key


@dataclass(frozen=True)
class Panorama:
    """Level, 2:1, top row first, linear Rec. 709. The sources are kept apart, to be lamps."""

    dome: Array
    key: KeyLight  # the sun. In a room it has no power, and points to the strongest of `lamps`
    source: Array | None = None  # the key light's own pixels, if it was seen and not estimated
    lamps: tuple[KeyLight, ...] = ()  # a room's lamps and windows, from where objects stand
    white: float = 1  # the radiance that the plate shows as white
    key_reach: float = 1  # the share of the key light that reaches the camera, past any shade

    @classmethod
    def split(cls, radiance: Array) -> "Panorama":
        dome, key = split_key(radiance)
        return cls(dome, key, radiance - dome)

    def radiance(self) -> Array:
        """All the light that reaches the camera."""
        key = replace(self.key, irradiance=self.key_reach * self.key.irradiance)
        lit = add_key(self.dome, key) if self.source is None else self.dome + self.source
        return add_lamps(lit, self.lamps, self.white)

"""The finished environment light."""

from dataclasses import dataclass

from ..arrays import Array
from .key import KeyLight, add_key, split_key


@dataclass(frozen=True)
class Panorama:
    """Level, 2:1, top row first, linear Rec. 709. The key light is kept apart, to be a lamp."""

    dome: Array
    key: KeyLight
    source: Array | None = None  # the key light's own pixels, if it was seen and not estimated

    @classmethod
    def split(cls, radiance: Array) -> "Panorama":
        dome, key = split_key(radiance)
        return cls(dome, key, radiance - dome)

    def radiance(self) -> Array:
        return add_key(self.dome, self.key) if self.source is None else self.dome + self.source

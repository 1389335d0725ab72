"""The finished environment light."""

from dataclasses import dataclass

from .colour import Array
from .lighting.key import KeyLight, add_key, split_key


@dataclass(frozen=True)
class Panorama:
    """Level, 2:1, top row first, linear Rec. 709. The key light is kept apart, to be a lamp."""

    ambient: Array
    key: KeyLight
    source: Array | None = None  # the key light's own pixels, if it was seen and not estimated

    @classmethod
    def split(cls, radiance: Array) -> "Panorama":
        ambient, key = split_key(radiance)
        return cls(ambient, key, radiance - ambient)

    def radiance(self) -> Array:
        return (
            add_key(self.ambient, self.key) if self.source is None else self.ambient + self.source
        )

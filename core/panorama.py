"""The finished environment light."""

from dataclasses import dataclass

from .colour import Array
from .lighting.key import KeyLight, add_key


@dataclass(frozen=True)
class Panorama:
    """Level, 2:1, top row first, linear Rec. 709. The key light is kept apart, to be a lamp."""

    ambient: Array
    key: KeyLight

    def radiance(self) -> Array:
        return add_key(self.ambient, self.key)

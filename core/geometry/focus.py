"""A lens's depth of field."""

from typing import NamedTuple


class Focus(NamedTuple):
    depth: float  # metres to the plane that is sharp
    aperture: float  # the diameter of the lens's opening, in metres; 0 if all is sharp

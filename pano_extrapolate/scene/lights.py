"""The environment's lights as Blender's lamps: one converter for each kind."""

from collections.abc import Callable
from typing import Any

from mathutils import Matrix

from ..core.environment.description import Environment
from ..core.environment.lights import Sun
from .key_light import build_sun
from .owned import Owned

CONVERTERS: dict[str, Callable[[Owned, Any, Matrix, bool], None]] = {Sun.kind: build_sun}


def build_lights(owned: Owned, source: Environment, anchor: Matrix, afresh: bool) -> None:
    """Call it after the set is built. The artist's edits to a lamp stay, unless `afresh`."""
    for light in source.lights:
        CONVERTERS[light.kind](owned, light, anchor, afresh)

"""Names that differ between Blender's colour configuration and the ACES ones."""

from collections.abc import Callable

from ..core.errors import PanoError

LINEAR = ("Linear Rec.709", "Linear Rec.709 (sRGB)", "Utility - Linear - sRGB")
SRGB = ("sRGB", "sRGB Encoded Rec.709 (sRGB)", "sRGB - Texture", "Utility - sRGB - Texture")
PLAIN_VIEWS = ("Standard", "Un-tone-mapped")


def choose(assign: Callable[[str], None], names: tuple[str, ...]) -> None:
    """Assign the first of the names that the configuration has."""
    for name in names:
        try:
            return assign(name)
        except TypeError:  # the only way that Blender tells which there are
            continue
    raise PanoError(f"the colour configuration has none of these: {', '.join(names)}")

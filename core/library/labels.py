"""The labels that the surroundings can be steered to."""

from pathlib import Path

from ..gan.guide import GuideSpace
from ..io.model_file import SHIPPED
from .listing import list_places


def known_labels(model: str | None, library: str | None) -> tuple[str, ...]:
    """The model's, then the library's. It opens no picture."""
    own = GuideSpace.load(Path(model or SHIPPED)).labels
    places = list_places(Path(library)) if library else ()
    listed = {label.casefold() for place in places for label in place.labels}
    return (*own, *sorted(listed - {label.casefold() for label in own}))

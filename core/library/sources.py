"""Naming the places that a result was borrowed from, and those that it could have been."""

from dataclasses import asdict, dataclass
from typing import Any

from ..io.files import atomic
from .cache import thumbnail_path
from .index import Library
from .matching import Match
from .store import open_store


@dataclass(frozen=True)
class Borrowed:
    place: str
    turn_deg: float  # to the right, after any mirroring
    mirrored: bool


@dataclass(frozen=True)
class Sources:
    """With nothing borrowed, the library held no place of the right kind."""

    borrowed: tuple[Borrowed, ...]  # for each end of a blend, and for a repainted region
    best_few: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> str:
        if not self.borrowed:
            return "the library has no place of this kind, so the surroundings are invented"
        names = dict.fromkeys(each.place for each in self.borrowed)
        return f"the surroundings are borrowed from {' and '.join(names)}"


def _borrowed(library: Library, match: Match) -> Borrowed:
    return Borrowed(library.places[match.index].name, 360 * match.turn, match.is_mirrored)


def name_sources(library: Library, used: list[Match], best_few: list[Match]) -> Sources:
    """It also leaves a thumbnail of each of the best few in the cache, for the panel."""
    places = [library.places[match.index] for match in best_few]
    with open_store() as store:
        for place in places:
            with atomic(thumbnail_path(library.folder, place.name)) as draft:
                draft.write_bytes(store.jpeg(place.copies[0]))
    borrowed = tuple(_borrowed(library, match) for match in used)
    return Sources(borrowed, tuple(place.name for place in places))

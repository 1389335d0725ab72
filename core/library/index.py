"""A library, indexed: about 15 KB of memory for each place, whatever the size of its files."""

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
from scipy.special import softmax

from ..arrays import Array
from ..errors import PanoError, UsageError
from ..gan.guide import GuideSpace, nearest_names, tidy_label
from ..inference.runtime import Runtime
from ..io.model_file import SHIPPED
from .description import SOURCE_HEIGHT, describe, read_radiance
from .listing import Place, list_places
from .store import open_store

log = logging.getLogger(__name__)


@cache
def shipped_guides() -> GuideSpace:
    return GuideSpace.load(SHIPPED)


def _unit(vectors: Array) -> Array:
    vectors = vectors.astype(np.float32)
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)


@dataclass(frozen=True, eq=False)
class Library:
    folder: Path
    places: tuple[Place, ...]
    suns: Array  # (places, 4), and
    views: Array  # (places, headings, S): as in `Description`

    @cached_property
    def _unit_views(self) -> Array:
        return _unit(self.views)

    def likeness(self, class_token: Array) -> Array:
        """(places, headings): the cosine between a picture's class token and each view's."""
        return self._unit_views @ _unit(class_token)

    @cached_property
    def _read_labels(self) -> Array:
        guides = shipped_guides()
        whitened = guides.whiten(self.views)
        return softmax(whitened @ guides.label_weights.T + guides.label_biases, -1).mean(1)

    def reads_as(self, *labels: str) -> Array:
        """For each place, the chance that it shows any of these, by the shipped classifier."""
        wanted = {tidy_label(label).casefold() for label in labels}
        return self._read_labels[:, [name in wanted for name in shipped_guides().labels]].sum(1)

    @cached_property
    def members(self) -> dict[str, list[int]]:
        """The places that bear each label, which is in lower case."""
        found: dict[str, list[int]] = {}
        for index, place in enumerate(self.places):
            for label in place.labels:
                found.setdefault(label.casefold(), []).append(index)
        return found

    def labelled(self, label: str) -> list[int]:
        return self.members.get(tidy_label(label).casefold(), [])

    def index(self, name: str) -> int:
        """Of a place, by its name or a file's, with or without its subfolder."""
        wanted = name.replace("\\", "/").casefold()
        for prefix in ("", "/"):
            for index, place in enumerate(self.places):
                names = [each.casefold() for each in (place.name, *(c.name for c in place.copies))]
                if wanted in names or (prefix and any(n.endswith(prefix + wanted) for n in names)):
                    return index
        nearest = nearest_names(name, [place.name for place in self.places])
        raise UsageError(f"the library has no place {name!r}. Nearest: {nearest}")


def _index(
    folder: Path, places: tuple[Place, ...], runtime: Runtime
) -> Iterator[tuple[float, str]]:
    with open_store() as store:
        new = [place.copies[0] for place in places if not store.knows(place.copies[0])]
        for done, copy in enumerate(new):
            yield done / len(new), f"Indexing the library: {done + 1} of {len(new)}"
            path = folder / copy.name
            try:
                path.open("rb").close()
            except OSError as error:  # which may pass, so it is not remembered
                log.warning("Skipped %s: %s", path, error.strerror)
                continue
            try:
                radiance = read_radiance(path, SOURCE_HEIGHT)
            except PanoError as error:
                store.add_fault(copy, str(error))
                log.warning("Skipped %s", error)
            else:
                store.add(copy, describe(radiance, runtime))


def index_library(folder: Path, runtime: Runtime) -> Iterator[tuple[float, str]]:
    """Describe the files that are new or changed. Yields the share done, and what it is at."""
    return _index(folder, list_places(folder), runtime)


@lru_cache(1)
def _loaded(folder: Path, places: tuple[Place, ...], runtime: Runtime) -> Library:
    deque(_index(folder, places, runtime), 0)
    with open_store() as store:
        known = [place for place in places if store.knows(place.copies[0])]
        usable = tuple(place for place in known if not store.fault(place.copies[0]))
        if not usable:
            cause = f" ({store.fault(known[0].copies[0])})" if known else ""
            raise UsageError(f"the library {folder} holds no 2:1 panorama that can be read{cause}")
        suns, views = zip(*(store.sun_and_views(place.copies[0]) for place in usable), strict=True)
    size = len(shipped_guides().centre)  # an older index holds more after each class token
    class_tokens = np.stack([each[:, :size] for each in views])
    return Library(folder, usable, np.stack(suns, dtype=np.float32), class_tokens)


def open_library(folder: Path, runtime: Runtime) -> Library:
    """As the folder is now. It is indexed first, if `index_library` has left anything to do."""
    return _loaded(folder.absolute(), list_places(folder), runtime)

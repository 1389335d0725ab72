"""Finding and reading a studio's panoramas, with their labels."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..arrays import Array
from ..errors import PanoError
from ..gan.hdri import read_panorama
from ..geometry import sphere
from ..io.files import stamp
from ..library.listing import HDR_SUFFIXES, find_manifest, list_places, read_manifest, split_labels

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
SPLITS = ("train", "validation", "test")
WIDEST_NEEDED = 4096  # of a place that comes in several sizes
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    path: Path
    labels: tuple[str, ...]

    @property
    def is_hdr(self) -> bool:
        return self.path.suffix.lower() in HDR_SUFFIXES

    def fingerprint(self, variant: int = 0) -> str:
        """A name for cached results, which changes when the file does."""
        key = self.path.resolve(), stamp(self.path), variant
        return hashlib.sha256(repr(key).encode()).hexdigest()[:20]

    def read(self, tallest: int) -> Array:
        pixels = read_panorama(self.path)
        return sphere.resize(pixels, min(len(pixels), tallest))


def _listed(manifest: Path, held_out: bool) -> Iterator[Entry]:
    for line, row in read_manifest(manifest):
        split = row.get("split", "").strip().lower() or "train"
        where = f"{manifest}, line {line}"
        if split not in SPLITS:
            raise PanoError(f"{where}: the split {split!r} is none of {', '.join(SPLITS)}")
        if "\0" in row["file"]:
            raise PanoError(f"{where}: that is no file name")
        if row["file"] and (split != "train") == held_out:
            yield Entry(manifest.parent / row["file"], split_labels(row["labels"]))


def _found(folder: Path) -> Iterator[Entry]:
    """As a library lists them: each place once, and without its preview."""
    for place in list_places(folder):
        yield Entry(folder / place.copy_for(WIDEST_NEEDED).name, place.labels)


def find_panoramas(folders: Iterable[Path], held_out: bool = False) -> list[Entry]:
    """The training or the other rows of each manifest.csv; or pictures, labelled by subfolder."""
    entries: list[Entry] = []
    for folder in folders:
        manifest = find_manifest(folder)
        found = list(_listed(manifest, held_out) if manifest else _found(folder))
        if not found:
            raise PanoError(f"{folder} holds no panoramas to {'test' if held_out else 'train'} on")
        entries += found
    return entries


def readable(entries: Iterable[Entry], tallest: int) -> Iterator[tuple[Entry, Array]]:
    """Each entry with its pixels. Unusable files are named and skipped."""
    for entry in entries:
        try:
            yield entry, entry.read(tallest)
        except PanoError as error:
            log.warning("Skipped %s", error)

"""Which places a folder holds, and their labels. It opens no picture."""

import csv
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ..errors import PanoError, UsageError
from ..gan.guide import tidy_label
from .poly_haven_names import POLY_HAVEN_MANIFEST

MANIFEST = "manifest.csv"
MANIFESTS = (POLY_HAVEN_MANIFEST, MANIFEST)
DELIMITERS = ",;\t"
MOST_TITLE_LINES = 20
SUFFIXES = (".exr", ".hdr", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp")
HDR_SUFFIXES = (".exr", ".hdr")
MOST_FILES = 200_000  # of any kind; more is a whole disk, picked by mistake
SIZE_IN_NAME = re.compile(r"[_ -](\d{1,2})k$", re.IGNORECASE)  # as in `meadow_4k.exr`
PIXELS_PER_K = 1024


@dataclass(frozen=True)
class Copy:
    """One file of a place."""

    name: str  # its path in the library, with forward slashes
    stamp: tuple[int, int]  # size and time
    stated_width: int  # by its name; 0 if that does not say

    @property
    def is_hdr(self) -> bool:
        return self.name.lower().endswith(HDR_SUFFIXES)


@dataclass(frozen=True)
class Place:
    """One panorama, perhaps in several sizes."""

    name: str  # its path in the library, without the size and the suffix
    copies: tuple[Copy, ...]  # smallest first
    labels: tuple[str, ...]

    def copy_for(self, width: int) -> Copy:
        """The smallest that is wide enough, or else the largest."""
        return next((each for each in self.copies if each.stated_width >= width), self.copies[-1])


def find_manifest(folder: Path, name: str = MANIFEST) -> Path | None:
    """In any case of letters, as Windows and macOS would find it."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else ()
    return next((path for path in paths if path.name.lower() == name), None)


def _header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The line that names the columns, below any title: its index, its delimiter and the names."""
    for (index, line), delimiter in product(enumerate(lines), DELIMITERS):
        names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter))]
        if {"file", "labels"} <= set(names):
            return index, delimiter, names
    return None


def read_manifest(manifest: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row, after its line number. Columns are in lower case; files have forward slashes."""
    try:
        with manifest.open(newline="", encoding="utf-8-sig") as file:
            lines = file.readlines()
        if not (header := _header(lines[:MOST_TITLE_LINES])):
            raise PanoError(f"{manifest}: its first line must name the columns file and labels")
        index, delimiter, names = header
        rows = csv.DictReader(lines[index + 1 :], names, restval="", delimiter=delimiter)
        for row in rows:
            row["file"] = row["file"].strip().replace("\\", "/").removeprefix("./")
            yield index + 1 + rows.line_num, row
    except (UnicodeDecodeError, csv.Error) as error:
        raise PanoError(f"{manifest} is not a CSV file in UTF-8: {error}") from error


def _composed(text: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", text)


def split_labels(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(tidy_label, re.split("[;,]", _composed(cell)))))


def _name_and_width(file_name: str) -> tuple[str, int]:
    stem = file_name.rpartition(".")[0]
    size = SIZE_IN_NAME.search(stem)
    return (stem[: size.start()], PIXELS_PER_K * int(size[1])) if size else (stem, 0)


def _pictures(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Links are followed, but no folder is entered twice."""
    entered: set[str] = set()
    count = 0
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in entered:
            folders.clear()
            continue
        entered.add(real)
        if (count := count + len(files)) > MOST_FILES:
            raise UsageError(
                f"{folder} holds over {MOST_FILES:,} files: pick the HDRIs' own folder"
            )
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for name in files:
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                try:
                    yield prefix + name, os.stat(f"{parent}/{name}")  # noqa: PTH116 - for speed
                except FileNotFoundError:  # a broken link, or a file that has just been moved
                    continue


def _listed_labels(folder: Path, prefixes: set[str]) -> dict[str, tuple[str, ...]]:
    """By place, from the manifests in these subfolders."""
    labels = {}
    for prefix, manifest in product(sorted(prefixes), MANIFESTS):
        if path := find_manifest(folder / prefix, manifest):
            for _, row in read_manifest(path):
                name, _ = _name_and_width(prefix + row["file"])
                labels[_composed(name)] = split_labels(row["labels"])
    return labels


def list_places(folder: Path) -> tuple[Place, ...]:
    """By name. Labels come from manifests, and from the subfolder that a file is in."""
    if not folder.is_dir():
        raise UsageError(f"the library {folder} is no folder")
    copies = defaultdict(list)
    for file_name, status in _pictures(folder):
        name, width = _name_and_width(file_name)
        copies[name].append(Copy(file_name, (status.st_size, status.st_mtime_ns), width))
    listed = _listed_labels(folder, {"", *(name[: name.rfind("/") + 1] for name in copies)})
    places = []
    for name, found in sorted(copies.items()):
        # A JPEG beside an HDRI of the same name is its preview.
        best = [each for each in found if each.is_hdr] or found
        best.sort(key=lambda each: (each.stated_width, each.stamp, each.name))
        subfolder = map(tidy_label, _composed(name).split("/")[-2:-1])
        places.append(Place(name, tuple(best), (*listed.get(_composed(name), ()), *subfolder)))
    return tuple(places)

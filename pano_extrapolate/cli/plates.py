"""Which plates a run takes, and which folder each one's results go to."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path

from ..core.errors import PanoError, UsageError
from ..core.plate import is_clip, is_picture
from ..core.plate.sequence import plain_stem
from ..core.stages import STAGES
from ..outputs.keys import identity
from ..outputs.ledger import FRAMES, Ledger

OUTPUT_NAMES = {name for stage in STAGES for name in (*stage.files, *stage.optional_files)}
# What cameras, editors and file managers leave beside photos.
SIDECAR_SUFFIXES = (".xmp", ".aae", ".dop", ".pp3")
SIDECAR_NAMES = ("thumbs.db", "desktop.ini")


def _is_sidecar(path: Path) -> bool:
    return path.suffix.lower() in SIDECAR_SUFFIXES or path.name.lower() in SIDECAR_NAMES


def _pictures_in(folder: Path, out: Path, report: Callable[[str], None]) -> list[Path]:
    """All else that a file manager shows there is reported, but for sidecars and our results."""
    pictures = []
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir():
            if out.resolve() not in (path.resolve(), folder.resolve()):
                report(f"left out {path}: a folder within a folder")
        elif not _is_sidecar(path):
            if is_picture(path):
                pictures.append(path)
            elif is_clip(path):
                report(f"left out {path}: a movie is taken only if it is named itself")
            else:
                report(f"left out {path}: not a picture")
    if not pictures:
        raise UsageError(f"{folder} holds no pictures")
    return pictures


def find_plates(arguments: Iterable[Path], out: Path, report: Callable[[str], None]) -> list[Path]:
    """Files as given, and each folder's pictures; each of them once."""
    plates: dict[Path, Path] = {}
    for argument in arguments:
        for path in _pictures_in(argument, out, report) if argument.is_dir() else [argument]:
            plates.setdefault(path.resolve(), path)
    return list(plates.values())


def _folded(name: str) -> str:
    """The same for names that Windows or macOS would take for the same."""
    return unicodedata.normalize("NFC", name).casefold().rstrip(". ")


class Folders:
    """`out/stem`. Another plate with that stem, in this run or any other, gets `stem-2`."""

    def __init__(self, plates: list[Path], out: Path) -> None:
        self.out = out
        self._stems = {_folded(plain_stem(plate)) for plate in plates}
        self._taken = {""}  # a stem of dots alone names no new folder
        self.of: dict[Path, Path] = {}
        for plate in plates:
            self.assign(plate)

    def _names(self, plate: Path) -> Iterator[str]:
        stem = plain_stem(plate)
        yield stem
        for number in count(2):
            if _folded(name := f"{stem}-{number}") not in self._stems:
                yield name

    def _is_free(self, name: str, plate: Path) -> bool:
        if _folded(name) in self._taken:
            return False
        try:
            ledger = Ledger(self.out / name)
            return not (ledger.plate and ledger.is_anothers(identity(plate)))
        except (PanoError, OSError):  # which is reported when the plate's turn comes
            return True

    def assign(self, plate: Path) -> None:
        """Give the plate the next folder that is free."""
        name = next(name for name in self._names(plate) if self._is_free(name, plate))
        self._taken.add(_folded(name))
        self.of[plate] = self.out / name

    def check_spares(self, inputs: Iterable[Path]) -> None:
        targets = {folder.resolve() for folder in self.of.values()}
        for path in map(Path.resolve, inputs):
            is_frame = path.parent.name == FRAMES and path.parent.parent in targets
            if is_frame or (path.parent in targets and path.name.casefold() in OUTPUT_NAMES):
                raise UsageError(
                    f"{path} is an input and would be overwritten: "
                    "rename it, or choose another folder"
                )

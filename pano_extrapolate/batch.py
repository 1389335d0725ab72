"""Many plates in one run: each gets a folder of its own, and a bad one stops no other."""

import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from tqdm import tqdm

from .api import STAGE_FILES
from .core.errors import PanoError, UsageError
from .core.plate import SUFFIXES

OUTPUT_NAMES = {name for names in STAGE_FILES.values() for name in names}


def find_plates(arguments: Iterable[Path]) -> list[Path]:
    """Files as given, and each folder's pictures, without hidden files or sidecars."""
    plates: dict[Path, Path] = {}
    for argument in arguments:
        found = [argument]
        if argument.is_dir():
            visible = (path for path in sorted(argument.glob("[!.]*")) if path.is_file())
            found = [path for path in visible if path.suffix.lower() in SUFFIXES]
            if not found:
                raise UsageError(f"{argument} holds no pictures")
        for path in found:
            plates.setdefault(path.resolve(), path)
    return list(plates.values())


def assign_folders(plates: list[Path], out: Path) -> dict[Path, Path]:
    """`out/stem`. A later plate with the same stem, on any file system, gets `stem-2`."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    stems, folders = {key(plate.stem) for plate in plates}, {}
    taken: set[str] = set()
    for plate in plates:
        name, number = plate.stem, 1
        while key(name) in taken or (number > 1 and key(name) in stems) or not name.strip("."):
            number += 1
            name = f"{plate.stem}-{number}"
        taken.add(key(name))
        folders[plate] = out / name
    return folders


def check_inputs_are_safe(inputs: Iterable[Path], folders: Iterable[Path]) -> None:
    targets = {folder.resolve() for folder in folders}
    for path in map(Path.resolve, inputs):
        if path.parent in targets and path.name.casefold() in OUTPUT_NAMES:
            raise UsageError(f"{path} is an input and would be overwritten: choose another folder")


def run_batch(
    folders: dict[Path, Path], job: Callable[[Path, Path], None], report: Callable[[str], None]
) -> int:
    """Run `job(plate, folder)` for each plate. Returns how many failed."""
    failed = 0
    for plate, folder in tqdm(folders.items(), unit="plate", disable=len(folders) == 1):
        try:
            job(plate, folder)
        except Exception as error:  # whatever it is, the other plates are still done
            failed += 1
            cause = str(error) if isinstance(error, PanoError | OSError) else repr(error)
            with tqdm.external_write_mode():
                report(cause if cause.startswith(str(plate)) else f"{plate}: {cause}")
    return failed

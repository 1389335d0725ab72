"""Noticing that a file which an option names has changed, without reading it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .errors import PanoError
from .io.files import stamp
from .library.listing import list_places
from .options import Options
from .plate.sequence import is_sequence, numbered_files


def _files(path: Path) -> Iterable[Path]:
    if path.is_dir():
        return sorted(path.glob("[!.]*"))
    if is_sequence(path):
        with suppress(PanoError, OSError):  # whatever reads it will say why
            return numbered_files(path).values()
    return [path]


def file_stamps(path: Path) -> dict[str, tuple[int, int] | None]:
    """By name: of a folder's files, or of a numbered sequence's; or else of that one."""
    return {each.name: stamp(each) for each in _files(path)}


def _stamps(option: str, path: Path) -> object:
    return list_places(path) if option == "library" and path.is_dir() else file_stamps(path)


def input_stamps(options: Options) -> dict[str, object]:
    """By the option's name. Each changes when a file is changed, added or removed."""
    paths = options.paths()
    return {name: [_stamps(name, path) for path in paths[name]] for name in paths}

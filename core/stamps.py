"""Noticing that a file which an option names has changed, without reading it."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from .io.files import stamp
from .library.listing import list_places
from .options import Options


def _files(path: Path) -> Iterable[Path]:
    """Those of a folder, or of a numbered sequence; or else that one."""
    if path.is_dir():
        return path.glob("[!.]*")
    if "#" in path.name:
        return path.parent.glob(re.sub("#+", "*", glob.escape(path.name)))
    return [path]


def _stamps(option: str, path: Path) -> object:
    if option == "library" and path.is_dir():
        return list_places(path)
    return [(each.name, stamp(each)) for each in sorted(_files(path))]


def input_stamps(options: Options) -> dict[str, object]:
    """By the option's name. Each changes when a file is changed, added or removed."""
    paths = options.paths()
    return {name: [_stamps(name, path) for path in paths[name]] for name in paths}

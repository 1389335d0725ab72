"""Noticing that a file which an option names has changed, without reading it."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from ..options import Options
from .files import stamp

Stamps = list[tuple[str, tuple[int, int] | None]]


def _files(path: Path) -> Iterable[Path]:
    """A folder's, with its subfolders' but no hidden ones; a numbered sequence's; or that one."""
    if path.is_dir():
        return path.rglob("[!.]*.*")
    if "#" in path.name:
        return path.parent.glob(re.sub("#+", "*", glob.escape(path.name)))
    return [path]


def _stamps(path: Path) -> Stamps:
    return [(each.name, stamp(each)) for each in sorted(_files(path))]


def input_stamps(options: Options) -> dict[str, list[Stamps]]:
    """By the option's name."""
    return {name: [*map(_stamps, paths)] for name, paths in options.paths().items()}

"""Noticing that a file which an option names has changed, without reading it."""

from pathlib import Path

from ..options import Options
from .files import stamp

Stamps = list[tuple[str, tuple[int, int] | None]]


def _stamps(path: Path) -> Stamps:
    """Of a file, or of the files in a folder and below it that are not hidden."""
    if not path.is_dir():
        return [(path.name, stamp(path))]
    return [(each.name, stamp(each)) for each in sorted(path.rglob("[!.]*.*"))]


def input_stamps(options: Options) -> dict[str, list[Stamps]]:
    """By the option's name."""
    return {name: [*map(_stamps, paths)] for name, paths in options.paths().items()}

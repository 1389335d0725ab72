"""A copy of the source as a wheel lays it out, for tools that a checkout would mislead."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@contextmanager
def installed_shape() -> Iterator[Path]:
    """A folder with `scripts`, and `pano_extrapolate` holding the other top-level packages."""
    unwanted = shutil.ignore_patterns("__pycache__", "weights")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("pano_extrapolate", "scripts"):
            shutil.copytree(ROOT / name, Path(scratch, name), ignore=unwanted)
        for name in ("core", "operators", "panels"):
            shutil.copytree(ROOT / name, Path(scratch, "pano_extrapolate", name), ignore=unwanted)
        yield Path(scratch)

"""Where a library's index and thumbnails are kept. It imports nothing heavy."""

import hashlib
import os
import sys
from pathlib import Path

CACHE_VARIABLE = "PANO_EXTRAPOLATE_CACHE"


def cache_folder() -> Path:
    """In the user's own cache, as a library may be read-only, or shared."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen)
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    given = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(given or Path.home() / usual, "pano_extrapolate")


def thumbnail_path(library: Path, place: str) -> Path:
    """A 2:1 JPEG, which exists once the place has been among a result's best few."""
    name = hashlib.sha256(repr((str(library.resolve()), place)).encode()).hexdigest()[:24]
    return cache_folder() / "thumbnails" / f"{name}.jpg"

"""Telling a new photo from the one that the rig was built for."""

from functools import lru_cache
from pathlib import Path

import bpy

from ..scene.owned import has_rig, plate_id
from .preferences import absolute


def is_other_photo(scene: bpy.types.Scene, filepath: str) -> bool:
    """By content, so that the same photo in another folder is no new one."""
    path = Path(absolute(filepath) or "")
    if not (has_rig(scene) and path.is_file()):
        return False
    status = path.stat()
    try:
        return _identity(path, status.st_size, status.st_mtime_ns) != plate_id(scene)
    except OSError:  # the button will say why
        return False


@lru_cache(maxsize=8)
def _identity(path: Path, _size: int, _time: int) -> str:
    """Each preview asks, and a photo can be large."""
    from ..core.io.files import digest

    return digest(path)

"""Telling a new photo from the one that the rig was built for."""

from functools import lru_cache
from pathlib import Path

import bpy

from ..core.errors import PanoError
from ..scene.owned import has_rig, plate_id
from .preferences import absolute


def is_other_photo(scene: bpy.types.Scene, filepath: str) -> bool:
    """By content, so that the same photo in another folder is no new one."""
    if not (has_rig(scene) and filepath):
        return False
    try:
        return _identity(Path(absolute(filepath) or "")) != plate_id(scene)
    except (OSError, PanoError):  # the button will say why
        return False


def _identity(path: Path) -> str:
    from ..core.io.files import stamp
    from ..core.plate import plate_digest

    return _remembered(path, stamp(path)) if path.is_file() else plate_digest(path)


@lru_cache(maxsize=8)
def _remembered(path: Path, _stamp: object) -> str:
    """Each preview asks, and a photo can be large."""
    from ..core.plate import plate_digest

    return plate_digest(path)

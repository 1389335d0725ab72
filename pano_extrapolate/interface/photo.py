"""Telling a new photo from the one that the rig was built for."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import bpy

from ..core.errors import PanoError
from ..scene.owned import RECORD, has_rig, plate_id
from .preferences import absolute

PHOTO_FILES = "plate_files"  # in the rig's record


class PhotoFiles(NamedTuple):
    """What can be told without reading them. Blender waits, and a movie can be gigabytes."""

    size: int  # in bytes, of them all
    stamp: str  # a digest of their place, names, sizes and times

    @classmethod
    def of(cls, path: Path) -> "PhotoFiles":
        from ..core.stamps import file_stamps

        stamps = file_stamps(path)
        size = sum(size for size, _time in filter(None, stamps.values()))
        return cls(size, hashlib.sha256(repr((path, stamps)).encode()).hexdigest())

    @classmethod
    def of_rig(cls, scene: bpy.types.Scene) -> "PhotoFiles | None":
        stored = scene[RECORD].get(PHOTO_FILES)
        return cls(*json.loads(stored)) if stored and plate_id(scene) else None

    def store(self, scene: bpy.types.Scene) -> None:
        scene[RECORD][PHOTO_FILES] = json.dumps(self)


def is_other_photo(scene: bpy.types.Scene, filepath: str) -> bool:
    """By content, so that the same photo in another folder is no new one."""
    if not (has_rig(scene) and filepath):
        return False
    from ..core.plate import plate_digest

    path = Path(absolute(filepath) or "")
    try:
        now = PhotoFiles.of(path)
        if then := PhotoFiles.of_rig(scene):
            if now == then:
                return False
            if now.size not in (0, then.size):
                return True
        return plate_digest(path) != plate_id(scene)
    except (OSError, PanoError):  # the button will say why
        return False

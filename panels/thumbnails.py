"""Small pictures of a library's places, as icons."""

from pathlib import Path
from typing import Any

import bpy.utils.previews

from ..core.library.cache import thumbnail_path

NO_ICON = 0
_collections: list[Any] = []


def place_icon(library: str, place: str) -> int:
    (icons,) = _collections
    path = thumbnail_path(Path(library), place)
    if path.name not in icons and path.is_file():
        icons.load(path.name, str(path), "IMAGE")
    return icons[path.name].icon_id if path.name in icons else NO_ICON


def register() -> None:
    _collections.append(bpy.utils.previews.new())


def unregister() -> None:
    bpy.utils.previews.remove(_collections.pop())

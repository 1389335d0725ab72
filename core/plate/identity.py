"""What a plate is, and a name for its content, without decoding it."""

import hashlib
from functools import lru_cache
from pathlib import Path

from ..io.files import digest, stamp
from .clip import MOST_FRAMES
from .failures import causes_named
from .formats import container_of
from .sequence import is_sequence, numbered_files


def is_clip(path: Path) -> bool:
    return is_sequence(path) or container_of(path) is not None


@lru_cache(maxsize=MOST_FRAMES)
def _remembered(path: Path, _stamp: object) -> str:
    """A clip can be gigabytes, and each move of a slider asks again."""
    return digest(path)


def plate_digest(path: Path) -> str:
    """Of a still, a movie, or all the files of a sequence with their numbers."""
    if not is_clip(path):
        return digest(path)
    if not is_sequence(path):
        return _remembered(path.absolute(), stamp(path))
    with causes_named(path):
        files = numbered_files(path.absolute())
        digests = [(number, _remembered(file, stamp(file))) for number, file in files.items()]
    return hashlib.sha256(repr(digests).encode()).hexdigest()

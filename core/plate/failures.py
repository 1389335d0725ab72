"""One kind of message for all that can go wrong in reading a file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import PanoError


class UnreadableFile(PanoError):
    """Its message names the file."""


@contextmanager
def causes_named(path: Path) -> Iterator[None]:
    """Turn any failure into a `PanoError` that names the file and the cause."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnreadableFile:
        raise
    except PanoError as error:
        raise UnreadableFile(f"{path}: {error}") from None
    except Exception as error:  # each decoder has its own exceptions
        detail = " ".join(str(error).split())
        reason = getattr(error, "strerror", None)  # FFmpeg's errors have one too
        damage = f"the file is truncated or damaged ({reason or detail})"
        cause = reason if reason and isinstance(error, OSError) else damage
        raise UnreadableFile(f"{path}: {cause}") from None

"""The index on disk: one SQLite file, for all libraries.

Each description is saved as soon as it is made, so indexing resumes, and runs can share it.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import PanoError
from .cache import CACHE_VARIABLE, cache_folder
from .description import HEADINGS, Description
from .listing import Copy

FILE_NAME = "library-1.sqlite"  # the number changes with what a description holds
LOCK_SECONDS = 60
SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS panoramas
        (key BLOB PRIMARY KEY, fault TEXT, sun BLOB, views BLOB, thumbnail BLOB);
"""


def _key(copy: Copy) -> bytes:
    """It changes with the file, and not when the whole library is moved."""
    return hashlib.sha256(repr((copy.name, copy.stamp)).encode()).digest()


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def _row(self, columns: str, copy: Copy) -> tuple:
        query = f"SELECT {columns} FROM panoramas WHERE key = ?"
        return self.database.execute(query, [_key(copy)]).fetchone()

    def _write(self, copy: Copy, *values: object) -> None:
        self.database.execute("REPLACE INTO panoramas VALUES (?,?,?,?,?)", [_key(copy), *values])

    def knows(self, copy: Copy) -> bool:
        return self._row("1", copy) is not None

    def add(self, copy: Copy, description: Description) -> None:
        sun = description.sun.astype(np.float16)
        views = description.views.astype(np.float16)
        _, thumbnail = cv2.imencode(".jpg", description.thumbnail[..., ::-1])
        self._write(copy, None, sun.tobytes(), views.tobytes(), thumbnail.tobytes())

    def add_fault(self, copy: Copy, fault: str) -> None:
        """So that a file that is no panorama is opened only once."""
        self._write(copy, fault.encode(errors="replace").decode(), None, None, None)

    def fault(self, copy: Copy) -> str | None:
        return self._row("fault", copy)[0]

    def sun_and_views(self, copy: Copy) -> tuple[Array, Array]:
        sun, views = (np.frombuffer(blob, np.float16) for blob in self._row("sun, views", copy))
        return sun, views.reshape(HEADINGS, -1)

    def jpeg(self, copy: Copy) -> bytes:
        return self._row("thumbnail", copy)[0]

    def thumbnail(self, copy: Copy) -> NDArray[np.uint8]:
        return cv2.imdecode(np.frombuffer(self.jpeg(copy), np.uint8), cv2.IMREAD_COLOR_RGB)


@contextmanager
def open_store() -> Iterator[Store]:
    path = cache_folder() / FILE_NAME
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)
        with closing(connection) as database:
            database.executescript(SCHEMA)
            yield Store(database)
    except (OSError, sqlite3.Error) as error:
        raise PanoError(
            f"the library's index, {path}, cannot be used: {error}. "
            f"Delete it, or set {CACHE_VARIABLE} to another folder"
        ) from error

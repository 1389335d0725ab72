"""What a plate's folder holds, and what from: so a batch resumes, and nothing is stale or lost.

A file is replaced only if we wrote it, from the same picture, with the same release. Anything
else in its place is kept: as `NAME-edited` if it is someone's work, in `outdated/` if it is ours.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from ..core.errors import PanoError
from ..core.io.files import digest, unused_path
from ..core.stages import STAGES, Stage
from . import ledger_file
from .ledger_file import Entry

OUTDATED = "outdated"
LOCK = ".ledger.lock"
DRAFTS = ".ledger.drafts"
DRAFTS_KEY = ".key"
FRAMES = "composite"  # the folder of a clip's frames
NO_ENTRY = Entry(key=None, origin=None, files={})


class Ledger:
    """Anyone may read one. To write, get it from `Ledger.locked`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plate, self.entries = ledger_file.read(folder)

    @classmethod
    @contextmanager
    def locked(cls, folder: Path) -> Iterator["Ledger"]:
        """Wait until no other run is writing to the folder, and keep the others out."""
        with ExitStack() as held:
            with _naming(folder):
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(folder / LOCK))
            yield cls(folder)

    def is_anothers(self, identity: list[str]) -> bool:
        """A plate keeps its folder if either its place or its content is still the same."""
        return bool(self.plate) and set(identity).isdisjoint(self.plate)

    def holds(self, stage: Stage, key: str) -> bool:
        """Whether the stage's files are there, as they would be made now."""
        entry = self.entries.get(stage.name, NO_ENTRY)
        return entry.key == key and all(self._is_ours(name, entry) for name in entry.files)

    @contextmanager
    def writing(self, stage: Stage, key: str | None, origin: str) -> Iterator[Path]:
        """Yield a folder. Once it is filled, its files become the stage's, and not before.

        A `key` of None says that the options are not known, so that no later run trusts it. The
        folder is empty, but for any frames that a stopped run has rendered under the same key.
        """
        drafts = self.folder / DRAFTS
        with _naming(self.folder):
            _prepare(drafts, key)
        try:
            yield drafts
            with _naming(self.folder):
                (drafts / DRAFTS_KEY).unlink()
                self._take_in(drafts, stage, key, origin)
        except PanoError as error:
            error.args = (str(error).replace(str(drafts), str(self.folder)),)
            raise
        finally:
            if not _can_resume(drafts, key):
                shutil.rmtree(drafts, ignore_errors=True)

    def _take_in(self, drafts: Path, stage: Stage, key: str | None, origin: str) -> None:
        paths = sorted(path for path in drafts.rglob("*") if path.is_file())
        new = Entry(key, origin, {p.relative_to(drafts).as_posix(): digest(p) for p in paths})
        old = self.entries.get(stage.name, NO_ENTRY)
        for name in old.files.keys() - new.files.keys():
            self._set_aside(name, old)
        for name in new.files:
            self._make_way(name, old, new)
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (drafts / name).replace(self.folder / name)
        self.entries[stage.name] = new
        self._save()

    def _make_way(self, name: str, old: Entry, new: Entry) -> None:
        path = self.folder / name
        if self._is_ours(name, old):
            if old.origin != new.origin:
                self._set_aside(name, old)
        elif path.is_file() and not self._is_ours(name, new):
            path.rename(unused_path(_edited(path)))

    def retire(self, last: Stage, remade: dict[Stage, str | None], origin: str) -> None:
        """Set aside the stages after a run's last, if they will not fit those that it remakes."""
        changes = any(
            key is not None and self.entries[stage.name].key != key
            for stage, key in remade.items()
            if stage.name in self.entries
        )
        for stage in STAGES[STAGES.index(last) + 1 :]:
            entry = self.entries.get(stage.name)
            if entry and (changes or entry.origin != origin):
                with _naming(self.folder):
                    for name in entry.files:
                        self._set_aside(name, entry)
                del self.entries[stage.name]

    def _is_ours(self, name: str, entry: Entry) -> bool:
        """Whether the file is there, as the entry has it."""
        path = self.folder / name
        return path.is_file() and digest(path) == entry.files.get(name)

    def _set_aside(self, name: str, entry: Entry) -> None:
        """Move a file to `outdated/`, where nothing is ever replaced by something else."""
        path = self.folder / name
        if not path.is_file():
            return
        target = self.folder / OUTDATED / name
        if not self._is_ours(name, entry):
            target = _edited(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        is_there_already = target.is_file() and digest(target) == digest(path)
        path.replace(target if is_there_already else unused_path(target))

    def _save(self) -> None:
        ledger_file.write(self.folder, self.plate, self.entries)


def _can_resume(drafts: Path, key: str | None) -> bool:
    record = drafts / DRAFTS_KEY
    return (drafts / FRAMES).is_dir() and record.is_file() and record.read_text() == key


def _prepare(drafts: Path, key: str | None) -> None:
    """Clear away what a killed run has left, but for frames that are whole and still right."""
    if _can_resume(drafts, key):
        for path in [*drafts.iterdir(), *(drafts / FRAMES).glob(".*")]:
            if path.is_file() and path.name != DRAFTS_KEY:
                path.unlink()
        return
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir()
    (drafts / DRAFTS_KEY).write_text(key or "")


def _edited(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-edited")


@contextmanager
def _naming(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PanoError(f"{folder} could not be written: {error.strerror or error}") from error

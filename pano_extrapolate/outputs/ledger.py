"""What a plate's folder holds, and what from: so a batch resumes, and nothing is stale or lost."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import PanoError
from ..core.io.files import digest, stamp, unused_path, write_json
from ..core.options import STAGE_OPTIONS, Options

FILE_NAME = ".ledger.json"
OUTDATED = "outdated"


def _hashed(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def _stamps(path: Path) -> list[tuple[int, int] | None]:
    """Of a file, or of the files in a folder."""
    return [stamp(each) for each in (path, *sorted(path.glob("*")))]


@cache
def _release() -> str:
    """It changes with our code and our weights."""
    from .. import core

    folders = {Path(__file__).parents[1], Path(core.__file__).parent}
    paths = (path for folder in folders for path in folder.rglob("*"))
    return _hashed(
        [stamp(path) for path in sorted(paths) if path.suffix in (".py", ".safetensors")]
    )


def stage_keys(options: Options, subject: str, samples: int) -> dict[str, str]:
    """For each stage, a name for all that its files depend on, but for the plate."""
    keys, key = {}, _release()
    files = {name: _stamps(path) for name, path in options.files().items()}
    for stage, names in STAGE_OPTIONS.items():
        keys[stage] = key = _hashed((key, [(getattr(options, n), files.get(n)) for n in names]))
    return keys | {"composite": _hashed((key, subject, stamp(Path(subject)), samples))}


def _identity(plate: Path) -> list[str]:
    """Hashes of its place and of its content, so that a ledger gives no path away."""
    return [_hashed(plate.resolve()), digest(plate)]


def _edited(path: Path) -> Path:
    return unused_path(path.with_stem(f"{path.stem}-edited"))


class Ledger:
    """For each stage, its key, and the size and time of each of its files."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.plate, self.stages = folder, list[str](), dict[str, Any]()
        with suppress(OSError, ValueError, KeyError, TypeError):  # then all is made again
            saved = json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))
            self.stages = {name: (key, dict(files)) for name, key, files in saved["stages"]}
            self.plate = [*map(str, saved["plate"])]

    def is_anothers(self, plate: Path) -> bool:
        """A plate that was moved, or else retouched, is still the same plate."""
        return bool(self.plate) and plate.is_file() and not {*_identity(plate)} & {*self.plate}

    def needs(self, plate: Path, keys: dict[str, str]) -> dict[str, str]:
        """Those stages whose files are not as they would be made now, with this plate's keys."""
        self.plate = _identity(plate)
        wanted = {stage: _hashed((key, self.plate[1])) for stage, key in keys.items()}
        return {stage: key for stage, key in wanted.items() if not self._holds(stage, key)}

    def _holds(self, stage: str, key: str) -> bool:
        made_with, files = self.stages.get(stage, (None, {}))
        return made_with == key and all(self._is_ours(*file) for file in files.items())

    def _is_ours(self, name: str, recorded: object) -> bool:
        """Whether the file is there, as we wrote it."""
        now = stamp(self.folder / name)
        return now is not None and list(now) == recorded

    @contextmanager
    def writing(self, stage: str, key: str | None, names: list[str]) -> Iterator[None]:
        """Make way for a stage's files, keeping any that is not our own work; then record them."""
        _, earlier = self.stages.get(stage, (None, {}))
        self._set_aside({name: was for name, was in earlier.items() if name not in names})
        for name in names:
            if (path := self.folder / name).is_file() and not self._is_ours(
                name, earlier.get(name)
            ):
                path.rename(_edited(path))
        try:
            yield
        except BaseException:
            with suppress(PanoError):
                self._note(stage, None, names)
            raise
        self._note(stage, key, names)

    def _note(self, stage: str, key: str | None, names: list[str]) -> None:
        stamps = {name: list(now) for name in names if (now := stamp(self.folder / name))}
        self.stages[stage] = key, stamps
        stages = [(name, *entry) for name, entry in self.stages.items() if entry[1]]
        if stages:
            write_json(self.folder / FILE_NAME, {"plate": self.plate, "stages": stages})

    def retire(self, needed: dict[str, str], later_stages: list[str]) -> None:
        """Set later stages aside if they rest on one that is about to change."""
        if any(self.stages.get(stage, (key,))[0] != key for stage, key in needed.items()):
            for stage in later_stages:
                self._set_aside(self.stages.pop(stage, (None, {}))[1])

    def _set_aside(self, files: dict[str, list[int]]) -> None:
        """Our own older files there are replaced, but never one that someone has saved over."""
        for name, was in files.items():
            if (path := self.folder / Path(name).name).is_file():
                target = self.folder / OUTDATED / path.name
                target.parent.mkdir(exist_ok=True)
                path.replace(target if self._is_ours(path.name, was) else _edited(target))

"""`.ledger.json`, in each of its versions."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..core.errors import PanoError
from ..core.io.files import digest, write_json

FILE_NAME = ".ledger.json"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Entry:
    """The files that one stage wrote."""

    key: str | None  # see `keys.stage_keys`; None if it is not known
    origin: str | None  # see `keys.origin`
    files: dict[str, str]  # the digest of each, by its path within the folder

    def __post_init__(self) -> None:
        for name in map(Path, self.files):
            if name.anchor or ".." in name.parts:
                raise ValueError(f"{name} is outside the folder")


def read(folder: Path) -> tuple[list[str], dict[str, Entry]]:
    """The plate's identity, and each stage's entry. A damaged ledger counts as an empty one."""
    try:
        saved = json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))
        version = saved.get("format_version", 1)
        if version > FORMAT_VERSION:
            raise PanoError(f"{folder} was made by a later release: update Pano Extrapolate")
        if version == 1:
            entries = {name: _from_version_1(folder, files) for name, _, files in saved["stages"]}
        else:
            entries = {
                name: Entry(entry["key"], entry["origin"], dict(entry["files"]))
                for name, entry in saved["stages"].items()
            }
        return [str(part) for part in saved["plate"]], entries
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return [], {}


def _from_version_1(folder: Path, files: Any) -> Entry:
    """It has each file's size and time. A copy changes the time, so the size alone is compared.

    No edit is lost if the size misleads, as the files of an older release are all kept.
    """
    digests = {}
    for name, (size, _) in files.items():
        path = folder / Path(name).name
        is_ours = path.is_file() and path.stat().st_size == size
        digests[path.name] = digest(path) if is_ours else ""
    return Entry(key=None, origin=None, files=digests)


def write(folder: Path, plate: list[str], entries: dict[str, Entry]) -> None:
    stages = {name: asdict(entry) for name, entry in entries.items()}
    write_json(
        folder / FILE_NAME, {"format_version": FORMAT_VERSION, "plate": plate, "stages": stages}
    )

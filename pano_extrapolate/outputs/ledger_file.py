"""`.ledger.json`, in each of its versions."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..core.errors import PanoError
from ..core.io.files import digest, stamp, write_json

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
        saved = json.loads((folder / FILE_NAME).read_bytes())
        version = saved.get("format_version", 1)
        if version > FORMAT_VERSION:
            raise PanoError(f"{folder} was made by a later release: update Pano Extrapolate")
        if version == 1:
            entries = _from_version_1(folder, saved["stages"])
        else:
            entries = {
                name: Entry(entry["key"], entry["origin"], dict(entry["files"]))
                for name, entry in saved["stages"].items()
            }
        return [str(part) for part in saved["plate"]], entries
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return [], {}


def _from_version_1(folder: Path, stages: Any) -> dict[str, Entry]:
    """It has each file's size and time. In a copy no time is left, so the size alone is compared.

    No edit is lost if the size misleads, as the files of an older release are all kept.
    """
    stamps = {name: tuple(was) for _, _, files in stages for name, was in files.items()}
    is_copy = all(stamp(folder / name) != was for name, was in stamps.items())

    def digest_if_ours(name: str) -> str:
        now = stamp(folder / name)
        is_ours = now and (now[0] == stamps[name][0] if is_copy else now == stamps[name])
        return digest(folder / name) if is_ours else ""

    return {
        stage: Entry(key=None, origin=None, files={name: digest_if_ours(name) for name in files})
        for stage, _, files in stages
    }


def write(folder: Path, plate: list[str], entries: dict[str, Entry]) -> None:
    stages = {name: asdict(entry) for name, entry in entries.items()}
    write_json(
        folder / FILE_NAME, {"format_version": FORMAT_VERSION, "plate": plate, "stages": stages}
    )

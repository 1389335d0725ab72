"""Filling a library with Poly Haven's CC0 HDRIs. Nothing here runs unless the user asks for it.

Their terms ask for a User-Agent of our own, and for a credit beside their content.
"""

import csv
import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from ssl import SSLError
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from filelock import FileLock, Timeout

from ..errors import PanoError, UsageError
from ..gan.guide import nearest_names, tidy_label
from ..io.files import atomic
from .listing import read_manifest
from .poly_haven_names import POLY_HAVEN_MANIFEST, SIZES

API = "https://api.polyhaven.com"
API_VARIABLE = "PANO_EXTRAPOLATE_POLY_HAVEN"  # names a mirror
USER_AGENT = "PanoExtrapolate (Blender add-on)"
FORMATS = ("exr", "hdr")
LABEL_FACETS = ("time_of_day", "weather", "environment", "season")
SAFE_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,120}", re.ASCII)  # as it becomes a file's
SAFE_LABEL = re.compile(r"\w[\w &'-]{0,60}")  # so that no spreadsheet takes it for a formula
REQUESTS_AT_ONCE = 4
TIMEOUT_SECONDS = 30
TRIES = 3  # while the server says that it is busy
LONGEST_WAIT_SECONDS = 60
LARGEST_ANSWER = 64 << 20  # bytes
CHUNK = 1 << 18
Progress = Iterator[tuple[float, str]]


@dataclass(frozen=True)
class Download:
    file_name: str
    url: str
    size: int
    md5: str
    labels: tuple[str, ...]
    authors: str


class DamagedDownloadError(PanoError):
    """One file is missing or wrong. The others can still be fetched."""


def _api() -> str:
    return os.environ.get(API_VARIABLE, API).rstrip("/")


def _request(url: str, headers: dict[str, str]) -> HTTPResponse:
    request = Request(url, headers={"User-Agent": USER_AGENT, **headers})
    for _ in range(TRIES - 1):
        try:
            return urlopen(request, timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            if error.code != HTTPStatus.TOO_MANY_REQUESTS:
                raise
            wait = error.headers.get("Retry-After", "")
            time.sleep(min(int(wait) if wait.isdecimal() else 1, LONGEST_WAIT_SECONDS))
    return urlopen(request, timeout=TIMEOUT_SECONDS)


@contextmanager
def _opened(url: str, **headers: str) -> Iterator[HTTPResponse]:
    try:
        with _request(url, headers) as response:
            yield response
    except (URLError, HTTPException, ConnectionError, TimeoutError, SSLError) as error:
        if getattr(error, "code", None) == HTTPStatus.NOT_FOUND:
            raise DamagedDownloadError(f"{url} was not found") from error
        cause = getattr(error, "reason", error)
        raise PanoError(
            f"{urlsplit(url).netloc} could not be reached ({cause}). Try again: downloads resume"
        ) from error


def _ask(path: str) -> dict[str, Any]:
    with _opened(_api() + path) as response:
        text = response.read(LARGEST_ANSWER)
    with _understood():
        return dict(json.loads(text))


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise PanoError(
            f"{urlsplit(_api()).netloc} gave an answer that is not Poly Haven's ({error!r}). "
            "A login page may be in the way"
        ) from error


def _labels(asset: dict[str, Any]) -> tuple[str, ...]:
    facets = asset.get("attributes") or {}
    words = [
        *(asset.get("category") or "").split("/"),
        *(asset.get("categories") or ()),
        *(facets.get(name) or "" for name in LABEL_FACETS),
    ]
    tidied = (tidy_label(word).lower() for word in words)
    return tuple(dict.fromkeys(filter(SAFE_LABEL.fullmatch, tidied)))


def _chosen(assets: dict[str, Any], only: Sequence[str]) -> list[str]:
    """The most popular first. `only` holds names of HDRIs, or labels."""
    names = [
        name
        for name, asset in assets.items()
        if SAFE_NAME.fullmatch(name) and asset.get("date_published", 0) <= time.time()
    ]
    words = {name: {tidy_label(name).lower(), *_labels(assets[name])} for name in names}
    known = set().union(*words.values())
    wanted = {tidy_label(word).lower() for word in only}
    for word in wanted - known:
        nearest = nearest_names(word, known)
        raise UsageError(f"Poly Haven has no HDRI or label {word!r}. Nearest: {nearest}")
    names = [name for name in names if not wanted or wanted & words[name]]
    return sorted(names, key=lambda name: (-assets[name].get("download_count", 0), name))


def _offer(name: str, asset: dict[str, Any], size: str) -> Download | None:
    """The smaller of its two formats; None if it does not come in this size."""
    try:
        files = _ask(f"/files/{name}")
    except DamagedDownloadError:  # it has just been withdrawn
        return None
    with _understood():
        formats = files["hdri"].get(size, {})
        offered = [(int(formats[kind]["size"]), kind) for kind in FORMATS if kind in formats]
        if not offered:
            return None
        count, kind = min(offered)
        url, md5 = str(formats[kind]["url"]), str(formats[kind]["md5"]).lower()
        if not url.startswith(("https://", f"{_api()}/")):
            raise ValueError(f"{url} is no secure address")
        authors = ", ".join(["Poly Haven", *(asset.get("authors") or ())])
        return Download(f"{name}_{size}.{kind}", url, count, md5, _labels(asset), authors)


def plan_downloads(
    folder: Path, size: str = SIZES[0], only: Sequence[str] = (), most: int | None = None
) -> list[Download]:
    """What the folder lacks of the `most` most popular. It fetches and writes no picture."""
    assets = _ask("/assets?type=hdris")
    with _understood():
        names = _chosen(assets, only)[:most]
    missing = [
        name
        for name in names
        if not any((folder / f"{name}_{size}.{kind}").exists() for kind in FORMATS)
    ]
    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        return list(filter(None, pool.map(lambda name: _offer(name, assets[name], size), missing)))
    finally:
        pool.shutdown(cancel_futures=True)


def _in_megabytes(count: float) -> str:
    return f"{count / 1e6:,.1f} MB"


def describe_plan(downloads: Sequence[Download]) -> str:
    total = _in_megabytes(sum(each.size for each in downloads))
    return f"{len(downloads)} HDRI{'s' * (len(downloads) != 1)} to download, {total}"


def _record(downloads: Sequence[Download], folder: Path) -> None:
    """Their labels and credits, in a manifest of their own, beside any that the user keeps."""
    path = folder / POLY_HAVEN_MANIFEST
    rows = {row["file"]: row for _, row in read_manifest(path)} if path.exists() else {}
    for each in downloads:
        row = {"file": each.file_name, "labels": ";".join(each.labels), "credit": each.authors}
        rows.setdefault(each.file_name, row)
    columns = dict.fromkeys(name for row in rows.values() for name in row if name)
    with atomic(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows.values())


def _part_path(download: Download, folder: Path) -> Path:
    """Hidden until it is whole. Named by its checksum, so that a changed file starts afresh."""
    version = hashlib.sha256(download.md5.encode()).hexdigest()[:8]
    return folder / f".{download.file_name}.{version}.part"


def _fetch(download: Download, folder: Path) -> Iterator[int]:
    """Yields how many of its bytes are there."""
    part = _part_path(download, folder)
    with part.open("ab+") as file:
        if file.tell() < download.size:
            with _opened(download.url, Range=f"bytes={file.tell()}-") as response:
                if response.status != HTTPStatus.PARTIAL_CONTENT:
                    file.seek(file.truncate(0))
                while chunk := response.read(min(CHUNK, download.size - file.tell())):
                    file.write(chunk)
                    yield file.tell()
        if file.tell() < download.size:
            raise DamagedDownloadError(f"{download.file_name} was cut short")
        file.seek(0)
        md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if md5 != download.md5:
        part.unlink()
        raise DamagedDownloadError(f"{download.file_name} did not match its checksum")
    part.rename(folder / download.file_name)


def _fetch_all(downloads: Sequence[Download], folder: Path) -> Progress:
    total = sum(each.size for each in downloads)
    if total > (free := shutil.disk_usage(folder).free):
        raise PanoError(f"{folder} has {_in_megabytes(free)} free: {describe_plan(downloads)}")
    _record(downloads, folder)
    done = 0
    faults = []
    for number, download in enumerate(downloads, 1):
        try:
            for count in () if (folder / download.file_name).exists() else _fetch(download, folder):
                yield (done + count) / total, f"Downloading {number} of {len(downloads)}"
        except DamagedDownloadError as error:
            faults.append(str(error))
        done += download.size
    if faults:
        raise PanoError(f"{len(faults)} of {len(downloads)} failed, as {faults[0]}. Try again")


def download(downloads: Sequence[Download], folder: Path) -> Progress:
    """Yields the share done, and what it is at. It resumes, and replaces no picture."""
    if not downloads:
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".poly_haven.lock", timeout=0):
            yield from _fetch_all(downloads, folder)
    except Timeout as error:
        raise PanoError(f"another download into {folder} is running") from error

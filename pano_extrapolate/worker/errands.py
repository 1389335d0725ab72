"""The worker's tasks that need no photo. Each yields its progress, and may return plain values."""

from collections.abc import Callable, Generator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import api
from ..core.depth.download import download_depth_model
from ..core.library import poly_haven
from ..core.library.index import index_library

Steps = Generator[tuple[float, str], None, Any]  # the share that is done, and the activity


def plan_hdris(folder: str, size: str, only: list[str]) -> Steps:
    yield 0, "Asking Poly Haven"
    downloads = poly_haven.plan_downloads(Path(folder), size, only)
    return {"summary": poly_haven.describe_plan(downloads), "downloads": [*map(asdict, downloads)]}


def download_hdris(folder: str, downloads: list[dict[str, Any]], library: str) -> Steps:
    yield from poly_haven.download([poly_haven.Download(**row) for row in downloads], Path(folder))
    yield from index_library(Path(library), api.runtime)


def download_depth(folder: str) -> Steps:
    yield from download_depth_model(Path(folder))


ERRANDS: dict[str, Callable[..., Steps]] = {
    errand.__name__: errand for errand in (plan_hdris, download_hdris, download_depth)
}

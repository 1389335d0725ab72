"""A task of the worker's that needs no photo, and the download that waits for the artist's word."""

from dataclasses import dataclass
from typing import Any

import bpy

from ..worker.client import worker
from ..worker.request import ErrandRequest, Request
from .preferences import absolute, preference


def start_worker(request: Request | ErrandRequest) -> None:
    worker.start(request, absolute(preference("python")), bpy.app.online_access)


class Errand:
    """`name` is that of a function in `worker.errands`."""

    def __init__(self, name: str, **arguments: Any) -> None:
        start_worker(ErrandRequest(name, arguments))

    def close(self) -> None:
        worker.abandon()


@dataclass(frozen=True)
class Offer:
    """HDRIs whose size the panel states. Nothing is fetched until the artist agrees."""

    summary: str
    downloads: list[dict[str, Any]]
    folder: str  # within
    library: str


offers: list[Offer] = []  # none, or one

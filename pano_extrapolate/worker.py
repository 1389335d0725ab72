"""The process that runs the networks for Blender, and keeps them loaded between clicks.

It reads one JSON request a line and answers with progress lines, then `done` or `error`. It ends
when its input closes, so it cannot outlive Blender.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import api
from .core.environment import write_environment
from .core.errors import PanoError
from .core.options import Options
from .core.runtime import load_torch

STAGES = {
    "calibration": "Finding the camera",
    "panorama": "Inventing the surroundings",
    "mesh": "Building the set",
}


class Server:
    def __init__(self) -> None:
        self.last: tuple[bytes, api.Shot] | None = None

    def _shot(self, plate: Path, options: Options) -> api.Shot:
        """The last shot, edited, if the picture is still the same."""
        with plate.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").digest()
        if self.last and self.last[0] == content:
            self.last = content, self.last[1].edited(options)
        else:
            self.last = content, api.open_shot(plate, options)
        return self.last[1]

    def answer(self, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
        folder = Path(request["folder"])
        try:
            shot = self._shot(Path(request["plate"]), Options(**request["options"]))
            for index, (stage, activity) in enumerate(STAGES.items(), 1):
                yield {"progress": index / (len(STAGES) + 2), "activity": activity}
                getattr(shot, stage)
            (api.write if request["export"] else write_environment)(shot, folder)
        except (PanoError, OSError, MemoryError) as error:
            yield {"error": str(error) or "out of memory"}
        else:
            yield {"done": True}


def main() -> None:
    replies, server = os.fdopen(os.dup(1), "w"), Server()
    os.dup2(2, 1)  # whatever a library prints must not be taken for a reply
    if "--torch" in sys.argv:
        api.runtime.loader = load_torch
    for line in sys.stdin:
        for reply in server.answer(json.loads(line)):
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()

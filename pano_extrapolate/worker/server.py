"""The process that runs the networks for Blender, and keeps them loaded between clicks.

It reads one `Request` a line and answers with progress lines, then `done` or `error`. It ends
when its input closes, so it cannot outlive Blender.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import api
from ..core.environment.assembly import blend_steps, write_environment, write_preview
from ..core.errors import PanoError
from ..core.inference.runtime import load_torch
from ..core.io.files import digest
from ..core.stages import RECONSTRUCT, stages_up_to
from .process import take_output
from .request import REPLY_MARK, Request

STAGES = stages_up_to(RECONSTRUCT.name)  # Blender itself does the last


class Server:
    def __init__(self) -> None:
        self.last: tuple[str, api.Shot] | None = None

    def _open(self, request: Request) -> tuple[str, api.Shot]:
        """The plate's identity; and the last shot, edited, if the picture is still the same."""
        plate = Path(request.plate)
        plate_id = digest(plate)
        options = request.options_for(plate_id)
        if self.last and self.last[0] == plate_id:
            self.last = plate_id, self.last[1].edited(options)
        else:
            self.last = plate_id, api.open_shot(plate, options)
        return self.last

    def _work(self, request: Request) -> Iterator[str]:
        """Yields what it is about to do."""
        plate_id, shot = self._open(request)
        folder = Path(request.folder)
        if request.task == "preview":
            assert shot.conditioning  # the stages that it needs then serve the next preview too
            write_preview(shot, folder)
            return
        for stage in STAGES:
            yield stage.activity
            shot.run(stage)
        steps = {}
        for blend, step in zip(request.blends, blend_steps(shot, request.blends), strict=True):
            steps[blend] = step
            yield "Baking the blend"
        if request.task == "export":
            api.write(shot, folder)
        else:
            write_environment(shot, folder, plate_id, plate_id != request.rig_plate_id, steps)

    def answer(self, request: Request) -> Iterator[dict[str, Any]]:
        parts = len(STAGES) + len(request.blends) + 2
        try:
            for done, activity in enumerate(self._work(request), 1):
                yield {"progress": done / parts, "activity": activity}
        except (PanoError, OSError, MemoryError) as error:
            yield {"error": str(error) or "out of memory"}
        else:
            yield {"done": True}


def main() -> None:
    output = take_output()
    server = Server()

    def say(reply: dict[str, Any]) -> None:
        output.write(REPLY_MARK + json.dumps(reply).encode() + b"\n")
        output.flush()

    if "--torch" in sys.argv:
        from ..core.networks.cpu_notice import cpu_notice

        api.runtime.loader = load_torch
        say({"notice": cpu_notice()})
    for line in sys.stdin:
        for reply in server.answer(Request.from_line(line)):
            say(reply)


if __name__ == "__main__":
    main()

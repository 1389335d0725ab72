"""The process that runs the networks for Blender, and keeps them loaded between clicks.

It reads one request a line and answers with progress lines, then `done` or `error`. It ends
when its input closes, so it cannot outlive Blender.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import api
from ..core.environment.assembly import blend_steps, write_environment, write_preview
from ..core.errors import PanoError
from ..core.inference.runtime import load_torch
from ..core.plate import is_clip, plate_digest
from ..core.stages import RECONSTRUCT, stages_up_to
from .errands import ERRANDS
from .process import take_output
from .request import REPLY_MARK, ErrandRequest, Request, from_line

STAGES = stages_up_to(RECONSTRUCT.name)  # Blender itself does the last
Say = Callable[[dict[str, Any]], None]


def _is_same_clip(shot: api.Shot, plate: Path, options: api.Options) -> bool:
    """A clip is read from its file as it is needed, so one that has moved is opened anew."""
    clip = shot.plate.clip
    return options.frames == shot.options.frames and (not clip or clip.path == plate)


class Server:
    def __init__(self, say: Say) -> None:
        self.say = say
        self.last: tuple[str, api.Shot] | None = None

    def report(self, activity: str, share_done: float) -> None:
        self.say({"progress": share_done, "activity": activity})

    def _open(self, request: Request) -> tuple[str, api.Shot]:
        """The plate's identity; and the last shot, edited, if the picture is still the same."""
        plate = Path(request.plate)
        plate_id = plate_digest(plate)
        options = request.options_for(plate_id)
        last_id, shot = self.last or ("", None)
        if shot and last_id == plate_id and _is_same_clip(shot, plate, options):
            shot = shot.edited(options)
        else:
            shot = api.open_shot(plate, options)
            shot.progress = self.report
        self.last = plate_id, shot
        return self.last

    def _work(self, request: Request) -> None:
        plate_id, shot = self._open(request)
        folder = Path(request.folder)
        if request.task == "preview":
            shot.prepare_to_invent()
            write_preview(shot, folder)
            return
        parts = len(STAGES) + len(request.blends) + 2
        for done, stage in enumerate(STAGES, 1):
            self.report(stage.activity, done / parts)
            shot.look_ahead(STAGES)
            shot.run(stage)
        steps = {}
        for blend, step in zip(request.blends, blend_steps(shot, request.blends), strict=True):
            steps[blend] = step
            self.report("Baking the blend", (len(STAGES) + len(steps)) / parts)
        if request.task == "export":
            api.write(shot, folder)
            return
        # A clip's first picture changes with its range.
        with_plate = plate_id != request.rig_plate_id or is_clip(Path(request.plate))
        write_environment(shot, folder, plate_id, with_plate, steps)

    def _run_errand(self, request: ErrandRequest) -> Any:
        steps = ERRANDS[request.errand](**request.arguments)
        try:
            while True:
                share, activity = next(steps)
                self.report(activity, share)
        except StopIteration as end:
            return end.value

    def answer(self, request: Request | ErrandRequest) -> None:
        result = None
        try:
            if isinstance(request, ErrandRequest):
                result = self._run_errand(request)
            else:
                self._work(request)
        except (PanoError, OSError, MemoryError) as error:
            self.say({"error": str(error) or "out of memory"})
        else:
            self.say({"done": result})


def main() -> None:
    output = take_output()

    def say(reply: dict[str, Any]) -> None:
        output.write(REPLY_MARK + json.dumps(reply).encode() + b"\n")
        output.flush()

    if "--torch" in sys.argv:
        from ..core.networks.cpu_notice import cpu_notice

        api.runtime.loader = load_torch
        say({"notice": cpu_notice()})
    server = Server(say)
    for line in sys.stdin:
        server.answer(from_line(line))


if __name__ == "__main__":
    main()

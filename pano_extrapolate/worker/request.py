"""What Blender asks of the worker process."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

from ..core.options import Options

Task = Literal["environment", "preview", "export"]


@dataclass(frozen=True)
class Request:
    task: Task
    plate: str
    folder: str  # for the results
    options: Options
    rig_plate_id: str = ""  # of the plate that the rig holds, which need not be sent again
    blends: tuple[float, ...] = ()  # to make panoramas for, as the steps of an animation

    def to_line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"

    @classmethod
    def from_line(cls, line: str) -> "Request":
        values = json.loads(line)
        return cls(**values | {"options": Options(**values["options"])})

"""What Blender asks of the worker process."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from ..core.options import Options

Task = Literal["environment", "preview", "export"]
REPLY_MARK = b"pano_extrapolate:"  # starts each reply, to tell it from anything else printed


@dataclass(frozen=True)
class _Message:
    def to_line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"


@dataclass(frozen=True)
class ErrandRequest(_Message):
    errand: str  # a function of `errands`
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Request(_Message):
    task: Task
    plate: str
    folder: str  # for the results
    options: Options
    rig_plate_id: str = ""  # of the plate that the rig holds, which need not be sent again
    blends: tuple[float, ...] = ()  # to make panoramas for, as the steps of an animation
    # Options read from the rig's lamp. They hold only for the rig's own plate.
    lamp_edits: dict[str, Any] = field(default_factory=dict)

    def options_for(self, plate_id: str) -> Options:
        if plate_id != self.rig_plate_id:
            return self.options
        overruled: dict[str, Any] = {"sun_marks": None} if "sun" in self.lamp_edits else {}
        return replace(self.options, **overruled | self.lamp_edits)


def from_line(line: str) -> Request | ErrandRequest:
    values = json.loads(line)
    if "errand" in values:
        return ErrandRequest(**values)
    return Request(**values | {"options": Options(**values["options"])})

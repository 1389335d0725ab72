"""Short names for what a stage's files were made from. They give no path away."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from .. import core
from ..core.io.files import digest
from ..core.options import Options
from ..core.plate import Plate, plate_digest
from ..core.stages import STAGES, Stage
from ..core.stamps import input_stamps


def hashed(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


@cache
def release() -> str:
    """It changes with our code and our weights, and not with where or when they were installed."""
    folders = {Path(__file__).parents[1], Path(core.__file__).parent}
    paths = (path for folder in folders for path in folder.rglob("*"))
    digests = {digest(path) for path in paths if path.suffix in (".py", ".safetensors")}
    return hashed(sorted(digests))


def identity(plate: Path) -> list[str]:
    """Of a plate's place, and of its file's content."""
    return [hashed(plate.resolve()), plate_digest(plate)]


def origin(plate: Plate) -> str:
    """Of the picture and the release: what no choice of options could bring back."""
    pixels = hashlib.sha256(np.ascontiguousarray(plate.pixels).data)
    return hashed((release(), pixels.hexdigest()))


def stage_keys(options: Options, plate_id: str) -> dict[Stage, str]:
    """For each stage, a name for all that its files depend on."""
    stamps = input_stamps(options)
    keys = {}
    key = hashed((release(), plate_id))
    for stage in STAGES:
        key = hashed((key, [(getattr(options, name), stamps.get(name)) for name in stage.options]))
        keys[stage] = key
    return keys

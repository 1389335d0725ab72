"""Everything that Blender needs to build the rig, and the folder that carries it there.

It imports little, as Blender's interface waits while it does.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..geometry.camera import Camera
from ..geometry.mesh import Mesh
from ..lighting.key import KeyLight

RECORD, ARRAYS = "environment.json", "environment.npz"
DOME, GROUND_LIGHT = "dome.exr", "ground_light.exr"
THUMBNAIL = "thumbnail.npy"  # RGBA bytes, four to an integer
DOME_STEPS, GROUND_LIGHT_STEPS = "dome_steps.exr", "ground_light_steps.exr"


@dataclass(frozen=True)
class Environment:
    """The pictures stay in the folder, where Blender can load them."""

    folder: Path
    key: KeyLight
    mesh: Mesh
    light_groups: NDArray[np.int32]  # as `lighting.fixtures.light_faces` gives them
    light_strengths: Array
    calibration: dict[str, Any]  # the content of camera.json
    camera_height: float
    foot: list[float]  # of the `Placement`
    radius: float
    plate_id: str
    plate: str | None  # the file's name; None if the rig holds that plate already
    # For an animation: rising values of the blend, and the key light's relative power at each.
    # The *_STEPS pictures hold a panorama for each, one above the other.
    blends: list[float]
    key_gains: list[float]

    @property
    def camera(self) -> Camera:
        return Camera.from_json(self.calibration)

    @classmethod
    def load(cls, folder: Path) -> "Environment":
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        direction, radius, irradiance = record.pop("key")
        with np.load(folder / ARRAYS) as file:
            arrays = dict(file)
        lights = arrays.pop("light_groups"), arrays.pop("light_strengths")
        key = KeyLight(np.array(direction, np.float32), radius, np.array(irradiance, np.float32))
        return cls(folder, key, Mesh(**arrays), *lights, **record)

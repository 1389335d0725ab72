"""Everything that Blender needs to build the rig, and the folder that carries it there."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from .calibration.calibrate import Calibration
from .camera import Camera
from .colour import Array
from .depth.mesh import Mesh
from .files import write_exr, write_json
from .lighting.irradiance import ground_light
from .lighting.key import KeyLight
from .pipeline import Shot
from .placement import Placement, choose_placement


@dataclass(frozen=True)
class Environment:
    """The pictures stay on disk, where Blender can load them."""

    calibration: Calibration
    camera_height: float
    key: KeyLight
    placement: Placement
    mesh: Mesh
    plate: Path
    ambient: Path
    ground_light: Path

    @property
    def camera(self) -> Camera:
        return self.calibration.camera

    @classmethod
    def load(cls, folder: Path) -> "Environment":
        record = json.loads((folder / "environment.json").read_text(encoding="utf-8"))
        solved, (direction, radius, irradiance) = record["calibration"], record["key"]
        with np.load(folder / "mesh.npz") as arrays:
            mesh = Mesh(**arrays)
        return cls(
            Calibration(Camera(**solved["camera"]), solved["sources"], solved["errors"]),
            record["camera_height"],
            KeyLight(_array(direction), radius, _array(irradiance)),
            Placement(**record["placement"]),
            mesh,
            folder / record["plate"],
            folder / "ambient.exr",
            folder / "ground_light.exr",
        )


def _array(values: list[float]) -> Array:
    return np.array(values, np.float32)


def write_environment(shot: Shot, folder: Path) -> None:
    key = shot.panorama.key
    write_exr(folder / "ambient.exr", shot.panorama.ambient)
    write_exr(folder / "ground_light.exr", ground_light(shot.panorama, shot.geometry))
    np.savez(folder / "mesh.npz", **vars(shot.mesh))
    record = {
        "calibration": asdict(shot.calibration),
        "camera_height": shot.geometry.camera_height,
        "key": [key.direction.tolist(), key.radius_deg, key.irradiance.tolist()],
        "placement": asdict(choose_placement(shot.geometry)),
        "plate": shot.plate.write_copy(folder).name,
    }
    write_json(folder / "environment.json", record)

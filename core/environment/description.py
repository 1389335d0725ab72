"""The neutral result, and the folder that carries it from the engine to a renderer.

Lengths are in metres. The ground is z = 0, and the first frame looks along +y from above the
origin. This module imports little, as Blender's interface waits while it does.
"""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..geometry.camera import Camera
from ..geometry.focus import Focus
from ..geometry.mesh import Mesh
from ..imaging.finish import Finish
from .footage import ClipLink
from .lights import Light, Triple, light_from_json, light_to_json

RECORD = "environment.json"
SET_ARRAYS = "set.npz"
DOME = "dome.exr"  # the panorama, without the lights
GROUND_LIGHT = "ground_light.exr"  # what a white floor would look like, as a panorama
DOME_PICTURE = "dome.jpg"  # small and in sRGB, for formats that hold no HDR texture
SHADE = "shade.png"  # this and the next are the maps of `lighting.shade.Shade`
CASTER_HEIGHTS = "caster_heights.exr"
THUMBNAIL = "thumbnail.npy"  # of the dome: RGBA bytes, four to an integer
# For an animation: one panorama for each of `Environment.blends`, the first at the bottom.
DOME_STEPS = "dome_steps.exr"
GROUND_LIGHT_STEPS = "ground_light_steps.exr"


@dataclass(frozen=True)
class Frame:
    """One picture of a clip: its camera, and where that stood."""

    camera: Camera
    position: Triple

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Frame":
        return cls(Camera.from_json(record["camera"]), tuple(record["position"]))


@dataclass(frozen=True)
class GroundShade:
    """The real shadows on the ground, whose maps are `SHADE` and `CASTER_HEIGHTS`."""

    camera: Camera  # that the maps are seen through, from the first frame's position
    darkness: Triple  # the light on shaded ground, over that on sunlit ground

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "GroundShade":
        return cls(Camera.from_json(record["camera"]), tuple(record["darkness"]))


@dataclass(frozen=True)
class Environment:
    """What any renderer needs. The pictures stay in the folder, where it can load them."""

    folder: Path
    frames: tuple[Frame, ...]  # a still is a clip of one frame
    clip: ClipLink | None
    holdout_clip: ClipLink | None  # if the holdout moves; `mattes` has its first frame
    lights: tuple[Light, ...]  # the sun comes first
    shade: GroundShade | None
    mesh: Mesh
    light_groups: NDArray[np.int32]  # the mesh's bright faces, from `lighting.fixtures.light_faces`
    light_strengths: Array
    has_even_light: bool  # the panorama's, so that bounces find it without aimed rays
    mattes: dict[str, Path]  # by name: grey pictures in the plate's frame, at any size
    calibration: dict[str, Any]  # the content of camera.json
    sources: dict[str, Any]  # the content of sources.json; empty without a library
    finish: Finish  # the plate's grain, softness and levels, for objects to match
    slope: tuple[float, float]  # the ground's rise along x and along y
    gloss: float  # of level surfaces, 0 to 1
    focus: Focus | None
    foot: Triple  # of the `Placement`
    radius: float
    plate_id: str
    plate: str | None  # the file's name; None if the rig holds that plate already
    blends: tuple[float, ...]  # for an animation: rising values of the blend

    @property
    def panorama(self) -> Path:
        """The light from all round the first frame, less that of `lights`."""
        return self.folder / DOME

    @property
    def camera(self) -> Camera:
        return self.frames[0].camera

    @property
    def camera_height(self) -> float:
        return self.frames[0].position[2]

    def save(self) -> None:
        """Write all but the pictures."""
        np.savez(
            self.folder / SET_ARRAYS,
            light_groups=self.light_groups,
            light_strengths=self.light_strengths,
            **vars(self.mesh),
        )
        record = {
            "frames": [asdict(frame) for frame in self.frames],
            "clip": self.clip and asdict(self.clip),
            "holdout_clip": self.holdout_clip and asdict(self.holdout_clip),
            "lights": [light_to_json(light) for light in self.lights],
            "has_even_light": self.has_even_light,
            "shade": self.shade and asdict(self.shade),
            "mattes": {name: path.name for name, path in self.mattes.items()},
            "calibration": self.calibration,
            "sources": self.sources,
            "finish": self.finish,
            "slope": self.slope,
            "gloss": self.gloss,
            "focus": self.focus,
            "foot": self.foot,
            "radius": self.radius,
            "plate_id": self.plate_id,
            "plate": self.plate,
            "blends": self.blends,
        }
        (self.folder / RECORD).write_text(json.dumps(record), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Environment":
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        with np.load(folder / SET_ARRAYS) as arrays:
            return cls(
                folder=folder,
                frames=tuple(map(Frame.from_json, record["frames"])),
                clip=ClipLink.from_json(record["clip"]),
                holdout_clip=ClipLink.from_json(record["holdout_clip"]),
                lights=tuple(map(light_from_json, record["lights"])),
                shade=record["shade"] and GroundShade.from_json(record["shade"]),
                mesh=Mesh(**{field.name: arrays[field.name] for field in fields(Mesh)}),
                light_groups=arrays["light_groups"],
                light_strengths=arrays["light_strengths"],
                has_even_light=record["has_even_light"],
                mattes={name: folder / file for name, file in record["mattes"].items()},
                calibration=record["calibration"],
                sources=record["sources"],
                finish=Finish(*record["finish"]),
                slope=tuple(record["slope"]),
                gloss=record["gloss"],
                focus=record["focus"] and Focus(*record["focus"]),
                foot=tuple(record["foot"]),
                radius=record["radius"],
                plate_id=record["plate_id"],
                plate=record["plate"],
                blends=tuple(record["blends"]),
            )

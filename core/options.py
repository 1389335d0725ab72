"""What a user can choose. It imports nothing heavy, so that interfaces can start quickly.

A new option is one field here, in the group of the first stage that reads it. Its flag, its
check, its place in the worker's requests and its part in the ledger's keys all follow from that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .errors import UsageError
from .option_spec import (
    any_of,
    choice,
    number,
    number_or,
    numbers,
    path,
    repeated,
    specs,
    text,
    whole_number,
)

DEFAULT_CAMERA_HEIGHT = 1.6  # metres: eye level, from which the estimate starts
DEFAULT_SAMPLES = 16
PROBE_SPACING = 2.6  # radii between the probes' centres
VIEWS = ("photo", "agx", "filmic", "neutral")
MESH_FORMATS = ("ply", "glb", "obj")
EXPORT_FILES = {"usd": ("scene.usdz",), "glb": ("scene.glb", "scene_panorama.exr")}
# The networks that `train` takes, and for how many minutes unless it is told.
TRAINING_MINUTES = {
    "generator": 60,
    "ambient": 0.5,
    "light": 60,
    "survey": 60,
    "plate_depth": 60,
    "view_depth": 60,
}
LENS_OPTIONS = ("shift_x", "shift_y", "distortion")  # camera.json has them by the same names
PRESET_NAMES = ("small-data", "paper", "paper-2k")

PIXEL = (0, 1_000_000)  # a position in the upright plate, from its top left corner
PLANE = (-1_000_000, 1_000_000)  # the same, but it may be outside the frame
FRAME = (0, 1_048_574)  # Blender's last
SHIFT = (-10, 10)  # picture widths
TURN = (-360, 360)
SEED = (0, 2**63 - 1)
LIGHT = (0, 1_000_000)
LENGTH = (0.001, 100_000)  # metres
SHORTEST_MARK = 1.0  # pixels between two marks, below which they give no direction


@dataclass(frozen=True)
class CameraOptions:
    hfov: float | None = number("DEGREES", "field of view across the upright plate", (1, 170))
    pitch: float | None = number("DEGREES", "positive looks up", (-90, 90))
    roll: float | None = number("DEGREES", "positive lowers the horizon on the right", (-180, 180))
    # As in `Camera`. They share the flag --shift.
    shift_x: float | None = number(None, "right", SHIFT)
    shift_y: float | None = number(None, "up", SHIFT)
    distortion: float | None = number(
        "K1", "radial; barrel is negative, and -0.333 is an equidistant fisheye", (-1, 1)
    )
    horizon: tuple[float, ...] | None = numbers(
        "two pixels on the horizon", x1=PLANE, y1=PLANE, x2=PLANE, y2=PLANE
    )
    lines: tuple[tuple[str, float, float, float, float], ...] = repeated(
        numbers(
            "two pixels on a straight edge; z is upright, and x and y are level, at right angles",
            axis=("x", "y", "z"),
            x1=PIXEL,
            y1=PIXEL,
            x2=PIXEL,
            y2=PIXEL,
        ),
        flag="line",
    )
    frames: tuple[int, ...] | None = numbers(
        "of a clip: use only this range", int, first=FRAME, last=FRAME
    )
    camera_path: str | None = path("FILE", "of a clip: a camera.json, in place of tracking")


@dataclass(frozen=True)
class PanoramaOptions:
    label: str | None = text("NAME", "steer the surroundings to a label; `labels` lists them")
    to_label: str | None = text("NAME", "a second label to blend to")
    blend: float | None = number("0..1", "how far (0.5 with --to-label, else 1)", (0, 1))
    like: str | None = path("PHOTO", "steer the surroundings to a reference photo")
    seed: int = whole_number("N", "pick a variation", SEED, default=0)
    width: int = whole_number("PX", "up to 8192", (64, 8192), default=2048)
    model: str | None = path("FOLDER", "a panorama model that `train` made")
    library: str | None = path("FOLDER", "borrow the surroundings from the best fitting HDRI here")
    place: str | None = text("NAME", "borrow from this one of the library")
    also: tuple[str, ...] = repeated(path("PHOTO", "another photo from the same spot"))
    also_turn: tuple[float, ...] = repeated(
        number("DEGREES", "where each --also faces, if it overlaps nothing", TURN)
    )
    chrome_ball: str | None = path("PHOTO", "a mirror ball, shot on set")
    repaint: str | None = path("MASK", "2:1; white where the panorama is to be made afresh")
    repaint_label: str | None = text("NAME", "what the repainted part shows")
    repaint_seed: int = whole_number("N", "pick a variation of that part", SEED, default=1)
    hdri: str | None = path("FILE", "use your own 2:1 panorama, in place of an invented one")
    hdri_turn: float = number("DEGREES", "turn it to the right", TURN, default=0.0)
    sun: tuple[float, ...] | None = numbers(
        "where the sun is, in degrees; 0 is ahead and 90 is right",
        azimuth=TURN,
        elevation=(-90, 90),
    )
    sun_marks: tuple[float, ...] | None = numbers(
        "or find it from the pixels of an upright thing's foot and top, and its shadow's tip",
        foot_x=PIXEL,
        foot_y=PIXEL,
        top_x=PIXEL,
        top_y=PIXEL,
        tip_x=PIXEL,
        tip_y=PIXEL,
    )
    sunlit: str | None = path("MASK", "in the plate's frame: white where the sun reaches")
    sun_strength: float | None = number("STRENGTH", "as of Blender's sun lamp", LIGHT)
    sun_colour: tuple[float, ...] | None = numbers("linear Rec. 709", r=LIGHT, g=LIGHT, b=LIGHT)
    sun_softness: float | None = number("DEGREES", "the diameter of its disc", (0, 180))


@dataclass(frozen=True)
class SetOptions:
    camera_height: float | None = number(
        "METRES", "above the ground or the table (estimated from the plate)", (0.01, 1000)
    )
    known_length: tuple[float, ...] | None = numbers(
        "or take the scale from two pixels, and the real distance between what they show",
        x1=PIXEL,
        y1=PIXEL,
        x2=PIXEL,
        y2=PIXEL,
        metres=LENGTH,
    )
    ground: str = choice(("found", "level"), "level rules out a slope", default="found")
    depth_model: str | None = path("NAME_OR_FOLDER", "from `train`, or any transformers one")
    max_faces: int | None = whole_number(
        "N", "simplify the mesh (needs the open3d extra)", (4, 10**9)
    )
    mesh_format: str = choice(MESH_FORMATS, "also write mesh.glb or mesh.obj", default="ply")


@dataclass(frozen=True)
class RenderOptions:
    object: str = path("FILE", "what to show", words=("probes", "none"), default="probes")
    at: tuple[float, ...] | None = numbers("the pixel that it stands on", x=PIXEL, y=PIXEL)
    size: float | Literal["true"] | None = number_or(
        "true", "METRES", "a model's longest side; true keeps it as it was modelled", LENGTH
    )
    holdout: str | None = path("MATTE", "in the plate's frame: white stays in front of all objects")
    gloss: float | None = number("0..1", "how much floors and tables mirror (estimated)", (0, 1))
    focus: tuple[float, ...] | None = numbers(
        "the pixel that the photo is focused on, for depth of field", x=PIXEL, y=PIXEL
    )
    view: str = choice(VIEWS, "the view transform of the objects alone", default="photo")
    samples: int = whole_number("N", "Cycles samples", (1, 2**24), default=DEFAULT_SAMPLES)
    export: tuple[str, ...] = any_of(
        tuple(EXPORT_FILES), "also write scene.usdz or scene.glb; may be repeated"
    )


def _check_ends(name: str, ends: Sequence[float] | None) -> None:
    if ends and math.dist(ends[0:2], ends[2:4]) < SHORTEST_MARK:
        raise UsageError(f"{name}: its two ends must be different pixels")


@dataclass(frozen=True)
class Options(RenderOptions, SetOptions, PanoramaOptions, CameraOptions):
    """The command line's options, by the same names. None leaves the choice to the engine."""

    def __post_init__(self) -> None:
        for name, spec in SPECS.items():
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = spec.checked(name, value)
        self._check_look()
        self._check_sources()
        self._check_marks()
        if self.frames and self.frames[0] > self.frames[1]:
            raise UsageError("frames: the first, {}, is after the last, {}".format(*self.frames))

    def _check_look(self) -> None:
        is_steered = self.label or self.to_label or self.like
        if self.width % 2:
            raise UsageError(f"width must be even, as a panorama is 2:1, not {self.width}")
        if self.label and self.like:
            raise UsageError("give a label or a reference photo to start from, not both")
        if self.blend is not None and not is_steered:
            raise UsageError("blend needs a label or a reference photo to blend to")
        if self.hdri and is_steered:
            raise UsageError("your own HDRI cannot be steered by a label or a reference photo")

    def _check_sources(self) -> None:
        for name in ("place", "also", "chrome_ball", "repaint"):
            if self.hdri and getattr(self, name):
                raise UsageError(f"give your own HDRI or {name.replace('_', ' ')}, not both")
        if self.place and not self.library:
            raise UsageError("a place is one of a library: name its folder too")
        if len(self.also_turn) > len(self.also):
            raise UsageError("there are more turns than other photos to turn")
        if self.repaint_label and not self.repaint:
            raise UsageError("repaint label needs a mask of what to repaint")

    def _check_marks(self) -> None:
        if self.sun and self.sun_marks:
            raise UsageError("give the sun's direction or marks to find it from, not both")
        if self.camera_height and self.known_length:
            raise UsageError("give the camera's height or a known length, not both")
        if marks := self.sun_marks:
            foot, top, tip = marks[0:2], marks[2:4], marks[4:6]
            if min(math.dist(foot, top), math.dist(foot, tip)) < SHORTEST_MARK:
                raise UsageError("sun marks: the top and the shadow's tip must be off the foot")
        if self.horizon and (self.pitch, self.roll) != (None, None):
            raise UsageError("give the horizon, or the pitch and the roll, not both")
        _check_ends("known length", self.known_length)
        _check_ends("horizon", self.horizon)
        for _axis, *ends in self.lines:
            _check_ends("line", ends)

    def files(self) -> dict[str, Path]:
        """The options that name one file or folder."""
        return {name: paths[0] for name, paths in self.paths().items() if not SPECS[name].repeats}

    def paths(self) -> dict[str, tuple[Path, ...]]:
        """Every file or folder that an option names."""
        return {
            name: tuple(map(Path, value if spec.repeats else [value]))
            for name, spec in SPECS.items()
            if spec.is_path and (value := getattr(self, name)) and value not in spec.choices
        }


SPECS = specs(Options)
RANGES = {name: spec.limits for name, spec in SPECS.items() if spec.limits}

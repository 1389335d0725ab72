"""What a user can choose. It imports nothing heavy, so that interfaces can start quickly."""

from dataclasses import dataclass
from pathlib import Path

from .errors import UsageError

DEFAULT_CAMERA_HEIGHT = 1.6
DEFAULT_SAMPLES = 16
PROBE_SPACING = 2.6  # radii between the probes' centres
RANGES = {
    "hfov": (1, 170),
    "pitch": (-90, 90),
    "roll": (-180, 180),
    "blend": (0, 1),
    "seed": (0, 2**63 - 1),
    "hdri_turn": (-360, 360),
    "max_faces": (4, 10**9),
    "width": (64, 8192),
    "camera_height": (0.01, 1000),
}
MESH_FORMATS = ("ply", "glb", "obj")
STAGE_OPTIONS = {
    "calibrate": ("hfov", "pitch", "roll", "shift_x", "shift_y"),
    "extrapolate": (
        *("label", "to_label", "blend", "like", "seed"),
        *("width", "model", "hdri", "hdri_turn"),
    ),
    "reconstruct": ("camera_height", "depth_model", "max_faces", "mesh_format"),
}
# The networks that `train` takes, and for how many minutes unless it is told.
TRAINING_MINUTES = {
    "generator": 60,
    "ambient": 0.5,
    "survey": 60,
    "plate_depth": 60,
    "view_depth": 60,
}
PRESET_NAMES = ("small-data", "paper", "paper-2k")


@dataclass(frozen=True)
class Options:
    """The command line's options, by the same names. None leaves the choice to the engine."""

    hfov: float | None = None
    pitch: float | None = None
    roll: float | None = None
    shift_x: float | None = None  # as in `Camera`; not on the command line
    shift_y: float | None = None
    label: str | None = None
    to_label: str | None = None
    blend: float | None = None
    like: str | None = None
    seed: int = 0
    width: int = 2048
    model: str | None = None
    camera_height: float | None = None
    depth_model: str | None = None
    hdri: str | None = None
    hdri_turn: float = 0.0
    max_faces: int | None = None
    mesh_format: str = "ply"

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise UsageError(f"{name.replace('_', ' ')} must be {low} to {high}, not {value}")
        if self.width % 2:
            raise UsageError(f"width must be even, as a panorama is 2:1, not {self.width}")
        if self.label and self.like:
            raise UsageError("give a label or a reference photo to start from, not both")
        if self.blend is not None and not (self.label or self.to_label or self.like):
            raise UsageError("blend needs a label or a reference photo to blend to")
        if self.hdri and (self.label or self.to_label or self.like):
            raise UsageError("your own HDRI cannot be steered by a label or a reference photo")
        if self.mesh_format not in MESH_FORMATS:
            raise UsageError(f"mesh format must be one of {', '.join(MESH_FORMATS)}")

    def files(self) -> dict[str, Path]:
        """The options that name a file or a folder."""
        named = {name: getattr(self, name) for name in ("like", "model", "hdri", "depth_model")}
        return {name: Path(value) for name, value in named.items() if value}

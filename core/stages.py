"""The table of stages, which the command line, the API, the ledger and the worker all follow.

Each stage rests on those before it. It imports nothing heavy.
"""

from dataclasses import dataclass
from itertools import chain

from .errors import UsageError
from .option_spec import specs
from .options import EXPORT_FILES, CameraOptions, PanoramaOptions, RenderOptions, SetOptions


@dataclass(frozen=True)
class Stage:
    name: str  # of its command
    summary: str  # for the command's help
    activity: str  # shown while it runs
    heading: str  # over its options, in the help
    group: type  # the options that it is the first to read
    result: str | None  # the attribute of `Shot` that does its work, if the engine does it
    files: tuple[str, ...]  # that it always writes
    optional_files: tuple[str, ...] = ()

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(specs(self.group))


CALIBRATE = Stage(
    name="calibrate",
    summary="find the camera",
    activity="Finding the camera",
    heading="camera; a value that you give is held fixed",
    group=CameraOptions,
    result="calibration",
    files=("camera.json",),
)
EXTRAPOLATE = Stage(
    name="extrapolate",
    summary="also invent the 360° HDR panorama",
    activity="Inventing the surroundings",
    heading="panorama and light",
    group=PanoramaOptions,
    result="panorama",
    files=("panorama.exr", "panorama.jpg"),
    optional_files=("sources.json",),
)
RECONSTRUCT = Stage(
    name="reconstruct",
    summary="also build the set",
    activity="Building the set",
    heading="depth",
    group=SetOptions,
    result="mesh",
    files=("distance.exr", "plate_depth.exr", "mesh.ply", "sunlit.png"),
    optional_files=("mesh.glb", "mesh.obj"),
)
COMPOSITE = Stage(
    name="composite",
    summary="also render objects into the photo",
    activity="Rendering",
    heading="render",
    group=RenderOptions,
    result=None,
    files=("scene.blend", "composite.png"),
    optional_files=("composite.exr", "composite.mp4", *chain(*EXPORT_FILES.values())),
)
STAGES = (CALIBRATE, EXTRAPOLATE, RECONSTRUCT, COMPOSITE)


def stages_up_to(name: str) -> tuple[Stage, ...]:
    """That stage, after those that it rests on."""
    names = [stage.name for stage in STAGES]
    if name not in names:
        raise UsageError(f"the stage {name!r} is none of {', '.join(names)}")
    return STAGES[: names.index(name) + 1]

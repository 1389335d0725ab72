"""The Python API: the command line's stages, as calls."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from .blender import require_bpy
from .core import files
from .core.errors import PanoError
from .core.options import DEFAULT_SAMPLES, Options
from .core.pipeline import Shot
from .core.plate import read_plate
from .core.runtime import Runtime

__all__ = ["Options", "PanoError", "Shot", "open_shot", "write"]

STAGE_FILES = {
    "calibrate": ("camera.json",),
    "extrapolate": ("panorama.exr", "panorama.jpg"),
    "reconstruct": ("distance.exr", "plate_depth.exr", "mesh.ply"),
    "composite": ("scene.blend", "composite.png"),
}
runtime = Runtime()  # shared, so that each model is loaded once


def open_shot(plate: str | PathLike[str], options: Options | None = None) -> Shot:
    """Read a plate. Its `camera`, `panorama`, `geometry` and `mesh` are made when first used."""
    return Shot(read_plate(Path(plate)), options or Options(), runtime)


def _calibrate(shot: Shot, folder: Path) -> None:
    files.write_json(folder / "camera.json", shot.calibration.to_json())


def _extrapolate(shot: Shot, folder: Path) -> None:
    radiance = shot.panorama.radiance()
    files.write_exr(folder / "panorama.exr", radiance)
    files.write_picture(folder / "panorama.jpg", radiance * shot.plate.exposure)


def _reconstruct(shot: Shot, folder: Path) -> None:
    files.write_exr(folder / "distance.exr", shot.geometry.distance)
    files.write_exr(folder / "plate_depth.exr", shot.geometry.plate_depth)
    shot.mesh.write_ply(folder / "mesh.ply")


def write(
    shot: Shot,
    folder: str | PathLike[str],
    stage: str = "reconstruct",
    subject: str = "probes",
    samples: int = DEFAULT_SAMPLES,
) -> None:
    """Write the files of a stage and of those before it.

    `subject` is what a composite shows: "probes", "none", or the path of a model.
    """

    def composite(shot: Shot, folder: Path) -> None:
        require_bpy()
        from .composite import write_composite

        write_composite(shot, folder, subject, samples)

    writers: list[Callable[[Shot, Path], None]] = [
        _calibrate,
        _extrapolate,
        _reconstruct,
        composite,
    ]
    for writer in writers[: list(STAGE_FILES).index(stage) + 1]:
        writer(shot, Path(folder))

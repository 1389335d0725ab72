"""The Python API: the command line's stages, as calls."""

from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .blender import require_bpy
from .core.arrays import Array
from .core.errors import PanoError, UsageError
from .core.gan.inpaint import fill_mask
from .core.inference.runtime import Runtime
from .core.io import files, mesh_file
from .core.options import DEFAULT_SAMPLES, Options
from .core.pipeline import Shot
from .core.plate import read_plate
from .outputs.ledger import Ledger

__all__ = ["Options", "PanoError", "Shot", "inpaint", "open_shot", "write"]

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
    most, suffix = shot.options.max_faces, shot.options.mesh_format
    mesh = mesh_file.simplified(shot.mesh, most) if most else shot.mesh
    mesh_file.write_ply(folder / "mesh.ply", mesh)
    if suffix != "ply":
        mesh_file.write_other(folder / f"mesh.{suffix}", mesh)


def _composite(shot: Shot, folder: Path, subject: str, samples: int) -> None:
    require_bpy()
    from .outputs.composite import write_composite

    write_composite(shot, folder, subject, samples)


def write_stages(
    shot: Shot, ledger: Ledger, keys: Mapping[str, str | None], subject: str, samples: int
) -> None:
    """Write these stages alone into the ledger's folder, and record each under its key."""
    writers: dict[str, Callable[[Shot, Path], None]] = {
        "calibrate": _calibrate,
        "extrapolate": _extrapolate,
        "reconstruct": _reconstruct,
        "composite": partial(_composite, subject=subject, samples=samples),
    }
    for stage, key in keys.items():
        extra = [f"mesh.{shot.options.mesh_format}"] if stage == "reconstruct" else []
        with ledger.writing(stage, key, [*STAGE_FILES[stage], *extra]):
            writers[stage](shot, ledger.folder)


def stages_up_to(stage: str) -> list[str]:
    if stage not in STAGE_FILES:
        raise UsageError(f"the stage {stage!r} is none of {', '.join(STAGE_FILES)}")
    return list(STAGE_FILES)[: list(STAGE_FILES).index(stage) + 1]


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
    write_stages(shot, Ledger(Path(folder)), dict.fromkeys(stages_up_to(stage)), subject, samples)


def inpaint(
    picture: str | PathLike[str],
    mask: str | PathLike[str],
    guide: ArrayLike,
    model: str | PathLike[str],
    seed: int = 0,
) -> Array:
    """Fill in where the mask is black, with a model trained on masked pictures. Linear light."""
    plates = read_plate(Path(picture)), read_plate(Path(mask))
    return fill_mask(*plates, np.asarray(guide, np.float32), seed, Path(model), runtime)

"""What each stage writes. A writer fills an empty folder, and the ledger takes it from there."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..blender import require_bpy
from ..core.io import files, mesh_file
from ..core.lighting.sunlit import write_mask
from ..core.pipeline import Shot
from ..core.stages import CALIBRATE, COMPOSITE, EXTRAPOLATE, RECONSTRUCT, Stage
from . import keys
from .ledger import Ledger


def _calibrate(shot: Shot, folder: Path) -> None:
    files.write_json(folder / "camera.json", shot.motion.to_json())


def _extrapolate(shot: Shot, folder: Path) -> None:
    radiance = shot.panorama.radiance()
    files.write_exr(folder / "panorama.exr", radiance)
    files.write_picture(folder / "panorama.jpg", radiance * shot.plate.exposure)
    if shot.sources:
        files.write_json(folder / "sources.json", shot.sources.to_json())


def _reconstruct(shot: Shot, folder: Path) -> None:
    options = shot.options
    files.write_exr(folder / "distance.exr", shot.geometry.distance)
    plate_depth = shot.plate.bars.padded(shot.geometry.plate_depth, shot.plate.size, np.inf)
    files.write_exr(folder / "plate_depth.exr", plate_depth)
    plate = shot.plate
    write_mask(folder / "sunlit.png", plate.bars.padded(shot.sunlit(), plate.size, 0))
    mesh = mesh_file.simplified(shot.mesh, options.max_faces) if options.max_faces else shot.mesh
    mesh_file.write_ply(folder / "mesh.ply", mesh)
    if options.mesh_format != "ply":
        mesh_file.write_other(folder / f"mesh.{options.mesh_format}", mesh)


def _composite(shot: Shot, folder: Path) -> None:
    require_bpy()
    from .composite import write_composite

    write_composite(shot, folder)


WRITERS: dict[Stage, Callable[[Shot, Path], None]] = {
    CALIBRATE: _calibrate,
    EXTRAPOLATE: _extrapolate,
    RECONSTRUCT: _reconstruct,
    COMPOSITE: _composite,
}


def write_stages(shot: Shot, ledger: Ledger, stages: dict[Stage, str | None], last: Stage) -> None:
    """Write these stages alone, and record each under its key. The run was to end at `last`."""
    origin = keys.origin(shot.plate)
    shot.look_ahead(stages)
    ledger.retire(last, stages, origin)
    for stage, key in stages.items():
        with ledger.writing(stage, key, origin) as drafts:
            WRITERS[stage](shot, drafts)

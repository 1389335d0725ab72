"""Writing the folder that `Environment` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..imaging.colour import to_bytes
from ..io.files import atomic, write_exr, write_json
from ..lighting.fixtures import light_faces, with_key_on_set
from ..lighting.irradiance import ground_light
from ..lighting.panorama import Panorama
from ..pipeline import Shot
from . import description as names
from .placement import choose_placement

PREVIEW_WIDTH = 512
THUMBNAIL_HEIGHT = 128
STEP_WIDTH = 1024  # of an animation's panoramas


def _write_dome(dome: Array, exposure: float, folder: Path) -> None:
    write_exr(folder / names.DOME, dome, compress=dome.shape[1] > PREVIEW_WIDTH)
    rgba = cv2.cvtColor(
        to_bytes(sphere.resize(dome, THUMBNAIL_HEIGHT) * exposure), cv2.COLOR_RGB2RGBA
    )
    with atomic(folder / names.THUMBNAIL) as draft:
        np.save(draft, rgba.view(np.int32)[..., 0])


def write_preview(shot: Shot, folder: Path) -> None:
    small = shot.edited(replace(shot.options, width=PREVIEW_WIDTH))
    _write_dome(small.panorama.dome, shot.plate.exposure, folder)


def blend_steps(shot: Shot, blends: Sequence[float]) -> Iterator[Panorama]:
    for blend in blends:
        yield shot.edited(replace(shot.options, blend=blend, width=STEP_WIDTH)).panorama


def write_environment(
    shot: Shot,
    folder: Path,
    plate_id: str = "",
    with_plate: bool = True,
    steps: dict[float, Panorama] | None = None,
) -> None:
    """`steps` are an animation's panoramas, by their blend."""
    geometry, steps = shot.geometry, steps or {}
    panorama = with_key_on_set(shot.panorama, geometry)
    key, placement = panorama.key, choose_placement(geometry)
    _write_dome(panorama.dome, shot.plate.exposure, folder)
    write_exr(folder / names.GROUND_LIGHT, ground_light(panorama, geometry))
    if upwards := [*steps.values()][::-1]:
        lights = [ground_light(step, geometry) for step in upwards]
        write_exr(folder / names.GROUND_LIGHT_STEPS, np.vstack(lights))
        write_exr(folder / names.DOME_STEPS, np.vstack([step.dome for step in upwards]))
    groups, strengths = light_faces(shot.mesh, panorama.dome, geometry.capture_point)
    with atomic(folder / names.ARRAYS) as draft:
        np.savez(draft, light_groups=groups, light_strengths=strengths, **vars(shot.mesh))
    record = {
        "key": [key.direction.tolist(), key.radius_deg, key.irradiance.tolist()],
        "calibration": shot.calibration.to_json(),
        "camera_height": geometry.camera_height,
        **asdict(placement),
        "plate_id": plate_id,
        "plate": shot.plate.write_copy(folder).name if with_plate else None,
        "blends": list(steps),
        "key_gains": [step.key.power / key.power if key.power else 1 for step in steps.values()],
    }
    write_json(folder / names.RECORD, record)

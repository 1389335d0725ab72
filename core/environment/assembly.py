"""Writing the folder that `Environment` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..depth.geometry import Geometry
from ..geometry import sphere
from ..geometry.focus import Focus
from ..imaging.colour import to_bytes
from ..io.files import atomic, write_exr, write_picture
from ..lighting.fixtures import is_even, light_faces, with_key_on_set
from ..lighting.irradiance import ground_light
from ..lighting.key import KeyLight, ground_irradiance
from ..lighting.panorama import Panorama
from ..lighting.shade import find_shade
from ..lighting.sunlit import write_mask
from ..pipeline import Shot
from ..plate import Plate
from ..plate.measure import measure_finish
from ..tracking.motion import Motion
from . import description as names
from .defocus import measure_focus
from .description import Environment, Frame, GroundShade
from .footage import ClipLink
from .gloss import estimate_gloss
from .lamps import place_lamps
from .lights import KEY_LIGHT, Sun
from .placement import choose_placement

PREVIEW_WIDTH = 512
THUMBNAIL_HEIGHT = 128
PICTURE_HEIGHT = 512
MASK_SIDE = 2048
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


def _write_steps(steps: Sequence[Panorama], geometry: Geometry, folder: Path) -> None:
    top_down = steps[::-1]
    lights = [ground_light(step, geometry) for step in top_down]
    write_exr(folder / names.GROUND_LIGHT_STEPS, np.vstack(lights))
    write_exr(folder / names.DOME_STEPS, np.vstack([step.dome for step in top_down]))


def _write_mattes(geometry: Geometry, plate: Plate, folder: Path) -> dict[str, Path]:
    mattes = {"ground": geometry.plate_ground, "sky": np.isinf(geometry.plate_depth)}
    paths = {name: folder / f"{name}_matte.exr" for name in mattes}
    for name, matte in mattes.items():
        whole = plate.bars.padded(matte.astype(np.float32), plate.size, 0)
        write_exr(paths[name], whole, compress=False)
    return paths


def _write_masks(shot: Shot, sunlit: Array, folder: Path) -> dict[str, Path]:
    """Those that the artist can paint, in 8 bits."""
    masks = {"sunlit": sunlit} | ({} if shot.holdout is None else {"holdout": shot.holdout})
    paths = {name: folder / f"{name}.png" for name in masks}
    for name, mask in masks.items():
        write_mask(paths[name], shot.plate.bars.padded(mask, shot.plate.size, 0))
    return paths


def _write_shade(
    sunlit: Array, panorama: Panorama, geometry: Geometry, folder: Path
) -> GroundShade | None:
    sun = panorama.key
    # With no sun in the plate's own picture, as under the artist's HDRI, it has no shade to cast.
    is_sunny = sun.power > 0 and sunlit.any()
    shade = find_shade(sunlit / np.float32(255), geometry, sun.direction) if is_sunny else None
    if shade is None:
        return None
    write_mask(folder / names.SHADE, to_bytes(shade.sunlit))
    write_exr(folder / names.CASTER_HEIGHTS, shade.caster_heights)
    fill = ground_irradiance(sphere.resize(panorama.dome, THUMBNAIL_HEIGHT)) + 1e-9
    darkness = fill / (fill + sun.irradiance * sun.direction[2])
    return GroundShade(shade.camera, tuple(darkness.tolist()))


def _as_sun(key: KeyLight, steps: Sequence[Panorama]) -> Sun:
    return Sun(
        name=KEY_LIGHT,
        direction=tuple(key.direction.tolist()),
        irradiance=tuple(key.irradiance.tolist()),
        radius_deg=float(key.radius_deg),
        gains=tuple(step.key.power / key.power if key.power else 1 for step in steps),
    )


def _frames(motion: Motion, camera_height: float) -> tuple[Frame, ...]:
    positions = map(tuple, (motion.positions * camera_height).tolist())
    return tuple(map(Frame, motion.cameras, positions))


def _gloss(shot: Shot) -> float:
    given = shot.options.gloss
    return estimate_gloss(shot.scenery, shot.geometry) if given is None else given


def _focus(shot: Shot) -> Focus | None:
    pixel = shot.options.focus
    return measure_focus(shot.scenery, shot.geometry, shot.frame_camera, pixel) if pixel else None


def write_environment(
    shot: Shot,
    folder: Path,
    plate_id: str = "",
    with_plate: bool = True,
    steps: dict[float, Panorama] | None = None,
) -> None:
    """`steps` are an animation's panoramas, by their blend."""
    steps = steps or {}
    geometry = shot.geometry
    panorama = with_key_on_set(shot.panorama, geometry)
    _write_dome(panorama.dome, shot.plate.exposure, folder)
    write_picture(folder / names.DOME_PICTURE, sphere.resize(panorama.dome, PICTURE_HEIGHT))
    write_exr(folder / names.GROUND_LIGHT, ground_light(panorama, geometry))
    if steps:
        _write_steps(list(steps.values()), geometry, folder)
    groups, strengths = light_faces(shot.mesh, panorama.dome, geometry.capture_point)
    placement = choose_placement(geometry)
    lamps = place_lamps(panorama.lamps, geometry, np.array(placement.foot))
    sunlit = shot.sunlit(shot.plate.size_within(MASK_SIDE))
    mattes = _write_mattes(geometry, shot.plate, folder)
    Environment(
        folder=folder,
        frames=_frames(shot.motion, geometry.camera_height),
        clip=ClipLink.of(shot.plate),
        holdout_clip=ClipLink.of(shot.holdout_matte) if shot.holdout_matte else None,
        lights=(_as_sun(panorama.key, list(steps.values())), *lamps),
        shade=_write_shade(sunlit, panorama, geometry, folder),
        mesh=shot.mesh,
        light_groups=groups,
        light_strengths=strengths,
        has_even_light=all(is_even(each.dome) for each in (panorama, *steps.values())),
        mattes=mattes | _write_masks(shot, sunlit, folder),
        calibration=shot.calibration.to_json() | shot.motion.summary(),
        sources=shot.sources.to_json() if shot.sources else {},
        finish=measure_finish(shot.plate),
        slope=geometry.slope,
        gloss=_gloss(shot),
        focus=_focus(shot),
        foot=placement.foot,
        radius=placement.radius,
        plate_id=plate_id,
        plate=shot.scenery.write_copy(folder).name if with_plate else None,
        blends=tuple(steps),
    ).save()

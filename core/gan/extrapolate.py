"""From a plate and its camera to the whole sphere, without the key light."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import sphere
from ..blending import spread
from ..camera import Camera
from ..colour import Array, smoothstep
from ..model_file import read_settings
from ..plate import Plate
from ..runtime import Runtime
from .guide import GuideSpace
from .unfold import CLIPPED, decode, encode, unfold

DETAIL_HEIGHT = 1024  # the plate's texture is lent to the surroundings up to this size
JOIN_DEG = 20  # how far from the plate its colours are matched
BAND_ROWS = 128


@dataclass(frozen=True)
class Model:
    """A folder that `train` wrote."""

    folder: Path
    guides: GuideSpace
    height: int
    latent_size: int

    @classmethod
    def load(cls, folder: Path) -> "Model":
        settings = read_settings(folder / "generator.safetensors")
        levels = len(settings["channels"]) + len(settings["detail_channels"])
        return cls(folder, GuideSpace.load(folder), 2 << levels, settings["latent_size"])


def _plate_for(plate: Plate, camera: Camera, height: int) -> Array:
    """The linear plate, no finer than a panorama of this height can hold."""
    return plate.linear(plate.size_within(1.3 * max(plate.size) * height / math.pi / camera.focal))


def _hint(plate: Plate, camera: Camera, height: int, seed: int) -> tuple[Array, Array]:
    """The encoded, unfolded plate, and the plate's mask."""
    x, y, inset = unfold(camera, height, seed)
    encoded = encode(np.minimum(_plate_for(plate, camera, height) * plate.exposure, 1))
    rows, columns = encoded.shape[:2]
    return sphere.remap(
        encoded, x * (columns / camera.width), y * (rows / camera.height)
    ), inset > 0


def _paste(panorama: Array, plate: Plate, camera: Camera) -> None:
    """Put the plate in at full resolution. Where it is clipped, brighter invented light stays."""
    height = len(panorama)
    pixels, latitudes = _plate_for(plate, camera, height), sphere.latitudes(height)[:, None]
    rows, columns = camera.footprint(height)
    for top in range(rows.start, rows.stop, BAND_ROWS):
        band = slice(top, top + BAND_ROWS)
        rays = sphere.to_direction(sphere.longitudes(height)[columns], latitudes[band])
        seen, inset = camera.warp(pixels, rays)
        invented = panorama[band, columns]
        if not plate.is_linear:
            clipped = smoothstep(0.975, 1, np.minimum.reduce([*np.moveaxis(seen, -1, 0)]))
            seen += clipped[..., None] * np.maximum(invented - seen, 0)
        np.copyto(invented, seen, where=(inset > 0)[..., None])


def extrapolate(
    plate: Plate,
    camera: Camera,
    key: Array,
    guide: Array,
    seed: int,
    width: int,
    model: Model,
    runtime: Runtime,
) -> Array:
    """Linear radiance (width / 2, width, 3)."""
    rng, (hint, mask) = np.random.default_rng(seed), _hint(plate, camera, model.height, seed)
    latent = rng.standard_normal(model.latent_size, np.float32)
    noise = rng.standard_normal((*mask.shape, 1), np.float32)
    inputs = np.dstack([hint, mask]), key, guide, latent, noise
    made, gate = runtime.run("generator", *inputs, folder=model.folder)

    white = encode(np.array(CLIPPED, np.float32))
    step = np.where(hint < white, hint - made, np.maximum(hint - made, 0))
    made = made + spread(step, mask, round(math.log2(JOIN_DEG / 180 * model.height)))

    height = min(width // 2, DETAIL_HEIGHT)
    if height > model.height:
        lent = sphere.resize(gate[..., 0].copy(), height)[..., None]
        finer = _hint(plate, camera, height, seed)[0] - sphere.resize(hint, height)
        made = sphere.resize(made, height) + lent * finer
    panorama = sphere.resize(decode(made) / np.float32(plate.exposure), width // 2)
    _paste(panorama, plate, camera)
    return panorama

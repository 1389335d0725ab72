"""From a plate and its camera to the whole sphere, without the key light."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import sphere
from ..blending import spread
from ..camera import Camera
from ..colour import Array, smoothstep
from ..errors import PanoError
from ..lighting.estimate import KeyEstimate
from ..lighting.key import total_light
from ..model_file import read_settings
from ..plate import Plate
from ..runtime import Runtime
from .guide import GuideSpace
from .unfold import CLIPPED, decode, encode, key_cue, unfold

DETAIL_HEIGHT = 1024  # the plate's texture is lent to the surroundings up to this size
JOIN_DEG = 20  # how far from the plate its colours are matched
GLOW_DEG = 16
BRIGHTEST_GLOW = 8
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
        settings, guides = read_settings(folder / "generator.safetensors"), GuideSpace.load(folder)
        if settings.get("guide_size") != guides.whitening.shape[-1] + 1:
            raise PanoError(f"the generator and the guide in {folder} do not belong together")
        levels = len(settings["channels"]) + len(settings["detail_channels"])
        return cls(folder, guides, 2 << levels, settings["latent_size"])


@dataclass(frozen=True)
class Wish:
    """Which of all possible surroundings to make."""

    guide: Array
    own_guide: Array  # the plate's, before any steering
    key: KeyEstimate
    seed: int


def _plate_for(plate: Plate, camera: Camera, height: int) -> Array:
    """The linear plate, no finer than a panorama of this height can hold."""
    return plate.linear(plate.size_within(1.3 * max(plate.size) * height / math.pi / camera.focal))


def _hint(plate: Plate, camera: Camera, height: int, seed: int) -> tuple[Array, Array]:
    """The encoded, unfolded plate, and the plate's mask."""
    x, y, inset = unfold(camera, height, seed)
    encoded = encode(np.minimum(_plate_for(plate, camera, height) * plate.exposure, 1))
    return camera.look_up(encoded, x, y), inset > 0


def _with_glow(encoded: Array, key: KeyEstimate) -> Array:
    """Brighten what lies round the key light's direction, until it adds its share of light."""
    radiance, cosines = decode(encoded), sphere.directions(len(encoded)) @ key.direction
    lobe = radiance * np.exp((cosines[..., None] - 1) / math.radians(GLOW_DEG) ** 2)
    gain = key.glow / (1 - key.glow) * total_light(radiance) / (total_light(lobe) + 1e-9)
    return encode(radiance + min(gain, BRIGHTEST_GLOW) * lobe)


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
    plate: Plate, camera: Camera, wish: Wish, width: int, model: Model, runtime: Runtime
) -> Array:
    """Linear radiance (width / 2, width, 3)."""
    rng, (hint, mask) = (
        np.random.default_rng(wish.seed),
        _hint(plate, camera, model.height, wish.seed),
    )
    # A random turn of the plate's own guide is standard normal, as a plain draw is. It also gives
    # unrelated plates unrelated layouts under one seed, and two copies of a plate the same one.
    turn = rng.standard_normal((model.latent_size, len(wish.own_guide)), np.float32)
    latent = turn @ wish.own_guide / np.linalg.norm(wish.own_guide)
    noise = rng.standard_normal((*mask.shape, 1), np.float32)
    inputs = (
        np.dstack([hint, mask]),
        key_cue(wish.key.direction, wish.key.share + wish.key.glow),
        wish.guide,
        latent,
        noise,
    )
    made, gate = runtime.run("generator", *inputs, folder=model.folder)
    made = _with_glow(made, wish.key)

    white = encode(np.array(CLIPPED, np.float32))
    step = np.where(hint < white, hint - made, np.maximum(hint - made, 0))
    made = made + spread(step, mask, round(math.log2(JOIN_DEG / 180 * model.height)))

    height = min(width // 2, DETAIL_HEIGHT)
    if height > model.height:
        lent = sphere.resize(gate[..., 0].copy(), height)[..., None]
        finer = _hint(plate, camera, height, wish.seed)[0] - sphere.resize(hint, height)
        made = sphere.resize(made, height) + lent * finer
    panorama = sphere.resize(decode(made) / np.float32(plate.exposure), width // 2)
    _paste(panorama, plate, camera)
    return panorama

"""From a plate and its camera to the whole sphere, without the key light."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..lighting.estimate import LightEstimate
from ..lighting.key import total_light
from ..plate import Plate
from .guide import DEPARTURE
from .model import Model
from .paste import feathered, mismatch, paste, unfolded
from .relight import plate_map, relight
from .unfold import decode, encode, key_cue

DETAIL_HEIGHT = 1024  # the plate's texture is lent to the surroundings up to this size
GLOW_DEG = 16
BRIGHTEST_GLOW = 8
RELIGHT = 0.85  # how far the broad light is drawn to the expected, under the plate's own guide


@dataclass(frozen=True)
class Conditioning:
    """Which of all possible surroundings to make."""

    guide: Array
    latent: Array
    class_token: Array  # the plate's
    light: LightEstimate
    seed: int

    @property
    def fidelity(self) -> float:
        """1 for the plate's own surroundings, down to 0 for a label's or another photo's."""
        return 1 - float(self.guide[-1]) / DEPARTURE


def draw_latent(size: int, own_guide: Array, seed: int) -> Array:
    """A random turn of the plate's own guide, which is standard normal, as a plain draw is.

    Under one seed it gives unrelated plates unrelated layouts, and two copies of a plate the same.
    """
    turn = np.random.default_rng(seed).standard_normal((size, len(own_guide)), np.float32)
    return turn @ own_guide / max(np.linalg.norm(own_guide), 1e-6)


def _with_glow(radiance: Array, light: LightEstimate) -> Array:
    """Brighten what lies round the key light's direction, until it adds its share of light."""
    cosines = sphere.directions(len(radiance)) @ light.direction
    lobe = radiance * np.exp((cosines[..., None] - 1) / math.radians(GLOW_DEG) ** 2)
    gain = light.glow / (1 - light.glow) * total_light(radiance) / (total_light(lobe) + 1e-9)
    return radiance + min(gain, BRIGHTEST_GLOW) * lobe


def _paint(
    hint: Array, mask: Array, conditioning: Conditioning, model: Model, runtime: Runtime
) -> list[Array]:
    """The encoded sphere at the generator's size, lit as expected; and the generator's gate."""
    key = key_cue(conditioning.light.direction, conditioning.light.share)
    inputs = np.dstack([hint, mask]), key, conditioning.guide, conditioning.latent
    made, gate = model.generate(*inputs, conditioning.seed, runtime)
    radiance = _with_glow(decode(made), conditioning.light)
    if strength := RELIGHT * conditioning.fidelity:
        folder = runtime.folder_with("ambient", model.folder)
        plate = plate_map(hint, mask)
        (expected,) = runtime.run("ambient", plate, key, conditioning.class_token, folder=folder)
        radiance = relight(radiance, expected, strength)
    return [encode(radiance), gate]


def extrapolate(
    plate: Plate,
    camera: Camera,
    conditioning: Conditioning,
    width: int,
    model: Model,
    runtime: Runtime,
) -> Array:
    """Linear radiance (width / 2, width, 3)."""
    hint, mask = unfolded(plate, camera, model.height, conditioning.latent)
    made, gate = _paint(hint, mask, conditioning, model, runtime)
    near = feathered(mask)
    made += mismatch(made, hint, near)
    height = min(width // 2, DETAIL_HEIGHT)
    if height > model.height:
        lent = sphere.resize(np.maximum(gate[..., 0], near), height)[..., None]
        fine_hint, _ = unfolded(plate, camera, height, conditioning.latent)
        detail = fine_hint - sphere.resize(hint, height)
        made = sphere.resize(made, height) + lent * detail
    panorama = sphere.resize(decode(made) / np.float32(plate.exposure), width // 2)
    paste(panorama, plate, camera)
    return panorama

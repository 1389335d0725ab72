"""What the networks make of a plate: the light to expect round it, and a painted sphere."""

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
from .model import Model
from .paste import paste, unfolded
from .relight import plate_map
from .unfold import decode, encode, key_cue

GLOW_DEG = 16
GLOW_HEIGHT = 64
BRIGHTEST_GLOW = 8
UNFOLDED_HEIGHT = 128  # for the ambient network, which sees only its averages


@dataclass(frozen=True)
class Conditioning:
    """Which of all possible surroundings to make."""

    guide: Array
    latent: Array
    class_token: Array  # the plate's
    light: LightEstimate
    seed: int

    @property
    def key(self) -> Array:
        return key_cue(self.light.direction, self.light.share)


def draw_latent(size: int, own_guide: Array, seed: int) -> Array:
    """A random turn of the plate's own guide, which is standard normal, as a plain draw is.

    Under one seed it gives unrelated plates unrelated layouts, and two copies of a plate the same.
    """
    turn = np.random.default_rng(seed).standard_normal((size, len(own_guide)), np.float32)
    return turn @ own_guide / max(np.linalg.norm(own_guide), 1e-6)


def glow_gain(radiance: Array, light: LightEstimate) -> Array:
    """Small. It brightens what lies round the key light, until that adds its share of light."""
    small = sphere.resize(radiance, GLOW_HEIGHT)
    cosines = sphere.directions(GLOW_HEIGHT) @ light.direction.astype(np.float32)
    lobe = np.exp((cosines[..., None] - 1) / math.radians(GLOW_DEG) ** 2)
    gain = light.glow / (1 - light.glow) * total_light(small) / (total_light(small * lobe) + 1e-9)
    return 1 + np.repeat(lobe, 3, 2) * np.float32(min(gain, BRIGHTEST_GLOW))


def expected_light(
    plate: Plate, camera: Camera, conditioning: Conditioning, model: Model, runtime: Runtime
) -> Array:
    """As `relight.broad_light`: the average over all the places that the plate could be in."""
    cues = plate_map(*unfolded(plate, camera, UNFOLDED_HEIGHT, conditioning.latent))
    folder = runtime.folder_with("ambient", model.folder)
    inputs = cues, conditioning.key, conditioning.class_token
    return runtime.run("ambient", *inputs, folder=folder)[0]


def generate(
    hint: Array,
    plate: Plate,
    camera: Camera,
    conditioning: Conditioning,
    model: Model,
    runtime: Runtime,
) -> Array:
    """The generator's sphere, at the size of `hint`. Both are linear, with white at 1.

    The hint has no plate in it yet. Where the generator lets it through, it keeps its fine detail.
    """
    fine = hint * np.float32(plate.white)
    paste(fine, plate, camera)
    fine = encode(np.minimum(fine * np.float32(plate.exposure), 1))
    coarse = sphere.resize(fine, model.height)
    mask = camera.inset(*camera.project(sphere.directions(model.height))) > 0
    inputs = np.dstack([coarse, mask]), conditioning.key, conditioning.guide, conditioning.latent
    made, gate = model.generate(*inputs, conditioning.seed, runtime)
    height = len(fine)
    made = sphere.resize(made, height)
    if height > model.height:
        lent = sphere.resize(gate[..., 0], height)[..., None]
        made += lent * (fine - sphere.resize(coarse, height))
    return decode(made)

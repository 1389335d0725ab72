"""Random training batches for the GAN."""

from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ...arrays import Array
from ...gan.guide import DEPARTURE, GuideSpace
from ...gan.unfold import encode, unfold
from ...geometry import sphere
from ...geometry.camera import Camera
from ...imaging.colour import LUMINANCE
from ...inference.views import BACKBONE_PIXELS, random_frame
from ..features import channels_first
from ..feed import Source, Tensors
from .scenes import HEADINGS, Scene, exposure

# Unfolding is slow, so a pool of them is reused and slowly renewed.
POOL_SIZE = 200
YOUNG_POOL_SIZE = 25  # until it has this many, it is renewed more often
RENEWAL_SHARE = 0.1  # of draws
FOLD_LATENT_SIZE = 64
METER_GRID = (24, 32)
TYPICAL_SHARE = 0.9  # of plates; the rest are slivers, whose hints say little
FOREIGN_SHARE = 0.4
MOST_GUIDE_NOISE = 0.9
STEERING = (0.3, 1)  # the least and the most of the way to its label's mean that a guide is moved
EXPOSURE_STOPS = (-0.9, 0.4)
TINT_DEVIATION = 0.03  # log units, of each channel
WARMTH_DEVIATION = 0.06  # log units, of red against blue
VIVID_SHARE = 0.4  # of plates; cameras raise saturation, which HDRIs do not
MOST_VIVID = 1.7
SUBJECT_SHARE = 0.2  # of plates; photos are often of a boldly coloured thing, and HDRIs are not
SMALLEST_SUBJECT = 0.4  # of each of the plate's sides
DYE_DEVIATION = 1.3  # log units
DYE_GAIN = 1.6
BRIGHTEST_DYED = 0.6  # luminance; times the gain, it stays under white
CEILING = 48.0  # above it, light belongs to the key
Sample = tuple[Array, Array, Array, Array, bool, bool]  # one row of a `GanBatch`


class GanBatch(NamedTuple):
    hint: Tensor  # (B, 4, H, W): the encoded, unfolded plate and its mask
    real: Tensor  # (B, 3, H, W): the encoded panorama that the guide describes
    key: Tensor  # (B, 4): `key_cue` of `real`
    guide: Tensor  # (B, D)
    is_hdr: Tensor  # (B, 1, 1, 1): whether `real` says anything about light above 1
    is_own: Tensor  # (B, 1, 1, 1): whether the plate was cut from `real`


class GanSource(Source):
    """Draws the fields of a `GanBatch`, a row at a time."""

    guide_size: int
    wraps: bool  # whether a picture may be turned round its seam

    @abstractmethod
    def sample(self) -> Sample: ...

    def draw(self, size: int) -> Tensors:
        hints, reals, keys, guides, *flags = zip(*(self.sample() for _ in range(size)), strict=True)
        tensors = [channels_first(list(hints)), channels_first(list(reals))]
        tensors += [torch.from_numpy(np.stack(vectors)).float() for vectors in (keys, guides)]
        tensors += [torch.tensor(flag).float().view(-1, 1, 1, 1) for flag in flags]
        return GanBatch(*tensors)._asdict()

    def draw_now(self, size: int, device: torch.device) -> GanBatch:
        """One batch, outside the feed."""
        return GanBatch(**{name: x.to(device) for name, x in self.draw(size).items()})


class Unfolding(NamedTuple):
    """Where in a panorama each pixel of the hint comes from, and the plate's mask."""

    positions: tuple[Array, Array]
    mask: Array
    meter: Array  # a few rays across the plate

    def hint(self, real: Array) -> Array:
        unfolded = cv2.remap(real, *self.positions, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        return encode(np.minimum(unfolded, np.float32(1)))


class Plates(GanSource):
    """Plates cut from panoramas. Some get another scene's guide, and that scene as their truth."""

    wraps = True

    def __init__(
        self, scenes: list[Scene], space: GuideSpace, foreign_share: float = FOREIGN_SHARE
    ) -> None:
        super().__init__()
        self.scenes = scenes
        self.space = space
        self.foreign_share = foreign_share
        self.guide_size = space.size
        self.height = len(np.load(scenes[0].pixels, mmap_mode="r"))
        groups = ([s for s in scenes if name in s.entry.labels] for name in space.labels)
        self.by_label = [pair for pair in zip(groups, space.label_means, strict=True) if pair[0]]
        self.unfoldings: list[Unfolding] = []

    def unfolding(self) -> Unfolding:
        if self.random.random() < max(RENEWAL_SHARE, 1 - len(self.unfoldings) / YOUNG_POOL_SIZE):
            self.unfoldings = [self._new_unfolding(), *self.unfoldings[:POOL_SIZE]]
        return self.random.choice(self.unfoldings)

    def _new_unfolding(self) -> Unfolding:
        candidates = [random_frame(self.random, BACKBONE_PIXELS) for _ in range(3)]
        by_size = sorted(candidates, key=lambda camera: camera.height / camera.focal)
        camera = replace(by_size[1 if self.random.random() < TYPICAL_SHARE else 0], yaw_deg=0)
        x, y, inset = unfold(camera, self.height, self.rng.standard_normal(FOLD_LATENT_SIZE))
        columns, rows = sphere.to_pixels(camera.unproject(x, y), self.height)
        positions = cv2.convertMaps(columns - 0.5, rows - 0.5, cv2.CV_16SC2)
        return Unfolding(positions, (inset > 0).astype(np.float32), camera.rays(METER_GRID))

    def _add_subject(self, panorama: Array, mask: Array) -> None:
        """Dye a part of the plate, in place, with a colour that says nothing of the light."""
        corner, size = np.reshape(cv2.boundingRect(mask.astype(np.uint8)), (2, 2))
        width, height = part = np.ceil(self.rng.uniform(SMALLEST_SUBJECT, 1, 2) * size).astype(int)
        x, y = corner + self.rng.integers(size - part, endpoint=True)
        box = np.s_[y : y + height, x : x + width]
        dye = np.exp(self.rng.normal(0, DYE_DEVIATION, 3))
        grey = np.minimum(panorama[box] @ LUMINANCE, BRIGHTEST_DYED)
        dyed = grey[..., None] * (DYE_GAIN * dye / dye.max())
        np.copyto(panorama[box], dyed, where=mask[box][..., None] > 0)

    def shot(
        self, scene: Scene, unfolding: Unfolding, is_plate: bool = True
    ) -> tuple[Array, Array, Array]:
        """The scene turned, mirrored, balanced and exposed at random; its key; its class token."""
        turn = self.random.random()
        stored = np.roll(np.load(scene.pixels), -round(turn * 2 * self.height), 1)
        panorama = torch.from_numpy(stored).float().numpy()
        key = np.append(Camera(1, 1, 90, yaw_deg=360 * turn).axes @ scene.key[:3], scene.key[3])
        if self.random.random() < 0.5:
            panorama = cv2.flip(panorama, 1)
            key[0] *= -1
        metered = sphere.sample(panorama, unfolding.meter)
        stops = self.random.uniform(*EXPOSURE_STOPS) if scene.entry.is_hdr else 0
        warmth = self.rng.normal(0, WARMTH_DEVIATION) * np.array([1, 0, -1])
        tint = np.exp(self.rng.normal(0, TINT_DEVIATION, 3) + warmth)
        gain = exposure(metered, scene.entry.is_hdr) * 2**stops * tint / tint.min()
        is_vivid = is_plate and self.random.random() < VIVID_SHARE
        saturation = self.random.uniform(1, MOST_VIVID) if is_vivid else 1
        grade = (saturation * np.eye(3) + (1 - saturation) * LUMINANCE) * gain
        exposed = np.clip(cv2.transform(panorama, grade), 0, CEILING)
        if is_plate and self.random.random() < SUBJECT_SHARE:
            self._add_subject(exposed, unfolding.mask)
        return exposed, key, scene.class_tokens[round(turn * HEADINGS) % HEADINGS]

    def sample(self) -> Sample:
        scene = self.random.choice(self.scenes)
        unfolding = self.unfolding()
        real, key, class_token = self.shot(scene, unfolding)
        hint = cv2.merge([unfolding.hint(real), unfolding.mask])
        guide = self.space.whiten(class_token)
        is_own = self.random.random() >= self.foreign_share
        if not is_own:
            group, label_mean = self.random.choice([*self.by_label, (self.scenes, None)])
            scene = self.random.choice(group)
            real, key, class_token = self.shot(scene, unfolding, is_plate=False)
            guide = self.space.whiten(class_token)
            if label_mean is not None:  # as `GuideSpace.steer` will present it
                guide += self.random.uniform(*STEERING) * (label_mean - guide)
        guide += self.rng.normal(0, MOST_GUIDE_NOISE * self.random.random(), guide.shape)
        guide = np.array([*guide, 0 if is_own else DEPARTURE])
        return hint, encode(real), key, guide, scene.entry.is_hdr, is_own

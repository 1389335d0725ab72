"""Filling a mask with a generator that was trained on (picture, mask, guide vector) sets."""

from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..errors import UsageError
from ..imaging.blending import push_pull_fill
from ..inference.runtime import Runtime
from ..plate import Plate
from .model import Model
from .unfold import decode, encode


def stretched(picture: Plate, height: int) -> Array:
    """Encoded, and stretched to the generator's frame."""
    return encode(np.minimum(picture.linear((2 * height, height)), 1))


def _given(mask: Plate, size: tuple[int, int]) -> Array:
    return (mask.linear(size)[..., 1] > 0.5).astype(np.float32)


def masked_hint(encoded: Array, mask: Plate) -> Array:
    """The given part, with its colours run into the hole; and the mask."""
    height, width = encoded.shape[:2]
    given = _given(mask, (width, height))
    return np.dstack([push_pull_fill(encoded, given, height.bit_length() - 2), given])


def fill_mask(
    picture: Plate, mask: Plate, guide: Array, seed: int, folder: Path, runtime: Runtime
) -> Array:
    """Linear light at the picture's size. Where the mask is white, it is the picture's own."""
    model = Model.load(folder)
    if guide.shape != (model.guide_size,):
        raise UsageError(f"this model's guide has {model.guide_size} numbers, not {guide.shape}")
    hint = masked_hint(stretched(picture, model.height), mask)
    latent = np.random.default_rng(seed).standard_normal(model.latent_size)
    made, _ = model.generate(hint, np.zeros(4), guide, latent, seed, runtime)
    given = _given(mask, picture.size)[..., None] > 0
    return np.where(given, picture.linear(), cv2.resize(decode(made), picture.size))

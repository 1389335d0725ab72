"""Carrying a correction outwards from where it is known, so that a join leaves no step."""

import cv2
import numpy as np

from ..arrays import Array


def _stretch(picture: Array, like: Array) -> Array:
    rows, columns = like.shape[:2]
    smooth = cv2.pyrUp(picture, dstsize=(columns, rows))
    return smooth.reshape(rows, columns, -1)


def push_pull_fill(values: Array, weights: Array, levels: int) -> Array:
    """Extend `values` (H, W, C) from where `weights` (H, W) is 1. It fades in 2**levels pixels."""
    shape = values.shape
    weights = weights[..., None].astype(np.float32)
    pyramid = [np.concatenate([values.reshape(*shape[:2], -1) * weights, weights], -1)]
    for _ in range(levels):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    filled = np.zeros_like(pyramid[-1][..., :-1])
    for index, level in enumerate(reversed(pyramid)):
        sums, cover = np.split(level, [-1], -1)
        trust = cover if index == levels else np.minimum(3 * cover, 1)
        filled = _stretch(filled, level) if index else filled
        filled += trust * (sums / np.maximum(cover, 1e-6) - filled)
    return filled.reshape(shape)


def guided_upsample(coarse: Array, guide: Array) -> Array:
    """Enlarge maps (h, w, C) to the size of an sRGB picture, so that their edges follow its edges.

    Each pixel averages the nearby coarse cells that have its colour.
    """
    size = guide.shape[1], guide.shape[0]
    colours = cv2.resize(guide, coarse.shape[1::-1], interpolation=cv2.INTER_AREA)
    total = np.zeros((*guide.shape[:2], coarse.shape[2]), np.float32)
    weights = np.float32(0)
    for dy, dx in np.ndindex(3, 3):
        move = np.array([[1, 0, dx - 1], [0, 1, dy - 1]], float)
        cell, colour = (
            cv2.resize(
                cv2.warpAffine(x, move, x.shape[1::-1], borderMode=cv2.BORDER_REPLICATE), size
            )
            for x in (coarse, colours)
        )
        unlike = cv2.transform(np.square(colour - guide), np.ones((1, 3)))
        weight = (np.exp(-unlike / 0.01) + 1e-3)[..., None] / (1 + abs(dx - 1) + abs(dy - 1))
        total += weight * cell
        weights = weights + weight
    return total / weights

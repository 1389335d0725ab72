"""Distances between two sets of pictures, given features (scenes, views, channels) of each."""

import numpy as np
from scipy.linalg import qr, svdvals

from ..arrays import Array


def _rows(features: Array) -> Array:
    return features.reshape(-1, features.shape[-1]).astype(np.float64)


def fid(made: Array, real: Array) -> float:
    """The Fréchet distance between Gaussians fitted to each. Small sets inflate it."""
    x, y = _rows(made), _rows(real)
    # With covariances AᵀA and BᵀB, the root of their product has the nuclear norm of ABᵀ as trace.
    a, b = (qr((z - z.mean(0)) / np.sqrt(len(z) - 1), mode="economic")[1] for z in (x, y))
    spread = np.square(a).sum() + np.square(b).sum() - 2 * svdvals(a @ b.T).sum()
    return float(np.square(x.mean(0) - y.mean(0)).sum() + spread)


def kid(made: Array, real: Array) -> float:
    """The squared discrepancy under a cubic kernel, leaving out pairs from one scene."""
    scene = np.repeat(np.arange(len(real)), real.shape[1])
    apart = scene[:, None] != scene
    x, y = _rows(made), _rows(real)
    xx, yy, xy = (
        ((a @ b.T / x.shape[1] + 1) ** 3)[apart].mean() for a, b in ((x, x), (y, y), (x, y))
    )
    return float(xx + yy - 2 * xy)

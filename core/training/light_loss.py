"""The light network's losses."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..lighting.reading import Kind
from .feed import Tensors
from .supervised import weighted_mean

WEIGHTS = {"sunlit": 3, "direction": 0.5, "kind": 0.3, "level": 1.0, "tint": 2, "radius": 0.1}
WEIGHTS |= {"metres": 0.2}
MASKED_SHARE = 0.3  # of a batch; only renders under a sun have a true mask
LAMPS_WEIGHT = 0.6  # of a direction's loss, beside the sun's
UPWARD_WEIGHT = 0.35  # of the mask above the horizon: objects stand on the ground


def _known(target: Tensor) -> tuple[Tensor, Tensor]:
    """The target with zeros for its NaNs, and where it had none."""
    return target.nan_to_num(), target.isfinite().float()


def mixture_surprise(lobes: Tensor, directions: Tensor) -> Tensor:
    """The negative log likelihood (B, N) of directions (B, N, 3) under von Mises-Fisher lobes."""
    vectors, logits = lobes[..., :3], lobes[..., 3]
    kappa = vectors.norm(dim=2) + 1e-3
    log_scale = kappa.log() - kappa - torch.log(-math.tau * torch.expm1(-2 * kappa))
    log_weights = logits.log_softmax(1) + log_scale
    return -(directions @ vectors.transpose(1, 2) + log_weights[:, None]).logsumexp(2)


def _irradiance_losses(made: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """The level's and the tint's, which the eye minds more. Both are (B, 6) logs."""
    truth, known = (x.unflatten(1, (2, 3)) for x in _known(target))
    error = made.unflatten(1, (2, 3)) - truth
    level = error.mean(2, keepdim=True)
    return weighted_mean(level.abs(), known[..., :1]), weighted_mean((error - level).abs(), known)


def light_losses(network: nn.Module, batch: Tensors) -> Tensors:
    lacks_mask = batch["sunlit"][:, 0, 0, 0].isnan()
    masked = lacks_mask.int().argsort()[: math.ceil(MASKED_SHARE * len(lacks_mask))]
    sunlit, lobes, kinds, measures = network(batch["tokens"], batch["srgb"], batch["cues"], masked)
    losses = {}

    truth, known = _known(batch["sunlit"][masked])
    looks_up = functional.interpolate((batch["cues"][masked, 2:3] > 0).float(), truth.shape[2:])
    wrong = functional.binary_cross_entropy_with_logits(sunlit, truth, reduction="none")
    losses["sunlit"] = weighted_mean(wrong, known * (1 - (1 - UPWARD_WEIGHT) * looks_up))

    truth, known = _known(batch["directions"])
    weights = known[..., 0] * torch.where(batch["kind"] == Kind.SUN, 1, LAMPS_WEIGHT)[:, None]
    losses["direction"] = weighted_mean(mixture_surprise(lobes, truth), weights)

    losses["kind"] = functional.cross_entropy(kinds, batch["kind"].long())
    losses["level"], losses["tint"] = _irradiance_losses(measures[:, :6], batch["measures"][:, :6])

    truth, known = _known(batch["measures"][:, 6:])
    radius_error, depth_error = (measures[:, 6:8] - truth).abs().unbind(1)
    log_doubt = measures[:, 8]
    losses["radius"] = weighted_mean(radius_error, known[:, 0])
    losses["metres"] = weighted_mean(depth_error / log_doubt.exp() + log_doubt, known[:, 1])
    return {name: WEIGHTS[name] * loss for name, loss in losses.items()}

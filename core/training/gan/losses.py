"""Losses that compare a made panorama with its truth. They teach far sooner than a critic can."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from ...networks.generator import PLAN_SHAPE
from .batches import Batch
from .trainer import as_recorded, display

PLAN_SHARE = 0.8  # the correlation between a planted latent and its plan
MEAN_PACE = 0.03


def statistics_loss(fake: list[Tensor], real: list[Tensor], over: tuple[int, ...]) -> Tensor:
    """The distance between mean features, which teaches a guide's textures."""
    means = [[x.mean(over).float() for x in pair] for pair in zip(fake, real, strict=True)]
    return torch.stack([(ours - true).abs().mean() / true.mean() for ours, true in means]).mean()


def light_losses(made: Tensor, real: Tensor, batch: Batch) -> dict[str, Tensor]:
    """Coarse radiance in place, and the spread of brightness wherever it falls."""
    both = torch.stack([as_recorded(x, batch.is_hdr) for x in (made, real)])
    pooled = functional.avg_pool2d(both.flatten(0, 1).exp(), made.shape[2] // 4).log().chunk(2)
    error = pooled[0] - pooled[1]
    tint = error - error.mean(1, keepdim=True)
    ranked = both[..., ::2, ::2].mean(2).flatten(2).sort(2).values
    return {
        "lighting": ((error.abs() + 2 * tint.abs()) * (0.4 + 0.6 * batch.is_own)).mean(),
        "contrast": (ranked[0] - ranked[1]).abs().mean(),
    }


class Likeness:
    """How unlike their truths crops look to a classifier: one by one, and on average."""

    def __init__(self) -> None:
        self.means: Tensor | None = None

    def __call__(self, fake: Tensor, real: Tensor) -> Tensor:
        both = functional.normalize(torch.stack([fake, real]).float().mean((3, 4)), dim=2)
        now = both.detach().mean(1, keepdim=True)
        self.means = now if self.means is None else self.means.lerp(now, MEAN_PACE)
        (ours, true), bias = both - self.means, self.means[0] - self.means[1]
        return ((ours - true).square() / 2 + 3 * bias * (ours + bias)).sum(1).mean()


def _plan(encoded: Tensor) -> Tensor:
    """Where round the horizon a panorama is busier than usual at that height: (B, 16, 6)."""
    grey = display(encoded).mean(1, keepdim=True)
    margin = grey.shape[2] // 8
    edges = (grey - grey.roll(1, 2)).abs() + (grey - grey.roll(1, 3)).abs()
    busy = (functional.adaptive_avg_pool2d(edges[:, 0, margin:-margin], PLAN_SHAPE) + 0.02).log()
    return (busy - busy.mean(2, keepdim=True)).mT


class Plans:
    """Makes the latent's columns decide the layout, so that no one layout serves every scene.

    In training they carry the truth's plan, whitened to look like the noise that they are in use.
    """

    def __init__(self, panoramas: Iterable[Tensor]) -> None:
        plans = torch.cat([_plan(batch) for batch in panoramas])
        turned = torch.cat([plans.roll(turn, 1) for turn in range(PLAN_SHAPE[1])]).flatten(1)
        variances, axes = torch.linalg.eigh(turned.T.cov().cpu())
        self.whitening = (axes * (variances.relu() + 1e-3).rsqrt() @ axes.T).to(plans.device)

    def planted(self, latent: Tensor, real: Tensor) -> Tensor:
        white = (_plan(real).flatten(1) @ self.whitening).float()
        plan = functional.normalize(white) * white.shape[1] ** 0.5
        shared, local = latent.chunk(2, 1)
        return torch.cat([shared, PLAN_SHARE * plan + (1 - PLAN_SHARE**2) ** 0.5 * local], 1)

    def loss(self, made: Tensor, real: Tensor) -> Tensor:
        return (_plan(made) - _plan(real)).abs().mean()

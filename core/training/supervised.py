"""The trainer of any network that has right answers to learn from."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..networks.loading import channels_last, mixed_precision
from .loop import Trainer, descend
from .shards import Tensors

WARM_UP_SHARE = 0.03


class SupervisedTrainer(Trainer):
    """AdamW, with a rate that warms up and then falls to nothing as the budget runs out."""

    average_decay = 0.99

    def __init__(
        self,
        name: str,
        network: nn.Module,
        draw: Callable[[torch.device], Tensors],
        losses: Callable[[nn.Module, Tensors], Tensors],
        rate: float = 1e-3,
    ) -> None:
        super().__init__(channels_last(network))
        self.name, self.draw, self.losses, self.rate = name, draw, losses, rate
        self.optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        self.state["optimiser"] = self.optimiser

    def step(self, progress: float) -> dict[str, Tensor]:
        batch = self.draw(self.device)
        with mixed_precision(self.device):
            losses = self.losses(self.network, batch)
        torch.stack([*losses.values()]).sum().backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        lr_multiplier = min(0.02 + progress / WARM_UP_SHARE, 1, 1.4 * (1 - progress))
        descend(self.optimiser, self.rate * lr_multiplier)
        return losses


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.expand_as(values).sum() + 1e-3)

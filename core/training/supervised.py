"""The trainer of any network that has right answers to learn from."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..networks.loading import channels_last, mixed_precision
from .feed import Source, Tensors
from .trainer import Trainer, descend

Losses = Callable[[nn.Module, Tensors], Tensors]  # from a network and a batch; they are summed
WEIGHT_DECAY = 0.05
LARGEST_GRADIENT_NORM = 1.0
# The learning rate's schedule. Shares are of the time budget.
FIRST_LR_MULTIPLIER = 0.02
WARM_UP_SHARE = 0.03
COOL_DOWN_SHARE = 0.7


def lr_multiplier(progress: float) -> float:
    """It warms up, holds, and then falls to nothing as the budget runs out."""
    warming = FIRST_LR_MULTIPLIER + progress / WARM_UP_SHARE
    cooling = (1 - progress) / COOL_DOWN_SHARE
    return min(warming, 1, cooling)


class SupervisedTrainer(Trainer):
    """AdamW, on the sum of some losses."""

    average_decay = 0.99

    def __init__(
        self,
        name: str,
        network: nn.Module,
        source: Source,
        losses: Losses,
        batch_size: int,
        learning_rate: float = 1e-3,
    ) -> None:
        super().__init__(channels_last(network), source, batch_size)
        self.name = name
        self.losses = losses
        self.learning_rate = learning_rate
        self.optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=WEIGHT_DECAY, fused=True
        )
        self.state["optimiser"] = self.optimiser

    def step(self, progress: float) -> Tensors:
        batch = next(self.batches)
        with mixed_precision(self.device):
            losses = self.losses(self.network, batch)
        torch.stack([*losses.values()]).sum().backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), LARGEST_GRADIENT_NORM)
        descend(self.optimiser, self.learning_rate * lr_multiplier(progress))
        return losses


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Zero if no value has any weight."""
    return (values * weights).sum() / (weights.expand_as(values).sum() + 1e-3)

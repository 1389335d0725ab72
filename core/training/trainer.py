"""What every trainer has: a network, its moving average, and a feed of batches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ..networks.loading import best_device, save_network
from . import distributed
from .feed import Source, Tensors, feed

AVERAGE_RAMP_STEPS = 10  # a young run's average forgets sooner, to be rid of the first weights


def descend(optimiser: torch.optim.Optimizer, learning_rate: float) -> None:
    """One step down the gradients, averaged over all processes."""
    (group,) = optimiser.param_groups
    distributed.average([each.grad for each in group["params"] if each.grad is not None])
    group["lr"] = learning_rate
    optimiser.step()
    optimiser.zero_grad()


def _ramped_ema(
    decay: float, averages: Sequence[Tensor], weights: Sequence[Tensor], count: Tensor | int
) -> None:
    ramped = min(decay, int(count) / (int(count) + AVERAGE_RAMP_STEPS))
    get_ema_multi_avg_fn(ramped)(averages, weights, count)


class Trainer(ABC):
    """Subclasses add to `state` whatever else a checkpoint must hold."""

    name: str  # the network's
    average_decay = 0.998

    def __init__(self, network: nn.Module, source: Source, batch_size: int) -> None:
        self.device = best_device()
        self.network = network.to(self.device)
        self.average = AveragedModel(
            self.network, self.device, multi_avg_fn=partial(_ramped_ema, self.average_decay)
        )
        self.average.requires_grad_(False).eval()
        self.batches = feed(source, batch_size, self.device)
        self.state: dict[str, nn.Module | torch.optim.Optimizer] = {
            "network": self.network,
            "average": self.average.module,
        }

    @abstractmethod
    def step(self, progress: float) -> Tensors:
        """Update the network once. `progress` runs from 0 to 1. Returns the losses by name."""

    def update_average(self) -> None:
        self.average.update_parameters(self.network)

    def save(self, folder: Path) -> None:
        """Write the averaged network as a model file."""
        save_network(self.average.module, folder, self.name)

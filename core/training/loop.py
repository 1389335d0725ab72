"""The training loop that every network shares: a time budget, checkpoints and resuming."""

import copy
import json
import logging
import pickle
import signal
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from threading import Event

import torch
from torch import Tensor, nn

from ..errors import PanoError
from ..io.files import atomic
from ..networks.loading import best_device, save_network
from . import curves, distributed

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 120
History = dict[str, list[float]]
log = logging.getLogger(__name__)


def descend(optimiser: torch.optim.Optimizer, rate: float) -> None:
    """One step down the gradients, averaged over all processes."""
    (group,) = optimiser.param_groups
    distributed.average([each.grad for each in group["params"] if each.grad is not None])
    group["lr"] = rate
    optimiser.step()
    optimiser.zero_grad()


@dataclass(frozen=True)
class Run:
    """Where a run keeps its files, and how long it trains in all, over any number of resumes."""

    folder: Path
    minutes: float


class Trainer(ABC):
    """A network, its moving average, and whatever else one step needs."""

    name: str
    average_decay = 0.998

    def __init__(self, network: nn.Module) -> None:
        self.device = best_device()
        self.network = network.to(self.device)
        self.average = copy.deepcopy(self.network).requires_grad_(False).eval()
        self.state: dict[str, nn.Module | torch.optim.Optimizer] = {
            "network": self.network,
            "average": self.average,
        }

    @abstractmethod
    def step(self, progress: float) -> dict[str, Tensor]:
        """Update the network once. `progress` runs from 0 to 1. Returns the losses by name."""

    def save(self, folder: Path) -> None:
        """Write the averaged network as a model file."""
        save_network(self.average, folder, self.name)

    @torch.no_grad()
    def update_average(self, steps: int) -> None:
        weight = 1 - min(self.average_decay, steps / (steps + 10))
        torch._foreach_lerp_([*self.average.parameters()], [*self.network.parameters()], weight)
        for kept, new in zip(self.average.buffers(), self.network.buffers(), strict=True):
            kept.copy_(new)


def _resume(trainer: Trainer, path: Path) -> tuple[int, float]:
    if not path.exists():
        return 0, 0.0
    try:
        saved = torch.load(path, map_location=trainer.device, weights_only=True)
        if saved["format_version"] > CHECKPOINT_VERSION:
            raise PanoError(f"{path} was made by a later release: update Pano Extrapolate")
        for name, part in trainer.state.items():
            part.load_state_dict(saved[name])
    except (KeyError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise PanoError(f"{path} is damaged, or is from a run with other options") from error
    return saved["steps"], saved["seconds"]


def _checkpoint(trainer: Trainer, path: Path, steps: int, seconds: float, losses: History) -> None:
    parts = {name: part.state_dict() for name, part in trainer.state.items()}
    header = {"format_version": CHECKPOINT_VERSION, "steps": steps, "seconds": seconds}
    with atomic(path) as draft, draft.open("wb") as file:
        torch.save(header | parts, file)
    trainer.save(path.parent)
    row = {"steps": steps, "minutes": round(seconds / 60, 1)}
    row |= {name: round(fmean(values), 4) for name, values in losses.items()}
    curves.record(path.with_suffix(".jsonl"), row)
    log.info(json.dumps(row))


@contextmanager
def _catching_signals() -> Iterator[Event]:
    caught, signals = Event(), (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda *_: caught.set()) for number in signals]
    try:
        yield caught
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)


def train(trainer: Trainer, run: Run) -> None:
    """Train until the budget is spent. Ctrl-C and SIGTERM stop at a checkpoint."""
    path, budget = run.folder / f"{trainer.name}.checkpoint", 60 * run.minutes
    (steps, seconds), stopping = _resume(trainer, path), 0.0
    for part in trainer.state.values():
        if isinstance(part, nn.Module):
            distributed.copy_from_leader(part.state_dict().values())
    with _catching_signals() as signalled:
        while seconds < budget and not stopping:
            history: History = defaultdict(list)
            until = min(seconds + CHECKPOINT_SECONDS, budget)
            while seconds < until and not stopping:
                began = time.monotonic()
                for name, loss in trainer.step(seconds / budget).items():
                    history[name].append(loss.item())
                steps += 1
                trainer.update_average(steps)
                # Every process must see the same clock and signals, to stop at the same step.
                news = [time.monotonic() - began, signalled.is_set()]
                distributed.average([shared := torch.tensor(news, device=trainer.device)])
                seconds, stopping = seconds + shared[0].item(), shared[1].item()
            if not all(torch.isfinite(weight).all() for weight in trainer.network.parameters()):
                raise PanoError(f"Training diverged; {path} keeps the last good state")
            if distributed.is_leader():
                _checkpoint(trainer, path, steps, seconds, history)

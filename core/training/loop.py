"""The training loop that every network shares: a time budget, checkpoints and resuming."""

import copy
import json
import logging
import signal
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from threading import Event

import torch
from torch import Tensor, nn

from ..errors import PanoError
from ..files import atomic
from ..model_file import write_model
from ..networks.loading import best_device

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 120
log = logging.getLogger(__name__)


def channels_last(network: nn.Module) -> nn.Module:
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16, on hardware that computes in it natively."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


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
        tensors = {key: value.cpu().numpy() for key, value in self.average.state_dict().items()}
        write_model(folder / f"{self.name}.safetensors", tensors, vars(self.network.config))

    @torch.no_grad()
    def update_average(self, steps: int) -> None:
        weight = 1 - min(self.average_decay, steps / (steps + 10))
        torch._foreach_lerp_([*self.average.parameters()], [*self.network.parameters()], weight)
        for kept, new in zip(self.average.buffers(), self.network.buffers(), strict=True):
            kept.copy_(new)


def _resume(trainer: Trainer, path: Path) -> tuple[int, float]:
    if not path.exists():
        return 0, 0.0
    saved = torch.load(path, map_location=trainer.device, weights_only=True)
    if saved["format_version"] > CHECKPOINT_VERSION:
        raise PanoError(f"{path} was made by a later release: update Pano Extrapolate")
    for name, part in trainer.state.items():
        part.load_state_dict(saved[name])
    return saved["steps"], saved["seconds"]


def _checkpoint(trainer: Trainer, path: Path, steps: int, seconds: float) -> None:
    parts = {name: part.state_dict() for name, part in trainer.state.items()}
    header = {"format_version": CHECKPOINT_VERSION, "steps": steps, "seconds": seconds}
    with atomic(path) as draft, draft.open("wb") as file:
        torch.save(header | parts, file)
    trainer.save(path.parent)


def train(trainer: Trainer, run: Run) -> None:
    """Train until the budget is spent. Ctrl-C and SIGTERM stop at a checkpoint."""
    path, budget = run.folder / f"{trainer.name}.checkpoint", 60 * run.minutes
    steps, seconds = _resume(trainer, path)
    stop, signals = Event(), (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda *_: stop.set()) for number in signals]
    try:
        while seconds < budget and not stop.is_set():
            history, until = defaultdict(list), min(seconds + CHECKPOINT_SECONDS, budget)
            while seconds < until and not stop.is_set():
                began = time.monotonic()
                for name, loss in trainer.step(seconds / budget).items():
                    history[name].append(loss.item())
                steps += 1
                trainer.update_average(steps)
                seconds += time.monotonic() - began
            if not all(torch.isfinite(weight).all() for weight in trainer.network.parameters()):
                raise PanoError(f"Training diverged; {path} keeps the last good state")
            _checkpoint(trainer, path, steps, seconds)
            losses = {name: round(fmean(values), 4) for name, values in history.items()}
            line = json.dumps({"steps": steps, "minutes": round(seconds / 60, 1), **losses})
            log.info(line)
            with path.with_suffix(".jsonl").open("a", encoding="utf-8") as curves:
                print(line, file=curves)
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)

"""The training loop that every network shares: a time budget, checkpoints and resuming."""

import json
import logging
import signal
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from threading import Event

import torch
from torch import nn

from ..errors import PanoError
from . import curves, distributed
from .checkpoint import Spent, checkpoint_path, resume, write_checkpoint
from .trainer import Trainer

CHECKPOINT_SECONDS = 120
History = dict[str, list[float]]  # each loss at each step
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """Where a run keeps its files, and how long it trains in all, over any number of resumes."""

    folder: Path
    minutes: float


@contextmanager
def _catching_signals() -> Iterator[Event]:
    caught = Event()
    signals = signal.SIGINT, signal.SIGTERM
    handlers = [signal.signal(number, lambda *_: caught.set()) for number in signals]
    try:
        yield caught
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)


def _agreed(seconds: float, signalled: bool, device: torch.device) -> tuple[float, bool]:
    """One clock and one signal for every process, so that all stop at the same step."""
    shared = torch.tensor([seconds, signalled], device=device)
    distributed.average([shared])
    return shared[0].item(), shared[1].item() > 0


def _report(path: Path, spent: Spent, history: History) -> None:
    row = {"steps": spent.steps, "minutes": round(spent.seconds / 60, 1)}
    row |= {name: round(fmean(values), 4) for name, values in history.items()}
    curves.record(path, row)
    log.info(json.dumps(row))


def train(trainer: Trainer, run: Run) -> None:
    """Train until the budget is spent. Ctrl-C and SIGTERM stop at a checkpoint."""
    budget = 60 * run.minutes
    spent = resume(trainer, run.folder)
    for part in trainer.state.values():
        if isinstance(part, nn.Module):
            distributed.copy_from_leader(part.state_dict().values())
    stopping = False
    with _catching_signals() as signalled, closing(trainer.batches):
        while spent.seconds < budget and not stopping:
            history: History = defaultdict(list)
            until = min(spent.seconds + CHECKPOINT_SECONDS, budget)
            while spent.seconds < until and not stopping:
                began = time.monotonic()
                for name, loss in trainer.step(spent.seconds / budget).items():
                    history[name].append(loss.item())
                trainer.update_average()
                took = time.monotonic() - began
                took, stopping = _agreed(took, signalled.is_set(), trainer.device)
                spent.steps += 1
                spent.seconds += took
            if not all(torch.isfinite(weight).all() for weight in trainer.network.parameters()):
                path = checkpoint_path(run.folder, trainer.name)
                raise PanoError(f"Training diverged; {path} keeps the last good state")
            if distributed.is_leader():
                write_checkpoint(trainer, run.folder, spent)
                _report(run.folder / f"{trainer.name}.jsonl", spent, history)

"""Random batches for a trainer, made ahead of time by a `DataLoader`."""

import os
import random
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

Tensors = dict[str, Tensor]
MOST_WORKERS = 8


class Source(ABC):
    """Where batches come from. It must pickle, as each worker process gets a copy.

    It draws with `random` and `rng`, which start from a fixed seed, and which `feed` reseeds so
    that no two workers, ranks or runs draw the same batches.
    """

    def __init__(self) -> None:
        self.reseed(0)

    def reseed(self, seed: int | None) -> None:
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)

    @abstractmethod
    def draw(self, size: int) -> Tensors:
        """A batch on the CPU, in types that every device has."""


class _Endless(IterableDataset):
    def __init__(self, source: Source, batch_size: int) -> None:
        self.source = source
        self.batch_size = batch_size

    def __iter__(self) -> Iterator[Tensors]:
        self.source.reseed(None)
        while True:
            yield self.source.draw(self.batch_size)


def worker_count(device: torch.device) -> int:
    """None when the CPU trains, as the network has a use for every core."""
    if device.type == "cpu":
        return 0
    cores_per_rank = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(0, min(MOST_WORKERS, cores_per_rank - 1))


def _start_worker(_: int) -> None:
    """A worker must outlive a signal to the process group, for the run to reach its checkpoint."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setpgid(0, 0)
    cv2.setNumThreads(0)


def feed(source: Source, batch_size: int, device: torch.device) -> Generator[Tensors, None, None]:
    """Batches on the device, without end. The workers start with the first, and stop on `close`."""
    is_cuda = device.type == "cuda"
    loader = DataLoader(
        _Endless(source, batch_size),
        batch_size=None,  # a source makes whole batches, whose pictures are of one size
        num_workers=worker_count(device),
        worker_init_fn=_start_worker,
        pin_memory=is_cuda,
    )
    for batch in loader:
        yield {name: tensor.to(device, non_blocking=is_cuda) for name, tensor in batch.items()}

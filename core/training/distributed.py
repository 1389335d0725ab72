"""Training as several processes, started by `torchrun`. Alone, all of this does nothing.

Gradients are averaged as an optimiser steps, not by a DistributedDataParallel wrapper, which
allows neither two backward passes through one forward pass nor the penalties' second derivatives.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed

PATIENCE = timedelta(days=1)  # the others wait while the leader prepares a large set


def is_leader() -> bool:
    return not distributed.is_initialized() or distributed.get_rank() == 0


@contextmanager
def joined() -> Iterator[None]:
    if not distributed.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(timeout=PATIENCE)
    torch.seed()
    try:
        yield
    finally:
        distributed.destroy_process_group()


@contextmanager
def leader_first() -> Iterator[None]:
    """The others find the caches that the leader has filled."""
    if not is_leader():
        distributed.barrier()
    yield
    if distributed.is_initialized() and is_leader():
        distributed.barrier()


def copy_from_leader(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if distributed.is_initialized() else ():
        dense = tensor.detach().contiguous()
        distributed.broadcast(dense, 0)
        tensor.detach().copy_(dense)


def average(tensors: list[Tensor]) -> None:
    """In place, in one exchange."""
    if distributed.is_initialized():
        flat = torch.cat([tensor.flatten() for tensor in tensors]) / distributed.get_world_size()
        distributed.all_reduce(flat)
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))

"""Views with their backbone tokens, cached on disk in shards of one frame size."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..arrays import Array
from ..errors import PanoError
from ..io.files import atomic
from .features import Describer

SHARD_SIZE = 48
Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Example:
    srgb: Array
    targets: dict[str, Array]  # pictures among them are (H, W, C)


def write_shards(examples: Iterable[Example], folder: Path) -> None:
    """Add examples to a cache."""
    describe, waiting = Describer(), defaultdict[tuple[int, ...], list[Example]](list)

    def flush(group: list[Example]) -> None:
        pictures = [example.srgb for example in group]
        tokens = torch.cat([describe(pictures[i : i + 8])[1] for i in range(0, len(group), 8)])
        shard = {"tokens": tokens.permute(0, 2, 3, 1).contiguous().to(torch.float8_e4m3fn)}
        for name in group[0].targets:
            shard[name] = torch.from_numpy(np.stack([e.targets[name] for e in group])).half()
        with atomic(folder / f"{random.getrandbits(64):016x}.safetensors") as draft:
            save_file(shard, draft)

    for example in examples:
        waiting[example.srgb.shape].append(example)
        if len(waiting[example.srgb.shape]) == SHARD_SIZE:
            flush(waiting.pop(example.srgb.shape))
    for group in waiting.values():
        flush(group)
    if not folder.exists():
        raise PanoError("there are no usable views to train on")


class Shards:
    def __init__(self, folder: Path) -> None:
        self.shards = [load_file(path) for path in sorted(folder.glob("[!.]*.safetensors"))]

    def draw(self, size: int, device: torch.device) -> Tensors:
        """A batch of one frame size, with pictures channels-first."""
        sizes = [len(shard["tokens"]) for shard in self.shards]
        shape = random.choices(self.shards, sizes)[0]["tokens"].shape[1:]
        alike = [
            n * (s["tokens"].shape[1:] == shape) for s, n in zip(self.shards, sizes, strict=True)
        ]
        rows = [
            (s, random.randrange(len(s["tokens"])))
            for s in random.choices(self.shards, alike, k=size)
        ]
        batch = {name: torch.stack([s[name][i] for s, i in rows]).to(device) for name in rows[0][0]}
        batch = {name: _widen(x) for name, x in batch.items()}
        return {name: x.permute(0, 3, 1, 2) if x.ndim == 4 else x for name, x in batch.items()}


def _widen(x: Tensor) -> Tensor:
    """To single precision. A table decodes 8-bit floats several times faster than a cast."""
    if x.dtype != torch.float8_e4m3fn:
        return x.float()
    table = torch.arange(256, dtype=torch.uint8, device=x.device).view(x.dtype).float()
    return table.index_select(0, x.view(torch.uint8).flatten().int()).view(x.shape)

"""Views with their backbone tokens, cached on disk in shards of one frame size."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..arrays import Array
from ..errors import PanoError
from ..io.files import atomic
from .features import Describer
from .feed import Source, Tensors

SHARD_SIZE = 48
BACKBONE_BATCH_SIZE = 8
TOKEN_TYPE = torch.float8_e4m3fn  # on disk only: Apple's GPUs have no such type
TOKEN_VALUES = torch.arange(256, dtype=torch.uint8).view(TOKEN_TYPE).float()  # by bit pattern


@dataclass(frozen=True)
class Example:
    """A picture for the backbone, and what is stored with its tokens, in half precision."""

    srgb: Array
    targets: dict[str, Array]  # pictures among them are (H, W, C)


def _write_shard(group: list[Example], describe: Describer, folder: Path) -> None:
    pictures = [example.srgb for example in group]
    starts = range(0, len(group), BACKBONE_BATCH_SIZE)
    tokens = torch.cat([describe(pictures[i : i + BACKBONE_BATCH_SIZE])[1] for i in starts])
    shard = {"tokens": tokens.permute(0, 2, 3, 1).contiguous().to(TOKEN_TYPE)}
    for name in group[0].targets:
        shard[name] = torch.from_numpy(np.stack([each.targets[name] for each in group])).half()
    with atomic(folder / f"{uuid.uuid4().hex}.safetensors") as draft:
        save_file(shard, draft)


def write_shards(examples: Iterable[Example], folder: Path) -> None:
    """Add examples to a cache. Only one shard of each frame size is held in memory."""
    describe = Describer()
    waiting = defaultdict[tuple[int, ...], list[Example]](list)
    for example in examples:
        shape = example.srgb.shape
        waiting[shape].append(example)
        if len(waiting[shape]) == SHARD_SIZE:
            _write_shard(waiting.pop(shape), describe, folder)
    for group in waiting.values():
        _write_shard(group, describe, folder)
    if not folder.exists():
        raise PanoError("there are no usable views to train on")


def _widened(x: Tensor) -> Tensor:
    """To single precision. A table decodes 8-bit floats several times faster than a cast."""
    if x.dtype != TOKEN_TYPE:
        return x.float()
    return TOKEN_VALUES.index_select(0, x.view(torch.uint8).flatten().int()).view(x.shape)


def _read_row(path: Path, index: int) -> Tensors:
    with safe_open(path, "pt") as shard:
        names = shard.keys()
        return {name: shard.get_slice(name)[index] for name in names}


class Shards(Source):
    """A cache that `write_shards` filled. It is read as it is drawn, so need not fit in memory."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        rows_by_shape = defaultdict[tuple[int, ...], list[tuple[Path, int]]](list)
        for path in sorted(folder.glob("[!.]*.safetensors")):
            try:
                with safe_open(path, "pt") as shard:
                    count, *shape = shard.get_slice("tokens").get_shape()
            except SafetensorError as error:
                raise PanoError(f"{path} is damaged: delete {folder} to fill it again") from error
            rows_by_shape[tuple(shape)] += [(path, index) for index in range(count)]
        if not rows_by_shape:
            raise PanoError(f"{folder} is empty: delete it to fill it again")
        self.groups = list(rows_by_shape.values())

    def draw(self, size: int) -> Tensors:
        """`tokens` and each target, of one frame size, with pictures channels-first."""
        (group,) = self.random.choices(self.groups, [len(group) for group in self.groups])
        rows = [_read_row(*place) for place in self.random.choices(group, k=size)]
        batch = {name: _widened(torch.stack([row[name] for row in rows])) for name in rows[0]}
        return {name: x.permute(0, 3, 1, 2) if x.ndim == 4 else x for name, x in batch.items()}

"""Exporting networks to ONNX, for a Blender that has no PyTorch."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from ..depth.view import VIEW_SIZE
from ..errors import UsageError
from ..files import atomic
from ..views import PATCH
from .backbone import TOKEN_SIZE
from .depth import CUE_SIZE
from .generator import Generator
from .loading import NETWORKS, load_network

ROWS, COLUMNS = torch.export.Dim("rows", min=2, max=64), torch.export.Dim("columns", min=2, max=64)
SMALLEST_TO_HALVE = 1024


def _examples(name: str, network: nn.Module) -> list[tuple[Tensor, Any]]:
    """Each input, with the axes that may vary."""

    def frame(channels: int, per_patch: int) -> tuple[Tensor, Any]:
        axes = (
            {2: per_patch * ROWS, 3: per_patch * COLUMNS}
            if per_patch > 1
            else {2: ROWS, 3: COLUMNS}
        )
        return torch.rand(1, channels, 14 * per_patch, 18 * per_patch), axes

    if isinstance(network, Generator):
        config, height = network.config, network.config.height
        shapes = (
            (4, height, 2 * height),
            [4],
            [config.guide_size],
            [config.latent_size],
            (1, height, 2 * height),
        )
        return [(torch.rand(1, *shape), None) for shape in shapes]
    return {
        "backbone": [frame(3, PATCH)],
        "survey": [frame(TOKEN_SIZE, 1), frame(2, 1)],
        "plate_depth": [frame(TOKEN_SIZE, 1), frame(3, 4), frame(CUE_SIZE, 4)],
        "view_depth": [(torch.rand(1, size, VIEW_SIZE, VIEW_SIZE), None) for size in (3, CUE_SIZE)],
    }[name]


def _store_as_half(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime widens the weights again when it loads them."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) >= SMALLEST_TO_HALVE:
            name, half = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)


def export_network(source: Path, name: str, target: Path) -> None:
    network = load_network(source, name)
    inputs, shapes = zip(*_examples(name, network), strict=True)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network, inputs, dynamic_shapes=shapes, verbose=False)
    assert program is not None
    model = program.model_proto
    _store_as_half(model.graph)
    for node in model.graph.node:  # stack traces, with the paths of whoever exported it
        node.ClearField("metadata_props")
    with atomic(target / f"{name}.onnx") as draft:
        draft.write_bytes(model.SerializeToString())


def export_folder(folder: Path) -> None:
    """Put NAME.onnx beside each NAME.safetensors."""
    names = [name for name in NETWORKS if (folder / f"{name}.safetensors").exists()]
    if not names:
        raise UsageError(f"{folder} holds no model that `train` made")
    for name in names:
        export_network(folder, name, folder)

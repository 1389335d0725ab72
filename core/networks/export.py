"""Exporting networks to ONNX, for a Blender that has no PyTorch."""

import logging
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from ..errors import UsageError
from ..io.files import atomic
from ..io.model_file import has_network
from . import light
from .backbone import CLASS_TOKEN_SIZE, TOKEN_SIZE
from .depth import CUE_SIZE
from .generator import Generator
from .hub import HubNetwork
from .loading import NETWORKS, load_network
from .spec import (
    HUB_DEPTH,
    HUB_DEPTH_SIDE,
    LIGHT_PIXELS_PER_TOKEN,
    PATCH,
    RELIGHT_CHANNELS,
    RELIGHT_HEIGHT,
    VIEW_SIZE,
)

ROWS = torch.export.Dim("rows", min=2, max=64)
COLUMNS = torch.export.Dim("columns", min=2, max=64)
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

    def fixed(*shapes: tuple[int, ...]) -> list[tuple[Tensor, Any]]:
        return [(torch.rand(1, *shape), None) for shape in shapes]

    if isinstance(network, Generator):
        config = network.config
        size = config.height, 2 * config.height
        return fixed(
            (4, *size), (4,), (max(config.guide_size, 1),), (config.latent_size,), (1, *size)
        )
    return {
        "backbone": [frame(3, PATCH)],
        "guide_network": [frame(3, PATCH)],
        "ambient": fixed(
            (RELIGHT_CHANNELS, RELIGHT_HEIGHT, 2 * RELIGHT_HEIGHT), (4,), (CLASS_TOKEN_SIZE,)
        ),
        "light": [frame(TOKEN_SIZE, 1), frame(3, LIGHT_PIXELS_PER_TOKEN), frame(light.CUE_SIZE, 1)],
        "survey": [frame(TOKEN_SIZE, 1), frame(2, 1)],
        "plate_depth": [frame(TOKEN_SIZE, 1), frame(3, 4), frame(CUE_SIZE, 4)],
        "view_depth": fixed((3, VIEW_SIZE, VIEW_SIZE), (2 * CUE_SIZE, VIEW_SIZE, VIEW_SIZE)),
        HUB_DEPTH: fixed((3, HUB_DEPTH_SIDE, HUB_DEPTH_SIDE)),
    }[name]


def _store_as_half(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime widens the weights again when it loads them."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) >= SMALLEST_TO_HALVE:
            name = tensor.name
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)


def write_onnx(network: nn.Module, name: str, target: Path) -> None:
    inputs, shapes = zip(*_examples(name, network), strict=True)
    for chatty in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network, inputs, dynamic_shapes=shapes, verbose=False)
    assert program is not None
    model = program.model_proto
    _store_as_half(model.graph)
    for node in model.graph.node:  # stack traces, with the paths of whoever exported it
        node.ClearField("metadata_props")
    with atomic(target / f"{name}.onnx") as draft:
        draft.write_bytes(model.SerializeToString())


def export_network(source: Path, name: str, target: Path) -> None:
    write_onnx(load_network(source, name), name, target)


def export_model(model: str, target: Path | None) -> Path:
    """Make a folder that the extension can load, of a folder or a hub name. Returns the folder."""
    source = Path(model)
    target = target or (source if source.is_dir() else Path(source.name))
    elsewhere = target.resolve() != source.resolve()
    if elsewhere and target.exists() and any(target.iterdir()):
        raise UsageError(f"{target} is not empty: choose another folder")
    if names := [name for name in NETWORKS if has_network(source, name)]:
        for name in names:
            export_network(source, name, target)
        for path in source.glob("*.safetensors") if elsewhere else ():
            shutil.copy(path, target)
    elif source.is_dir() and not (source / "config.json").exists():
        raise UsageError(f"{source} holds neither a model that `train` made nor a transformers one")
    else:
        network = HubNetwork(model)
        write_onnx(network.cpu().eval(), HUB_DEPTH, target)
        if elsewhere:
            network.save(target)
    return target

"""Building the networks from model files, and running them with PyTorch."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import nn
from transformers.utils import logging as transformers_logging

from ..arrays import Array
from ..errors import PanoError
from ..io.model_file import read_model, write_model
from .ambient import Ambient, AmbientConfig
from .backbone import Backbone
from .depth import PlateDepth, PlateDepthConfig, ViewDepth, ViewDepthConfig
from .generator import Generator, GeneratorConfig
from .layers import freeze
from .light import LightConfig, LightNetwork
from .resnet import ResNet, ResNetConfig
from .spec import Forward
from .survey import SurveyConfig, SurveyNetwork

NETWORKS: dict[str, tuple[type[nn.Module], type]] = {
    "generator": (Generator, GeneratorConfig),
    "guide_network": (ResNet, ResNetConfig),
    "ambient": (Ambient, AmbientConfig),
    "light": (LightNetwork, LightConfig),
    "survey": (SurveyNetwork, SurveyConfig),
    "plate_depth": (PlateDepth, PlateDepthConfig),
    "view_depth": (ViewDepth, ViewDepthConfig),
}
# What a file means if it is older than a setting.
IMPLIED_SETTINGS = {
    "generator": {"planned": False},
    "view_depth": {"refines": False},
}
log = logging.getLogger(__name__)
transformers_logging.disable_progress_bar()


def best_device() -> torch.device:
    """A GPU if there is one that works, else the CPU."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        (torch.ones(1, device=device) + 1).item()
    except RuntimeError as error:
        log.warning("Using the CPU, as the GPU does not work with this PyTorch: %s", error)
        return torch.device("cpu")
    return device


def working_type(device: torch.device) -> torch.dtype:
    """bfloat16 on hardware that computes in it natively, where it is several times faster."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, working_type(device) == torch.bfloat16)


def channels_last(network: nn.Module) -> nn.Module:
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def load_network(folder: Path, name: str) -> nn.Module:
    if name == "backbone":
        return Backbone().eval()
    path = folder / f"{name}.safetensors"
    tensors, settings = read_model(path)
    network_type, config_type = NETWORKS[name]
    try:
        network = network_type(config_type(**IMPLIED_SETTINGS.get(name, {}) | settings))
        network.load_state_dict({key: torch.from_numpy(value) for key, value in tensors.items()})
    except (TypeError, ValueError, LookupError, ArithmeticError, RuntimeError) as error:
        raise PanoError(f"{path} does not hold a {name} network that this release knows") from error
    return network.eval()


def save_network(network: nn.Module, folder: Path, name: str) -> None:
    tensors = {key: value.cpu().numpy() for key, value in network.state_dict().items()}
    write_model(folder / f"{name}.safetensors", tensors, vars(network.config))


def load_forward(folder: Path, name: str) -> Forward:
    """Only the generator runs in mixed precision. In the backbone it would upset the lens."""
    device = best_device()
    network = channels_last(load_network(folder, name)).to(device)
    freeze(network, working_type(device))

    @torch.inference_mode()
    def forward(inputs: Sequence[Array]) -> list[Array]:
        with mixed_precision(device) if name == "generator" else nullcontext():
            outputs = network(*(torch.tensor(x, device=device) for x in inputs))
        return [
            y.float().cpu().numpy() for y in (outputs if isinstance(outputs, tuple) else [outputs])
        ]

    return forward

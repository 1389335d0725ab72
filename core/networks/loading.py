"""Building the networks from model files, and running them with PyTorch."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from transformers.utils import logging as transformers_logging

from ..colour import Array
from ..errors import PanoError
from ..model_file import read_model
from ..runtime import Forward
from .backbone import Backbone
from .depth import PlateDepth, PlateDepthConfig, ViewDepth, ViewDepthConfig
from .generator import Generator, GeneratorConfig
from .survey import Survey, SurveyConfig

NETWORKS: dict[str, tuple[type[nn.Module], type]] = {
    "generator": (Generator, GeneratorConfig),
    "survey": (Survey, SurveyConfig),
    "plate_depth": (PlateDepth, PlateDepthConfig),
    "view_depth": (ViewDepth, ViewDepthConfig),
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


def load_network(folder: Path, name: str) -> nn.Module:
    if name == "backbone":
        return Backbone().eval()
    path = folder / f"{name}.safetensors"
    tensors, settings = read_model(path)
    network_type, config_type = NETWORKS[name]
    try:
        network = network_type(config_type(**settings))
        network.load_state_dict({key: torch.from_numpy(value) for key, value in tensors.items()})
    except (TypeError, RuntimeError) as error:
        raise PanoError(f"{path} does not hold a {name} network that this release knows") from error
    return network.eval()


def load_forward(folder: Path, name: str) -> Forward:
    device = best_device()
    network = load_network(folder, name).to(device)

    @torch.inference_mode()
    def forward(inputs: Sequence[Array]) -> list[Array]:
        outputs = network(*(torch.tensor(x, device=device) for x in inputs))
        return [y.cpu().numpy() for y in (outputs if isinstance(outputs, tuple) else [outputs])]

    return forward

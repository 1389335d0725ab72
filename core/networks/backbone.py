"""Frozen DINOv2 features, which the guide, the survey and the plate's depth are read from."""

import torch
from torch import Tensor, nn
from transformers import Dinov2Model

from ..errors import PanoError
from .downloads import pretrained_folder
from .spec import IMAGENET_DEVIATION, IMAGENET_MEAN, PATCH

HUB_NAME = "facebook/dinov2-small"
TAPPED_LAYERS = (4, 8, 12)
CLASS_TOKEN_SIZE = 384
TOKEN_SIZE = CLASS_TOKEN_SIZE * len(TAPPED_LAYERS)


def standardise(srgb: Tensor) -> Tensor:
    """From 0..1 to ImageNet's statistics."""
    mean = srgb.new_tensor(IMAGENET_MEAN)[:, None, None]
    return (srgb - mean) / srgb.new_tensor(IMAGENET_DEVIATION)[:, None, None]


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        try:
            folder = pretrained_folder(HUB_NAME)
            self.dino = Dinov2Model.from_pretrained(folder).requires_grad_(False).eval()
        except OSError as error:
            raise PanoError(
                f"{HUB_NAME} (88 MB) could not be downloaded from huggingface.co. "
                "It is needed once: check the network connection."
            ) from error

    def forward(self, srgb: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, H, W) to the class token (B, 384) and tokens (B, TOKEN_SIZE, H/14, W/14)."""
        states = self.dino(standardise(srgb), output_hidden_states=True).hidden_states
        tapped = [
            nn.functional.layer_norm(states[i][:, 1:], [CLASS_TOKEN_SIZE]) for i in TAPPED_LAYERS
        ]
        grid = srgb.shape[2] // PATCH, srgb.shape[3] // PATCH
        tokens = torch.cat(tapped, 2).unflatten(1, grid).permute(0, 3, 1, 2)
        return self.dino.layernorm(states[-1][:, 0]), tokens

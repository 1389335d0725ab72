"""The frozen backbone, applied to training views."""

import numpy as np
import torch
from torch import Tensor

from ..colour import Array
from ..networks.backbone import Backbone
from ..networks.loading import best_device
from .loop import mixed_precision


def channels_first(pictures: Array | list[Array]) -> Tensor:
    """(B, H, W, C) as (B, C, H, W), still channels-last in memory."""
    return torch.from_numpy(np.asarray(pictures, np.float32)).permute(0, 3, 1, 2)


class Describer:
    def __init__(self) -> None:
        self.device = best_device()
        self.backbone = Backbone().to(self.device)
        self.precision = mixed_precision(self.device)
        if self.precision._enabled:
            self.backbone.bfloat16()

    @torch.no_grad()
    def __call__(self, srgb: list[Array]) -> tuple[Tensor, Tensor]:
        """The class tokens and patch tokens of pictures of one size."""
        with self.precision:
            summary, tokens = self.backbone(channels_first(srgb).to(self.device))
        return summary.float().cpu(), tokens.float().cpu()

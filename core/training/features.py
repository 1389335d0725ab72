"""The frozen backbone, applied to training views."""

import numpy as np
import torch
from torch import Tensor

from ..arrays import Array
from ..networks.backbone import Backbone
from ..networks.loading import best_device, mixed_precision, working_type


def channels_first(pictures: list[Array]) -> Tensor:
    """(B, H, W, C) as (B, C, H, W), still channels-last in memory."""
    return torch.from_numpy(np.stack(pictures, dtype=np.float32)).permute(0, 3, 1, 2)


class Describer:
    def __init__(self) -> None:
        self.device = best_device()
        self.backbone = Backbone().to(self.device, working_type(self.device))

    @torch.no_grad()
    def __call__(self, srgb: list[Array]) -> tuple[Tensor, Tensor]:
        """The class tokens and patch tokens of pictures of one size."""
        with mixed_precision(self.device):
            class_token, tokens = self.backbone(channels_first(srgb).to(self.device))
        return class_token.float().cpu(), tokens.float().cpu()

"""The two depth networks.

Both take a picture and cues from `depth.view`, and return (B, 3, H, W): log depth in camera
heights, the logit of sky, and the logit of a level surface that could hold an object.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from .backbone import standardise
from .spec import LOGIT_UNIT
from .trunk import Trunk

CUE_SIZE = 4


@dataclass(frozen=True)
class PlateDepthConfig:
    size: int = 160
    depth: int = 3


class PlateDepth(nn.Module):
    """A decoder on the backbone's tokens. It reads the plate, and the sphere for a prior."""

    def __init__(self, config: PlateDepthConfig) -> None:
        super().__init__()
        self.config = config
        self.trunk = Trunk(config.size, config.depth, CUE_SIZE)
        self.coarse = nn.Conv2d(config.size, 3, 1)
        self.grow = nn.Sequential(
            *(nn.Conv2d(config.size, 192, 1), nn.PixelShuffle(2), nn.GELU()),
            *(nn.Conv2d(48, 96, 3, padding=1), nn.PixelShuffle(2), nn.GELU()),
        )
        self.fine = nn.Sequential(
            *(nn.Conv2d(24 + 3 + CUE_SIZE, 32, 3, padding=1), nn.GELU()),
            *(nn.Conv2d(32, 16, 3, padding=1), nn.GELU(), nn.Conv2d(16, 3, 1)),
        )

    def forward(self, tokens: Tensor, srgb: Tensor, cues: Tensor) -> Tensor:
        """`srgb`, `cues` and the result have four pixels to a token, each way."""
        x = self.trunk(tokens, functional.avg_pool2d(cues, 4))
        coarse = functional.interpolate(self.coarse(x).float(), scale_factor=4, mode="bilinear")
        return coarse + self.fine(torch.cat([self.grow(x), standardise(srgb), cues], 1)).float()


@dataclass(frozen=True)
class ViewDepthConfig:
    hidden_sizes: tuple[int, ...] = (32, 64, 128, 192)
    depths: tuple[int, ...] = (1, 1, 2, 2)
    decoder_size: int = 64
    refines: bool = True  # whether it starts from a prior


class ViewDepth(nn.Module):
    """The SegFormer that reads the panorama's twelve views."""

    def __init__(self, config: ViewDepthConfig) -> None:
        super().__init__()
        self.config = config
        self.segformer = SegformerForSemanticSegmentation(
            SegformerConfig(
                num_channels=3 + CUE_SIZE * (1 + config.refines),
                num_labels=3 * 4,
                hidden_sizes=list(config.hidden_sizes),
                depths=list(config.depths),
                num_attention_heads=[size // 32 for size in config.hidden_sizes],
                decoder_hidden_size=config.decoder_size,
                classifier_dropout_prob=0.0,
                drop_path_rate=0.0,
            )
        )

    def forward(self, srgb: Tensor, cues: Tensor) -> Tensor:
        """`cues` are those of `with_prior`. The result is half the view's size."""
        inputs = torch.cat([standardise(srgb), cues], 1)[:, : self.segformer.config.num_channels]
        maps = functional.pixel_shuffle(self.segformer(inputs).logits.float(), 2)
        if not self.config.refines:
            return maps
        start = functional.avg_pool2d(cues[:, CUE_SIZE : CUE_SIZE + 3], 2)
        return maps + start * start.new_tensor([1, LOGIT_UNIT, LOGIT_UNIT])[:, None, None]

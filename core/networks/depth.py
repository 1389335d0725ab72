"""The two depth networks.

Both take a view and `depth.view.ray_cues`, and return (B, 3, H, W): log z-depth in camera
heights, the logit of sky, and the logit of a level surface that could hold an object.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from .backbone import standardise
from .trunk import Trunk

CUE_SIZE = 4


@dataclass(frozen=True)
class PlateDepthConfig:
    size: int = 160
    depth: int = 2


class PlateDepth(nn.Module):
    """A decoder on the backbone's tokens: the stronger network, and the SegFormer's teacher."""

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


class ViewDepth(nn.Module):
    """The SegFormer that reads the panorama's twelve views."""

    def __init__(self, config: ViewDepthConfig) -> None:
        super().__init__()
        self.config = config
        self.segformer = SegformerForSemanticSegmentation(
            SegformerConfig(
                num_channels=3 + CUE_SIZE,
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
        """The result is half the view's size."""
        logits = self.segformer(torch.cat([standardise(srgb), cues], 1)).logits
        return functional.pixel_shuffle(logits.float(), 2)

"""The network that reads the plate's depth, to the pixel and in metres.

One depth for each pixel would hedge at an outline, and land between a thing and its background.
So it gives two coarse layers, a near and a far, and says which of them each pixel shows.
"""

from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .spec import DEPTH_CELLS_PER_TOKEN, DEPTH_CUE_SIZE
from .trunk import Trunk

MAPS = 3  # in each layer: log depth, and the logits of sky and of a level surface
POOLS = 4
DARKEST = 0.04  # added before the log, which gives outlines in shade the contrast of lit ones
CONTRAST_GAIN = 4
LOGIT_GAIN = 3  # so that the choice can be sure while the weights are still small
OUTLINE_GAP = 0.06  # log units between the layers; with much more, they are never mixed


@dataclass(frozen=True)
class PlateDepthConfig:
    size: int = 256
    depth: int = 4
    channels: tuple[int, ...] = (16, 48, 64)  # at 8, 4 and 2 pixels to a token
    layered: bool = True


def enlarged(maps: Tensor) -> Tensor:
    """From cells to pixels, or from tokens to cells."""
    return functional.interpolate(maps, scale_factor=DEPTH_CELLS_PER_TOKEN, mode="bilinear")


def near_share(choice: Tensor, gap: Tensor) -> Tensor:
    """0..1. Layers that nearly agree are blended, as a choice would roughen a flat wall."""
    return torch.sigmoid(choice * (1 + (gap / OUTLINE_GAP).square()))


def _halve(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 4, stride=2, padding=1), nn.ReLU())


class _Grow(nn.Module):
    """Double the resolution, and join what the encoder saw at it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.spread = nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))
        self.mix = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1),
        )

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        x = skip + self.spread(coarse)
        return x + self.mix(x)


class LayeredDepth(nn.Module):
    """A transformer on the backbone's tokens, and a decoder that also sees the pixels.

    The transformer does not see them, as it would learn to depend on how renders look.
    """

    def __init__(self, config: PlateDepthConfig) -> None:
        super().__init__()
        self.config = config
        fine, cell, half = config.channels
        self.trunk = Trunk(config.size, config.depth, DEPTH_CUE_SIZE)
        self.encoder = nn.ModuleList(map(_halve, (6, fine, cell), config.channels))
        self.decoder = nn.ModuleList(map(_Grow, (config.size, half, cell), (half, cell, fine)))
        self.cues = nn.Conv2d(DEPTH_CUE_SIZE, cell, 1)
        self.coarse = nn.Conv2d(config.size, MAPS, 1)
        self.layers = nn.Conv2d(cell, 2 * MAPS, 1)
        self.choice = nn.Sequential(nn.ReLU(), nn.Conv2d(fine, 4, 1), nn.PixelShuffle(2))
        self.attention = nn.Conv2d(config.size, POOLS, 1)
        self.unit = nn.Sequential(
            nn.Linear(POOLS * config.size, config.size), nn.GELU(), nn.Linear(config.size, 2)
        )
        nn.init.zeros_(self.layers.weight)

    def _encoded(self, srgb: Tensor) -> list[Tensor]:
        colour = torch.log(srgb + DARKEST) + 1
        contrast = colour - enlarged(functional.avg_pool2d(colour, DEPTH_CELLS_PER_TOKEN))
        levels = [torch.cat([colour, CONTRAST_GAIN * contrast], 1)]
        for halve in self.encoder:
            levels.append(halve(levels[-1]))
        return levels[1:]

    def parts(self, tokens: Tensor, srgb: Tensor, cues: Tensor) -> tuple[Tensor, ...]:
        """The near and the far layer, in cells; each pixel's logit of the near one; the unit."""
        fine, cell, half = self._encoded(srgb)
        x = self.trunk(tokens, functional.avg_pool2d(cues, DEPTH_CELLS_PER_TOKEN))
        half = self.decoder[0](x, half)
        cell = self.decoder[1](half, cell + self.cues(cues))
        fine = self.decoder[2](cell, fine)
        pooled = self.attention(x).flatten(2).softmax(2) @ x.flatten(2).transpose(1, 2)
        # In bfloat16, a log depth would come in steps of up to 3%.
        with torch.autocast(x.device.type, enabled=False) if self.training else nullcontext():
            coarse = enlarged(self.coarse(x.float()))
            near, far = self.layers(cell.float()).split(MAPS, 1)
        choice = LOGIT_GAIN * self.choice(fine).float()
        return coarse + near, coarse + far, choice, self.unit(pooled.flatten(1)).float()

    def forward(self, tokens: Tensor, srgb: Tensor, cues: Tensor) -> tuple[Tensor, Tensor]:
        """From tokens, the picture at 16 pixels to a token, and cues at 4:

        maps (B, 3, 16 H, 16 W), as `ViewDepth` gives them;
        unit (B, 2): the log of the metres in the maps' unit of depth, and of that log's error.
        """
        near, far, choice, unit = self.parts(tokens, srgb, cues)
        gaps = enlarged(near - far)
        return enlarged(far) + near_share(choice, gaps[:, :1]) * gaps, unit

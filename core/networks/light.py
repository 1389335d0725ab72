"""The light network: what lights a picture, from where, how strongly, and where the sun reaches."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .trunk import Trunk

CUE_SIZE = 5
LOBES = 3
KINDS = 3
IRRADIANCES = 6  # the first of the measures
OTHERS = 3
MEASURES = IRRADIANCES + OTHERS
POOLS = 4
GAMMA = 2.2
USUAL_LEVEL = 0.25
ALL = slice(None)
DARKEST = 0.02  # added before the log, which turns a shadow into one step on any albedo


@dataclass(frozen=True)
class LightConfig:
    size: int = 128
    depth: int = 3
    channels: tuple[int, ...] = (12, 24, 32, 48)  # at 8, 4, 2 and 1 pixels to a token


def _halve(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 4, stride=2, padding=1), nn.ReLU())


def _log_level(srgb: Tensor) -> Tensor:
    """(B, 1). Light scales with the exposure, so it is read relative to the picture's own level."""
    small = functional.avg_pool2d(srgb.float(), 8)
    return torch.log((small**GAMMA).mean((1, 2, 3)) / USUAL_LEVEL + DARKEST)[:, None]


class _Grow(nn.Module):
    """Double the resolution, and join what the encoder saw at it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(inputs, outputs, 1)
        self.mix = nn.Sequential(
            nn.Conv2d(outputs, outputs, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1),
        )

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        x = skip + functional.interpolate(self.narrow(coarse), scale_factor=2, mode="bilinear")
        return functional.relu(x + self.mix(x))


class LightNetwork(nn.Module):
    """A U-Net on the pixels, whose bottleneck is a transformer on the backbone's tokens."""

    def __init__(self, config: LightConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.channels
        self.encoder = nn.ModuleList(map(_halve, (3, *widths), widths))
        self.trunk = Trunk(config.size, config.depth, CUE_SIZE + widths[-1])
        upwards = widths[-2::-1]
        self.decoder = nn.ModuleList(map(_Grow, (config.size, *upwards), upwards))
        self.sunlit = nn.Sequential(nn.Conv2d(widths[0], 4, 1), nn.PixelShuffle(2))
        self.attention = nn.Conv2d(config.size, POOLS, 1)
        self.whole = nn.Sequential(
            nn.Linear(POOLS * config.size, 2 * config.size),
            nn.GELU(),
            nn.Linear(2 * config.size, 4 * LOBES + KINDS + MEASURES),
        )

    def forward(
        self, tokens: Tensor, srgb: Tensor, cues: Tensor, masked: Tensor | slice = ALL
    ) -> tuple[Tensor, ...]:
        """From tokens, the picture at 16 pixels to a token, and `lighting.reading.light_cues`:

        sunlit (B, 1, 16 H, 16 W): logits, supposing that there is a sun. They are the dearest
            part, so training picks the examples to be `masked`;
        lobes (B, LOBES, 4): a von Mises-Fisher mixture of where the sources are. Each row is a
            direction times its concentration, then the logit of its weight;
        kinds (B, KINDS): logits, in the order of `lighting.reading.Kind`;
        measures (B, MEASURES): logs of the sources' RGB irradiance, of the fill's on level ground,
            of the sun's radius in degrees, of the median depth in metres, and of that log's error.
        """
        skips = [torch.log(srgb + DARKEST) + 1]
        for halve in self.encoder:
            skips.append(halve(skips[-1]))
        x = self.trunk(tokens, torch.cat([cues, skips.pop() / 4], 1))

        weights = self.attention(x).flatten(2).softmax(2)
        pooled = weights @ x.flatten(2).transpose(1, 2)
        whole = self.whole(pooled.flatten(1)).float()
        lobes, kinds, measures = whole.split([4 * LOBES, KINDS, MEASURES], 1)
        measures = measures + functional.pad(_log_level(srgb).expand(-1, IRRADIANCES), (0, OTHERS))
        vectors, shares = lobes.unflatten(1, (LOBES, 4)).split([3, 1], 2)
        # Concentrations run from 1 to hundreds, so the length is squared.
        vectors = vectors * (1 + vectors.norm(dim=2, keepdim=True))

        x = x[masked]
        for grow in self.decoder:
            x = grow(x, skips.pop()[masked])
        return self.sunlit(x).float(), torch.cat([vectors, shares], 2), kinds, measures

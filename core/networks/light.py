"""The light network: what lights a picture, from where, how strongly, and where the sun reaches."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .spec import LIGHT_PIXELS_PER_TOKEN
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
USUAL_LOG_ALBEDO = -1.4
BLACK = 0.002  # added to a linear value before its log
ALL = slice(None)
DARKEST = 0.02  # added before the log, which turns a shadow into one step on any albedo


@dataclass(frozen=True)
class LightConfig:
    size: int = 128
    depth: int = 3
    channels: tuple[int, ...] = (12, 24, 32, 48)  # at 8, 4, 2 and 1 pixels to a token
    reads_albedo: bool = True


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


class _LightMeter(nn.Module):
    """Meters the light on each token's surface: its colour, over the albedo that it seems to have.

    Some surfaces, such as white paint, tell far more than others, so it also learns whom to ask:
    once for the sources, and once for the fill.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.judge = nn.Sequential(nn.Conv2d(size + 3, size, 1), nn.GELU(), nn.Conv2d(size, 5, 1))

    def forward(self, x: Tensor, srgb: Tensor) -> tuple[Tensor, Tensor]:
        """The logs of two RGB levels (B, IRRADIANCES), and of the albedo (B, 3, H, W)."""
        linear = functional.avg_pool2d(srgb.float() ** GAMMA, LIGHT_PIXELS_PER_TOKEN)
        colour = torch.log(linear + BLACK)
        relative = colour - colour.mean((1, 2, 3), keepdim=True)
        change, says = self.judge(torch.cat([x, relative], 1)).float().split([3, 2], 1)
        albedo = USUAL_LOG_ALBEDO + relative + change
        weights = says.flatten(2).softmax(2)
        shading = (colour - albedo).flatten(2)
        return (weights[:, :, None] * shading[:, None]).sum(3).flatten(1), albedo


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
        self.meter = _LightMeter(config.size) if config.reads_albedo else None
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
            of the sun's radius in degrees, of the median depth in metres, and of that log's error;
        albedo (B, 3, H, W): its log, if the network reads it. Only training uses it.
        """
        skips = [torch.log(srgb + DARKEST) + 1]
        for halve in self.encoder:
            skips.append(halve(skips[-1]))
        x = self.trunk(tokens, torch.cat([cues, skips.pop() / 4], 1))

        weights = self.attention(x).flatten(2).softmax(2)
        pooled = weights @ x.flatten(2).transpose(1, 2)
        whole = self.whole(pooled.flatten(1)).float()
        lobes, kinds, measures = whole.split([4 * LOBES, KINDS, MEASURES], 1)
        levels, *albedo = self.meter(x, srgb) if self.meter else [_log_level(srgb)]
        measures = measures + functional.pad(levels.expand(-1, IRRADIANCES), (0, OTHERS))
        vectors, shares = lobes.unflatten(1, (LOBES, 4)).split([3, 1], 2)
        # Concentrations run from 1 to hundreds, so the length is squared.
        vectors = vectors * (1 + vectors.norm(dim=2, keepdim=True))

        x = x[masked]
        for grow in self.decoder:
            x = grow(x, skips.pop()[masked])
        return self.sunlit(x).float(), torch.cat([vectors, shares], 2), kinds, measures, *albedo

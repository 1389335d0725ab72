"""The guided co-modulated generator: an encoder with skips, a mapper and a synthesis network.

Each synthesis block adds what it paints to the picture so far, and also lets through, by a gate
of its own, one octave of the hint (the plate unfolded round the sphere). So where the plate's own
texture is believable it arrives at photographic sharpness, which little data cannot teach.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..geometry import sphere
from ..ops import activate, downsample, upsample
from .layers import Conv, Dense, StyledConv, leaky

BASE_HEIGHT, BASE_WIDTH = 4, 8
PLAN_SHAPE = (6, 16)  # cells of the second level, less its top and bottom rows
# Fixed scales, which put each signal near unit size. Stored weights depend on them.
SKIP_GAIN = 0.7
PAINT_GAIN = 0.12  # a new block starts by changing the picture little
GATE_GAIN = 4
OCTAVE_GAIN = 6
GLOW_GAIN = 4
GLOW_CONCENTRATION = 3  # of the lobe that shows the encoder where the key light is
POLE_CUE = 1.5  # the latitude cue's value at the zenith
MAPPER_LR_MULTIPLIER = 0.1
CODE_DROPOUT = 0.3
HINT_CHANNELS = 4  # encoded RGB, and the plate's mask
AHEAD = slice(BASE_WIDTH // 2 - 1, BASE_WIDTH // 2 + 1)  # the coarsest columns that hold the plate


@dataclass(frozen=True)
class GeneratorConfig:
    """`channels` runs from 8x4 upwards. Detail blocks follow; they are trained on crops."""

    channels: tuple[int, ...] = (160, 128, 96, 64, 32)
    detail_channels: tuple[int, ...] = (32, 16)
    guide_size: int = 49  # 0 makes the unguided form
    latent_size: int = 192  # half for the mapper, half shared out between the eight first columns
    style_size: int = 192
    planned: bool = True  # whether the encoder is shown the columns' half, as a coarse map

    @property
    def zoom(self) -> int:
        """Output pixels per layout pixel, along one side."""
        return 1 << len(self.detail_channels)

    @property
    def height(self) -> int:
        return (BASE_HEIGHT << (len(self.channels) - 1)) * self.zoom


class Canvas(NamedTuple):
    """The state between synthesis blocks."""

    features: Tensor  # (B, C, H, W)
    picture: Tensor  # (B, 3, H, W), encoded radiance
    gate: Tensor  # (B, 1, H, W), the share of the hint's last octave that was let through


def _join(*parts: Tensor) -> Tensor:
    """Concatenate channels, staying channels-last."""
    return torch.cat([part.permute(0, 2, 3, 1) for part in parts], 3).permute(0, 3, 1, 2)


class Encoder(nn.Module):
    directions: Tensor

    def __init__(self, channels: list[int], code_size: int, planned: bool) -> None:
        """`channels` runs from the finest level to 8x4."""
        super().__init__()
        directions = torch.tensor(sphere.directions(BASE_HEIGHT << (len(channels) - 1)))
        self.register_buffer("directions", directions, persistent=False)
        self.entry = Conv(HINT_CHANNELS + 2 + planned, channels[0], 1)  # with latitude and glow
        self.first = nn.ModuleList(Conv(count, count) for count in channels)
        self.second = nn.ModuleList(Conv(fine, coarse) for fine, coarse in pairwise(channels))
        self.code = Dense(channels[-1] * BASE_HEIGHT * 2, code_size)

    def forward(self, hint: Tensor, key: Tensor, *plan: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The code, and the skips from 8x4 upwards."""
        latitude = torch.linspace(POLE_CUE, -POLE_CUE, hint.shape[2], device=hint.device)[:, None]
        towards_key = (key[:, None, None, None, :3] * self.directions).sum(4)
        lobe = (GLOW_CONCENTRATION * (towards_key - 1)).exp()
        glow = GLOW_GAIN * key[:, 3, None, None, None] * lobe
        x = activate(self.entry(_join(hint, latitude.expand_as(glow), glow, *plan)))
        skips = [activate(self.first[0](x))]
        for second, first in zip(self.second, self.first[1:], strict=True):
            skips.append(activate(first(activate(second(downsample(skips[-1]))))))
        ahead_and_around = torch.cat([skips[-1][..., AHEAD].mean(3), skips[-1].mean(3)], 1)
        return leaky(self.code(ahead_and_around.flatten(1))), skips[::-1]


class Block(nn.Module):
    """One level of synthesis."""

    def __init__(self, inputs: int, outputs: int, skip_size: int, style_size: int) -> None:
        super().__init__()
        self.first = StyledConv(inputs, outputs, style_size)
        self.skip = Conv(skip_size + 1, outputs, 1, gain=SKIP_GAIN)
        self.second = StyledConv(outputs, outputs, style_size)
        self.paint = Conv(outputs, 4, 1, gain=PAINT_GAIN)

    def forward(
        self, below: Canvas, skip: Tensor, octave: Tensor, style: Tensor, noise: Tensor
    ) -> Canvas:
        weights, bias = self.skip.scaled()  # its last input is the noise
        x = functional.conv2d(skip, weights[:, :-1], bias)
        x += upsample(self.first(below.features, style, activated=False))
        x = self.second(activate(x, noise=(noise, weights[:, -1].flatten())), style)
        painted = self.paint(x).float()
        gate = torch.sigmoid(GATE_GAIN * painted[:, 3:])
        return Canvas(x, upsample(below.picture) + painted[:, :3] + gate * octave, gate)


def _pyramid(hint: Tensor, levels: int) -> list[tuple[Tensor, Tensor]]:
    """The hint and its newest octave at each of the finest levels, coarsest first."""
    sizes = [hint]
    for _ in range(levels):
        sizes.insert(0, downsample(sizes[0]))
    return [(fine, (fine - upsample(coarse))[:, :3]) for coarse, fine in pairwise(sizes)]


def _noise_at(noise: Tensor, like: Tensor) -> Tensor:
    step = noise.shape[2] // like.shape[2]
    return noise[..., ::step, ::step]


class Generator(nn.Module):
    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.config = config
        size = config.style_size
        skips = [count // 2 for count in config.channels]
        self.encoder = Encoder(skips[::-1], size, config.planned)
        self.mapper = nn.ModuleList(
            Dense(inputs, size, lr_multiplier=MAPPER_LR_MULTIPLIER)
            for inputs in (config.latent_size // 2, size)
        )
        self.guide = Dense(config.guide_size, size) if config.guide_size else None
        self.style = Dense(size * (3 if config.guide_size else 2), size)
        self.column = Dense(config.latent_size // 2 // BASE_WIDTH, size)
        self.start = Dense(size, config.channels[0] * BASE_HEIGHT)
        self.start_skip = Conv(skips[0], config.channels[0], 1)
        self.start_conv = StyledConv(config.channels[0], config.channels[0], size)
        self.start_paint = Conv(config.channels[0], 3, 1, gain=PAINT_GAIN)
        self.blocks = nn.ModuleList(
            Block(inputs, outputs, skip, size)
            for (inputs, outputs), skip in zip(pairwise(config.channels), skips[1:], strict=True)
        )
        self.detail_blocks = nn.ModuleList(
            Block(inputs, outputs, HINT_CHANNELS + 3, size)  # the skip is the hint and its octave
            for inputs, outputs in pairwise((config.channels[-1], *config.detail_channels))
        )

    def _co_modulation(self, code: Tensor, guide: Tensor, latent: Tensor) -> Tensor:
        for layer in self.mapper:
            latent = leaky(layer(latent))
        parts = [functional.dropout(code, CODE_DROPOUT, self.training), latent]
        if self.guide is not None:
            parts.append(leaky(self.guide(guide)))
        return self.style(torch.cat(parts, 1)) / 2

    def _plan(self, local: Tensor) -> Tensor:
        plan = functional.pad(local.unflatten(1, (1, *PLAN_SHAPE[::-1])).mT, (0, 0, 1, 1))
        for _ in self.blocks[1:]:
            plan = upsample(plan)
        return plan

    def layout(
        self, hint: Tensor, key: Tensor, guide: Tensor, latent: Tensor, noise: Tensor
    ) -> tuple[Canvas, Tensor]:
        """The whole sphere at the encoder's size, and the style. `hint` has that size too."""
        shared, local = latent.chunk(2, 1)
        code, skips = self.encoder(hint, key, *[self._plan(local)] if self.config.planned else [])
        style = self._co_modulation(code, guide, shared)
        # Columns differ only by their noise, where a learned constant would fix one layout.
        columns = leaky(self.column(local.unflatten(1, (BASE_WIDTH, -1))) + style[:, None])
        x = self.start(columns).unflatten(2, (BASE_HEIGHT, -1)).permute(0, 3, 2, 1)
        x = self.start_conv(self.start_skip(skips[0]) + x, style)
        base = hint[:, :3].mean((2, 3), keepdim=True) + self.start_paint(x).float()
        canvas = Canvas(x, base, torch.zeros_like(base[:, :1]))
        levels = _pyramid(hint, len(self.blocks))
        for block, skip, (_, octave) in zip(self.blocks, skips[1:], levels, strict=True):
            canvas = block(canvas, skip, octave, style, _noise_at(noise, octave))
        return canvas, style

    def detail(self, canvas: Canvas, style: Tensor, hint: Tensor, noise: Tensor) -> Canvas:
        """Enlarge the layout, or any crop of it. `hint` and `noise` cover the same area."""
        levels = _pyramid(hint, len(self.detail_blocks))
        for block, (level, octave) in zip(self.detail_blocks, levels, strict=True):
            skip = _join(level, OCTAVE_GAIN * octave)
            canvas = block(canvas, skip, octave, style, _noise_at(noise, octave))
        return canvas

    def shrink(self, x: Tensor) -> Tensor:
        """From the output's size to the layout's."""
        for _ in self.detail_blocks:
            x = downsample(x)
        return x

    def paint(
        self, hint: Tensor, key: Tensor, guide: Tensor, latent: Tensor, noise: Tensor
    ) -> tuple[Canvas, Tensor]:
        """The finished canvas, and the style."""
        canvas, style = self.layout(self.shrink(hint), key, guide, latent, noise)
        return self.detail(canvas, style, hint, noise), style

    def forward(
        self, hint: Tensor, key: Tensor, guide: Tensor, latent: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Encoded radiance (B, 3, H, 2H) and the finest gate (B, 1, H, 2H).

        hint (B, 4, H, 2H) is the encoded, unfolded plate and its mask; key (B, 4) is
        `unfold.key_cue`, round which the sky glows; noise is (B, 1, H, 2H).
        """
        canvas, _ = self.paint(hint, key, guide, latent, noise)
        return canvas.picture, canvas.gate

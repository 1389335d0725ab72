"""The small-data discriminator: light heads on a frozen ResNet-18, after Projected GAN."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from ...networks.backbone import standardise
from ...networks.layers import leaky
from ...networks.loading import channels_last, working_type
from ...networks.resnet import ResNet

FEATURE_SIZES = (48, 64, 128, 256)  # 4x4 blocks of pixels, then three stages of the ResNet
HEAD_SIZE = 64
HEAD_STRIDES = (2, 2, 1, 1)
LATITUDE_DEVIATION = 0.3  # of the first weights
VERDICT_DEVIATION = 0.005
# The most that `augment` changes each, up or down.
SATURATION_JITTER = 0.4
CONTRAST_JITTER = 0.25
BRIGHTNESS_JITTER = 0.12
MID_GREY = 0.45
HOLE_HALF_WIDTH, HOLE_HALF_HEIGHT = 0.17, 0.2  # of the picture's


class Perception:
    def __init__(self, device: torch.device) -> None:
        self.dtype = working_type(device)
        self.resnet = ResNet.frozen()
        channels_last(self.resnet).to(device, self.dtype)

    def __call__(self, srgb: Tensor, deep: bool) -> list[Tensor]:
        """Features at the levels of `FEATURE_SIZES`; and if `deep`, the ResNet's last stage."""
        pixels = standardise(srgb).to(self.dtype, memory_format=torch.channels_last)
        return [functional.pixel_unshuffle(pixels, 4), *self.resnet.stages(pixels, 3 + deep)]


class _Head(nn.Module):
    def __init__(self, inputs: int, guide_size: int, stride: int) -> None:
        super().__init__()
        self.mix = spectral_norm(nn.Conv2d(inputs, HEAD_SIZE, 1))
        self.first = spectral_norm(nn.Conv2d(HEAD_SIZE, HEAD_SIZE, 3, stride, 1))
        self.second = spectral_norm(nn.Conv2d(HEAD_SIZE, HEAD_SIZE, 3, stride, 1))
        self.verdict = nn.Linear(guide_size, HEAD_SIZE)
        self.latitude = nn.Parameter(torch.randn(HEAD_SIZE, 1, 1) * LATITUDE_DEVIATION)
        nn.init.normal_(self.verdict.weight, std=VERDICT_DEVIATION)

    def forward(self, x: Tensor, latitudes: Tensor, guide: Tensor) -> Tensor:
        rows = functional.adaptive_avg_pool2d(latitudes, (x.shape[2], 1))
        x = leaky(self.mix(x) + (rows * self.latitude).to(x.dtype))
        x = leaky(self.second(leaky(self.first(x))))
        return (x * self.verdict(guide)[..., None, None]).float().sum(1)


class Critic(nn.Module):
    """Scores each patch of each level, given its latitude and the guide."""

    def __init__(self, guide_size: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            _Head(size, guide_size, stride)
            for size, stride in zip(FEATURE_SIZES, HEAD_STRIDES, strict=True)
        )

    def forward(self, levels: list[Tensor], latitudes: Tensor, guide: Tensor) -> list[Tensor]:
        """`latitudes` is (B, 1, H, 1)."""
        return [head(x, latitudes, guide) for head, x in zip(self.heads, levels, strict=False)]


def augment(srgb: Tensor, dice: Tensor) -> Tensor:
    """Colour jitter and cutout, without which the critic learns the set by heart.

    `dice` is (5, B, 1, 1, 1), uniform in 0..1.
    """
    height, width = srgb.shape[2:]
    brightness, saturation, contrast = 2 * dice[:3] - 1
    x, y = dice[3:]
    grey = srgb.mean(1, keepdim=True)
    jittered = grey + (srgb - grey) * (1 + SATURATION_JITTER * saturation)
    jittered = MID_GREY + (jittered - MID_GREY) * (1 + CONTRAST_JITTER * contrast)
    jittered = jittered + BRIGHTNESS_JITTER * brightness
    x = 2 * x - 0.5  # half the time, most of the hole falls outside the picture
    columns = torch.linspace(0, 1, width, device=srgb.device)
    rows = torch.linspace(0, 1, height, device=srgb.device)[:, None]
    hole = ((columns - x).abs() < HOLE_HALF_WIDTH) & ((rows - y).abs() < HOLE_HALF_HEIGHT)
    return torch.where(hole, MID_GREY, jittered)

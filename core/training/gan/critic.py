"""The small-data discriminator: light heads on a frozen ResNet-18, after Projected GAN."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from ...networks.backbone import standardise
from ...networks.loading import channels_last, working_type
from ...networks.resnet import ResNet

FEATURE_SIZES = (48, 64, 128, 256)  # 4x4 blocks of pixels, then three stages of the ResNet
HEAD_SIZE = 64


class Perception:
    def __init__(self, device: torch.device) -> None:
        self.dtype, self.resnet = working_type(device), ResNet.frozen()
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
        self.latitude = nn.Parameter(torch.randn(HEAD_SIZE, 1, 1) * 0.3)
        nn.init.normal_(self.verdict.weight, std=0.005)

    def forward(self, x: Tensor, latitudes: Tensor, guide: Tensor) -> Tensor:
        rows = functional.adaptive_avg_pool2d(latitudes, (x.shape[2], 1))
        x = functional.leaky_relu(self.mix(x) + (rows * self.latitude).to(x.dtype), 0.2)
        x = functional.leaky_relu(self.second(functional.leaky_relu(self.first(x), 0.2)), 0.2)
        return (x * self.verdict(guide)[..., None, None]).float().sum(1)


class Critic(nn.Module):
    """Scores each patch of each level, given its latitude and the guide."""

    def __init__(self, guide_size: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            _Head(size, guide_size, stride)
            for size, stride in zip(FEATURE_SIZES, (2, 2, 1, 1), strict=True)
        )

    def forward(self, levels: list[Tensor], latitudes: Tensor, guide: Tensor) -> list[Tensor]:
        """`latitudes` is (B, 1, H, 1)."""
        return [head(x, latitudes, guide) for head, x in zip(self.heads, levels, strict=False)]


def augment(srgb: Tensor, dice: Tensor) -> Tensor:
    """Colour jitter and cutout, without which the critic learns the set by heart.

    `dice` is (5, B, 1, 1, 1), uniform in 0..1.
    """
    height, width = srgb.shape[2:]
    brightness, saturation, contrast, x, y = dice
    grey = srgb.mean(1, keepdim=True)
    jittered = grey + (srgb - grey) * (0.6 + 0.8 * saturation)
    jittered = 0.45 + (jittered - 0.45) * (0.75 + 0.5 * contrast) + 0.24 * (brightness - 0.5)
    x = 2 * x - 0.5  # half the time, most of the hole falls outside the picture
    columns = torch.linspace(0, 1, width, device=srgb.device)
    rows = torch.linspace(0, 1, height, device=srgb.device)[:, None]
    return torch.where(((columns - x).abs() < 0.17) & ((rows - y).abs() < 0.2), 0.45, jittered)

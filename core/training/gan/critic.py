"""The small-data discriminator: light heads on a frozen ResNet-18, after Projected GAN."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from ...networks.backbone import standardise

HUB_NAME = "timm/resnet18.a1_in1k"
FEATURE_SIZES = (48, 64, 128, 256)  # 4x4 blocks of pixels, then three stages of the ResNet
HEAD_SIZE = 64


def _folded(weights: dict[str, Tensor], conv: str, norm: str, stride: int) -> nn.Conv2d:
    """A stored convolution with its batch norm folded in."""
    kernel = weights[f"{conv}.weight"]
    scale = weights[f"{norm}.weight"] * (weights[f"{norm}.running_var"] + 1e-5).rsqrt()
    outputs, inputs, size, _ = kernel.shape
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2)
    shift = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    layer.load_state_dict({"weight": kernel * scale[:, None, None, None], "bias": shift})
    return layer


class _Residual(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        shortcut = f"{name}.downsample"
        reduces = f"{shortcut}.0.weight" in weights
        self.first = _folded(weights, f"{name}.conv1", f"{name}.bn1", 1 + reduces)
        self.second = _folded(weights, f"{name}.conv2", f"{name}.bn2", 1)
        self.shortcut = (
            _folded(weights, f"{shortcut}.0", f"{shortcut}.1", 2) if reduces else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu()) + self.shortcut(x)).relu()


class Perception(nn.Module):
    """Frozen features of sRGB pictures, at the levels of `FEATURE_SIZES`."""

    def __init__(self) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(HUB_NAME, "model.safetensors"))
        self.stem = _folded(weights, "conv1", "bn1", 2)
        self.stages = nn.ModuleList(
            nn.Sequential(*(_Residual(weights, f"layer{stage}.{block}") for block in (0, 1)))
            for stage in (1, 2, 3)
        )
        self.requires_grad_(False)

    def forward(self, srgb: Tensor) -> list[Tensor]:
        pixels = standardise(srgb)
        x = functional.max_pool2d(self.stem(pixels).relu(), 3, 2, 1)
        levels = [functional.pixel_unshuffle(pixels, 4).to(x.dtype)]
        for stage in self.stages:
            x = stage(x)
            levels.append(x)
        return levels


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
        return [head(x, latitudes, guide) for head, x in zip(self.heads, levels, strict=True)]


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

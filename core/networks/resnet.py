"""ResNet-18 with its batch norms folded in: the critics' eyes, and the paper's guide."""

from dataclasses import dataclass

from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from .backbone import standardise
from .downloads import WEIGHTS, pretrained_folder

HUB_NAME = "timm/resnet18.a1_in1k"
WIDTHS = (64, 128, 256, 512)
BATCH_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class ResNetConfig:
    """It has no settings."""


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, outputs // inputs, 1)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.downsample = nn.Sequential(*[nn.Conv2d(inputs, outputs, 1, 2)] * (inputs < outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(x).relu_()).add_(self.downsample(x)).relu_()


class ResNet(nn.Module):
    """Its layers have torchvision's names."""

    def __init__(self, config: ResNetConfig) -> None:
        super().__init__()
        self.config = config
        self.conv1 = nn.Conv2d(3, WIDTHS[0], 7, 2, 3)
        for stage, width in enumerate(WIDTHS):
            blocks = _Residual(WIDTHS[max(stage - 1, 0)], width), _Residual(width, width)
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))

    @classmethod
    def frozen(cls, weights: dict[str, Tensor] | None = None) -> "ResNet":
        """From a state in torchvision's layout; by default the one trained on ImageNet."""
        weights = weights or load_file(pretrained_folder(HUB_NAME) / WEIGHTS)
        network = cls(ResNetConfig()).requires_grad_(False).eval()
        for name, layer in network.named_modules():
            if isinstance(layer, nn.Conv2d):
                norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
                variance = weights[f"{norm}.running_var"] + BATCH_NORM_EPSILON
                scale = weights[f"{norm}.weight"] * variance.rsqrt()
                kernel = weights[f"{name}.weight"] * scale[:, None, None, None]
                shift = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
                layer.load_state_dict({"weight": kernel, "bias": shift})
        return network

    def stages(self, standardised: Tensor, count: int = len(WIDTHS)) -> list[Tensor]:
        levels = [functional.max_pool2d(self.conv1(standardised), 3, 2, 1).relu()]
        for stage in range(count):
            levels.append(self.get_submodule(f"layer{stage + 1}")(levels[-1]))
        return levels[1:]

    def forward(self, srgb: Tensor) -> Tensor:
        """The pooled features, (B, 512)."""
        return self.stages(standardise(srgb))[-1].mean((2, 3))

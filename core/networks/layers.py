"""Style-modulated layers that wrap round in longitude."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

ACTIVATION_GAIN = math.sqrt(2)


class _Wrap(torch.autograd.Function):
    """Written out because autograd would add two whole tensors of zeros for the two columns."""

    @staticmethod
    def forward(_: object, x: Tensor) -> Tensor:
        pixels = x.permute(0, 2, 3, 1)
        return torch.cat([pixels[:, :, -1:], pixels, pixels[:, :, :1]], 2).permute(0, 3, 1, 2)

    @staticmethod
    def backward(_: object, padded: Tensor) -> Tensor:  # type: ignore[override]
        gradient = padded[..., 1:-1].clone(memory_format=torch.channels_last)
        gradient[..., 0] += padded[..., -1]
        gradient[..., -1] += padded[..., 0]
        return gradient


def wrap(x: Tensor) -> Tensor:
    """Add one column from the far side to each side of (B, C, H, W)."""
    return _Wrap.apply(x)


def upsample(x: Tensor) -> Tensor:
    """Bilinear, by two."""
    enlarged = functional.interpolate(wrap(x), scale_factor=2, mode="bilinear")
    return enlarged.permute(0, 2, 3, 1)[:, :, 2:-2].permute(0, 3, 1, 2)


def downsample(x: Tensor) -> Tensor:
    return functional.avg_pool2d(x, 2)


def activate(x: Tensor) -> Tensor:
    """In place. The gain that it loses is made up in the weights' scale."""
    return functional.leaky_relu(x, 0.2, inplace=True)


class Dense(nn.Module):
    """A linear layer with unit-variance parameters, so that Adam moves all layers alike."""

    def __init__(self, inputs: int, outputs: int, bias: float = 0, pace: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / pace)
        self.bias = nn.Parameter(torch.full((outputs,), bias / pace))
        self.gain, self.pace = ACTIVATION_GAIN * pace / math.sqrt(inputs), pace

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight * self.gain, self.bias * self.pace)


class Conv(nn.Module):
    """A 1x1 or 3x3 convolution, parameterised as `Dense` is."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, gain: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, size, size))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.gain = ACTIVATION_GAIN * gain / math.sqrt(inputs * size * size)
        self.margin = size // 2

    def forward(self, x: Tensor) -> Tensor:
        padded = wrap(x) if self.margin else x
        return functional.conv2d(padded, self.weight * self.gain, self.bias, 1, (self.margin, 0))


class StyledConv(nn.Module):
    """Modulate, convolve and demodulate.

    Scaling the activations, not the weights, lets a whole batch share one plain convolution.
    """

    def __init__(self, inputs: int, outputs: int, style_size: int) -> None:
        super().__init__()
        self.affine = Dense(style_size, inputs, bias=1)
        self.conv = Conv(inputs, outputs)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale = self.affine(style)
        energy = self.conv.weight.square().sum((2, 3)) * (self.conv.gain / ACTIVATION_GAIN) ** 2
        rescale = (functional.linear(scale.square(), energy) + 1e-8).rsqrt()
        return self.conv(x * scale[..., None, None]) * rescale[..., None, None]

"""Style-modulated layers that wrap round in longitude."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import ops
from ..ops.plain import LEAK

ACTIVATION_GAIN = math.sqrt(2)  # what an activation loses is made up in the next weights' scale


def leaky(x: Tensor) -> Tensor:
    """The activation, for vectors."""
    return functional.leaky_relu(x, LEAK)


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

    def convolve(self, wrapped: Tensor) -> Tensor:
        return functional.conv2d(wrapped, self.weight * self.gain, self.bias, 1, (self.margin, 0))

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(ops.wrap(x) if self.margin else x)


class StyledConv(nn.Module):
    """Modulate, convolve and demodulate.

    Scaling the activations, not the weights, lets a whole batch share one plain convolution.
    """

    def __init__(self, inputs: int, outputs: int, style_size: int) -> None:
        super().__init__()
        self.affine = Dense(style_size, inputs, bias=1)
        self.conv = Conv(inputs, outputs)

    def forward(self, x: Tensor, style: Tensor, activated: bool = True) -> Tensor:
        scale = self.affine(style)
        energy = self.conv.weight.square().sum((2, 3)) * (self.conv.gain / ACTIVATION_GAIN) ** 2
        rescale = (functional.linear(scale.square(), energy) + 1e-8).rsqrt()
        if len(x) == 1 and not torch.compiler.is_exporting():  # then the weights are the smaller
            gains = self.conv.gain * rescale.T.float() * scale
            weight, bias = self.conv.weight * gains[..., None, None], self.conv.bias * rescale[0]
            x = functional.conv2d(ops.wrap(x), weight, bias, padding=(1, 0))
            return ops.activate(x) if activated else x
        x = self.conv.convolve(ops.modulate(x, scale))
        return ops.activate(x, rescale) if activated else x * rescale[..., None, None]

"""Style-modulated layers that wrap round in longitude."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import ops
from ..ops.plain import LEAK

ACTIVATION_GAIN = math.sqrt(2)  # what an activation loses is made up in the next weights' scale
FUSE_ABOVE = 8  # activations for each weight, above which it is quicker to modulate the weights


def leaky(x: Tensor) -> Tensor:
    """The activation, where there is nothing to fuse it with."""
    return functional.leaky_relu(x, LEAK)


class _Scaled(nn.Module):
    """The equalised learning rate: unit-variance parameters, so Adam moves all layers alike."""

    def __init__(self, weight: Tensor, bias: Tensor, gain: float, lr_multiplier: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight / lr_multiplier)
        self.bias = nn.Parameter(bias / lr_multiplier)
        self.gain = gain * lr_multiplier * ACTIVATION_GAIN / math.sqrt(weight[0].numel())
        self.lr_multiplier = lr_multiplier
        self._frozen: tuple[Tensor, Tensor] | None = None

    def scaled(self) -> tuple[Tensor, Tensor]:
        """The weight and the bias as they are used."""
        return self._frozen or (self.weight * self.gain, self.bias * self.lr_multiplier)

    def freeze(self, dtype: torch.dtype) -> None:
        """Work them out once, for a network that will learn no more."""
        weight, bias = self.scaled()
        self._frozen = weight.detach().to(dtype), bias.detach().to(dtype)


def freeze(network: nn.Module, dtype: torch.dtype) -> None:
    for layer in network.modules():
        if isinstance(layer, _Scaled | StyledConv):
            layer.freeze(dtype)


class Dense(_Scaled):
    def __init__(
        self, inputs: int, outputs: int, bias: float = 0, lr_multiplier: float = 1
    ) -> None:
        weight = torch.randn(outputs, inputs)
        super().__init__(weight, torch.full((outputs,), bias), gain=1, lr_multiplier=lr_multiplier)

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, *self.scaled())


class Conv(_Scaled):
    """1x1 or 3x3."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, gain: float = 1) -> None:
        super().__init__(torch.randn(outputs, inputs, size, size), torch.zeros(outputs), gain)
        self.margin = size // 2

    def forward(self, x: Tensor) -> Tensor:
        padded = ops.wrap(x) if self.margin else x
        return functional.conv2d(padded, *self.scaled(), padding=(self.margin, 0))


class StyledConv(nn.Module):
    """Modulate, convolve and demodulate.

    Scaling the activations, not the weights, lets a whole batch share one plain convolution.
    """

    def __init__(self, inputs: int, outputs: int, style_size: int) -> None:
        super().__init__()
        self.affine = Dense(style_size, inputs, bias=1)
        self.conv = Conv(inputs, outputs)
        self._frozen: Tensor | None = None

    def _energy(self) -> Tensor:
        return self.conv.weight.square().sum((2, 3)) * (self.conv.gain / ACTIVATION_GAIN) ** 2

    def freeze(self, dtype: torch.dtype) -> None:
        self._frozen = self._energy().detach().to(dtype)

    def forward(self, x: Tensor, style: Tensor, activated: bool = True) -> Tensor:
        scale = self.affine(style)
        weight, bias = self.conv.scaled()
        energy = self._energy() if self._frozen is None else self._frozen
        rescale = (functional.linear(scale.square(), energy) + 1e-8).rsqrt()
        if self._frozen is not None and len(x) == 1 and x.numel() > FUSE_ABOVE * weight.numel():
            weight = weight * (rescale.T * scale)[..., None, None]
            x = functional.conv2d(ops.wrap(x), weight, bias * rescale[0], padding=(1, 0))
            return ops.activate(x) if activated else x
        x = functional.conv2d(ops.modulate(x, scale), weight, bias, padding=(1, 0))
        return ops.activate(x, rescale) if activated else x * rescale[..., None, None]

"""The kernels as `torch.library` operators, behind the signatures of their twins in `plain`.

Each derivative is made of these operators and of ordinary ones, so it can be differentiated again.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.library import custom_op

from . import kernels
from .plain import FAR_TAP, LEAK

BLOCK = 1024
Gradients = tuple[Tensor | None, ...]


def _empty(like: Tensor, rows: int, columns: int) -> Tensor:
    return like.new_empty(len(like), rows, columns, like.shape[1]).permute(0, 3, 1, 2)


def _launch(kernel: Any, x: Tensor, others: Gradients, out: Tensor, *settings: object) -> Tensor:
    inputs = [x.permute(0, 2, 3, 1), *others]
    dense = [None if tensor is None else tensor.contiguous() for tensor in inputs]
    count = out.numel()
    _, channels, rows, columns = out.shape
    programs = math.ceil(count / BLOCK)
    with torch.cuda.device_of(x):
        kernel[(programs,)](*dense, out, count, rows, columns, channels, *settings, BLOCK)
    return out


def _sum(x: Tensor, over: tuple[int, ...]) -> Tensor:
    return x.sum(over, dtype=torch.float32)


def _resampled(x: Tensor, up: bool, *_: float) -> Tensor:
    return _empty(x, *(2 * side if up else side // 2 for side in x.shape[2:]))


@custom_op("pano_extrapolate::resample", mutates_args=())
def _resample(x: Tensor, up: bool, outer: float, inner: float) -> Tensor:
    return _launch(kernels.resample, x, (), _resampled(x, up), up, outer, inner)


def _keep_filter(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, ctx.up, *ctx.taps = inputs


def _resample_backward(ctx: Any, gradient: Tensor) -> Gradients:
    """Going up and going down through one filter are each other's adjoints."""
    return _resample(gradient, not ctx.up, *ctx.taps), None, None, None


def _modulated(x: Tensor, _: Tensor | None, margin: int) -> Tensor:
    return _empty(x, x.shape[2], x.shape[3] + 2 * margin)


@custom_op("pano_extrapolate::modulate", mutates_args=())
def _modulate(x: Tensor, scale: Tensor | None, margin: int) -> Tensor:
    return _launch(kernels.modulate, x, (scale,), _modulated(x, scale, margin), margin)


def _keep_factors(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, scale, ctx.margin = inputs
    ctx.save_for_backward(None if scale is None else x, scale)


def _modulate_backward(ctx: Any, gradient: Tensor) -> Gradients:
    x, scale = ctx.saved_tensors
    by_scale = None if scale is None else _sum(_modulate(gradient, None, -ctx.margin) * x, (2, 3))
    return _modulate(gradient, scale, -ctx.margin), by_scale, None


def _activated(x: Tensor, *_: Tensor | None) -> Tensor:
    return _empty(x, *x.shape[2:])


@custom_op("pano_extrapolate::activate", mutates_args=())
def _activate(
    x: Tensor,
    gain: Tensor | None,
    bias: Tensor | None,
    noise: Tensor | None,
    strength: Tensor | None,
) -> Tensor:
    return _launch(kernels.activate, x, (gain, bias, noise, strength), _activated(x), LEAK)


def _keep_output(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, gain, _, noise, strength = inputs
    ctx.save_for_backward(output, gain, noise, strength)


def _activate_backward(ctx: Any, gradient: Tensor) -> Gradients:
    """The output is proportional to the gain, so the input need not be kept."""
    y, gain, noise, strength = ctx.saved_tensors
    _, wants_gain, wants_bias, wants_noise, wants_strength = ctx.needs_input_grad
    by_x = torch.ops.aten.leaky_relu_backward(gradient, y, LEAK, True)
    by_x = by_x if gain is None else _modulate(by_x, gain, 0)
    return (
        by_x,
        _sum(gradient * y, (2, 3)) / gain if wants_gain else None,
        _sum(by_x, (0, 2, 3)) if wants_bias else None,
        _sum(by_x * strength[:, None, None], (1,))[:, None] if wants_noise else None,
        _sum(by_x * noise, (0, 2, 3)) if wants_strength else None,
    )


for _operator, _shaped, _keep, _backward in (
    (_resample, _resampled, _keep_filter, _resample_backward),
    (_modulate, _modulated, _keep_factors, _modulate_backward),
    (_activate, _activated, _keep_output, _activate_backward),
):
    _operator.register_fake(_shaped)
    _operator.register_autograd(_backward, setup_context=_keep)


def wrap(x: Tensor) -> Tensor:
    return _modulate(x, None, 1)


def modulate(x: Tensor, scale: Tensor) -> Tensor:
    return _modulate(x, scale, 1)


def activate(
    x: Tensor,
    gain: Tensor | None = None,
    bias: Tensor | None = None,
    noise: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    return _activate(x, gain, bias, *(noise or (None, None)))


def upsample(x: Tensor) -> Tensor:
    return _resample(x, True, FAR_TAP, 1 - FAR_TAP)


def downsample(x: Tensor, smooth: bool = False) -> Tensor:
    return _resample(x, False, *((1 / 8, 3 / 8) if smooth else (0.0, 1 / 2)))

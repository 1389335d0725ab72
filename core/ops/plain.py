"""The operations in plain PyTorch, for the CPU, MPS and export."""

import torch
from torch import Tensor
from torch.nn import functional

LEAK = 0.2
FAR_TAP = 0.25  # the farther pixel's weight in a bilinear doubling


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


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.to(like.dtype)[..., None, None]


def _is_only_evaluated(x: Tensor) -> bool:
    """Then resampling by slices is several times quicker than the stock layers are."""
    return not (x.requires_grad or torch.compiler.is_exporting())


def wrap(x: Tensor) -> Tensor:
    """Add one column from the far side to each side."""
    return _Wrap.apply(x)


def modulate(x: Tensor, scale: Tensor) -> Tensor:
    """Scale each sample's channels by (B, C), and `wrap`."""
    return wrap(x * _per_channel(scale, x))


def activate(
    x: Tensor,
    gain: Tensor | None = None,
    bias: Tensor | None = None,
    noise: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """A leaky ReLU of (x + bias + noise) * gain. It may overwrite `x`.

    `gain` (B, C) demodulates; `bias` is (C,); `noise` is a map (B, 1, H, W) and strengths (C,).
    """
    if bias is not None:
        x = x + _per_channel(bias, x)
    if noise is not None:
        pixels = x.permute(0, 2, 3, 1)
        noise_map, strengths = (part.to(x.dtype) for part in noise)
        # As a product of matrices it is ten times quicker than by broadcasting.
        add = Tensor.addmm if torch.is_grad_enabled() else Tensor.addmm_
        noisy = add(pixels.flatten(0, 2), noise_map.reshape(-1, 1), strengths[None])
        x = noisy.view(pixels.shape).permute(0, 3, 1, 2)
    if gain is not None:
        x = x * _per_channel(gain, x)
    return functional.leaky_relu(x, LEAK, inplace=not (x._is_view() and x.requires_grad))


def upsample(x: Tensor) -> Tensor:
    """By two, through the filter 1 3 3 1, which is bilinear."""
    if not _is_only_evaluated(x):
        enlarged = functional.interpolate(wrap(x), scale_factor=2, mode="bilinear")
        return enlarged.permute(0, 2, 3, 1)[:, :, 2:-2].permute(0, 3, 1, 2)
    pixels = x.permute(0, 2, 3, 1)
    halves = [pixels.lerp(pixels.roll(side, 2), FAR_TAP) for side in (1, -1)]
    wide = torch.stack(halves, 3).flatten(2, 3)
    tall = torch.cat([wide[:, :1], wide, wide[:, -1:]], 1)
    enlarged = wide.new_empty(len(wide), 2 * wide.shape[1], *wide.shape[2:])
    torch.lerp(wide, tall[:, :-2], FAR_TAP, out=enlarged[:, ::2])
    torch.lerp(wide, tall[:, 2:], FAR_TAP, out=enlarged[:, 1::2])
    return enlarged.permute(0, 3, 1, 2)


def downsample(x: Tensor, smooth: bool = False) -> Tensor:
    """By two, through the filter 1 1; or 1 3 3 1 if `smooth`."""
    if smooth:
        taps = x.new_tensor([1, 3, 3, 1]) / 8
        channels = x.shape[1]
        padded = wrap(torch.cat([x[:, :, :1], x, x[:, :, -1:]], 2))
        kernel = torch.outer(taps, taps).expand(channels, 1, 4, 4)
        return functional.conv2d(padded, kernel, stride=2, groups=channels)
    if not _is_only_evaluated(x):
        return functional.avg_pool2d(x, 2)
    rows = x[:, :, ::2] + x[:, :, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4

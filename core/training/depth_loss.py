"""The losses of both depth networks."""

from torch import Tensor, nn
from torch.nn import functional

from .feed import Tensors
from .supervised import weighted_mean

SPACINGS = (1, 2, 4, 8, 16)
SCALE_WEIGHT = 0.2
LEVEL_WEIGHT = 0.5


def gradient_loss(log_depth: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """DeMoN's scale-invariant gradient loss, on maps (B, H, W).

    For inverse depths a and b, (b - a) / (b + a) is tanh of half their log ratio.
    """
    total = log_depth.new_zeros(())
    for spacing in (spacing for spacing in SPACINGS if spacing < min(known.shape[1:])):
        here, below = slice(None, -spacing), slice(spacing, None)
        squares = [
            (
                ((log_depth[:, here, here] - log_depth[there]) / 2).tanh()
                - ((truth[:, here, here] - truth[there]) / 2).tanh()
            ).square()
            * known[there]
            for there in ((..., below, here), (..., here, below))
        ]
        total = total + weighted_mean((sum(squares) + 1e-8) ** 0.5, known[:, here, here])
    return total


def depth_losses(network: nn.Module, batch: Tensors) -> Tensors:
    inputs = [batch[name] for name in ("tokens", "srgb", "cues") if name in batch]
    log_depth, sky, level = network(*inputs).contiguous().unbind(1)
    truth, is_sky, is_level, known = batch["target"].contiguous().unbind(1)
    error = log_depth - truth
    scale = (error * known).sum((1, 2), keepdim=True) / (known.sum((1, 2), keepdim=True) + 1)
    entropy = functional.binary_cross_entropy_with_logits
    return {
        "gradient": gradient_loss(log_depth, truth, known),
        "shape": weighted_mean((error - scale).abs(), known),
        "scale": SCALE_WEIGHT * scale.abs().mean(),
        "sky": entropy(sky, is_sky, known + is_sky),
        "level": LEVEL_WEIGHT * entropy(level, is_level, known + is_sky),
    }

"""The losses of both depth networks."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..networks.layered_depth import LayeredDepth, enlarged, near_share
from ..networks.spec import DEPTH_CELLS_PER_TOKEN, DEPTH_PIXELS_PER_TOKEN
from .depth_data import FARTHEST
from .feed import Tensors
from .supervised import weighted_mean

SPACINGS = (1, 2, 4, 8, 16)
SCALE_WEIGHT = 0.2
LEVEL_WEIGHT = 0.5
LAYER_WEIGHT = 0.6
CHOICE_WEIGHT = 1.0
UNIT_WEIGHT = 0.05
SURFACE_WEIGHT = 0.3  # of the layers, away from any outline
OCCLUDER_WEIGHT = 3  # of what could hide an object, beside 1 for every cell
OCCLUDER_DEPTHS = (8, 16)  # camera heights, between which it stops mattering
HIGHEST_OCCLUDER = 1.0  # camera heights above the camera. Higher up, most are leaves
LEAST_JUMP = 0.1  # log units between neighbouring pixels; hardly any surface is so steep
WIDE_GAP = 0.3  # log units
LEAST_UNIT_ERROR = 0.08  # log units; heights that are noted by eye are no better
LEAST_SOLID = 0.05  # of a picture, for it to have a scale
LOG_FARTHEST = math.log(FARTHEST)
CELL = DEPTH_PIXELS_PER_TOKEN // DEPTH_CELLS_PER_TOKEN  # pixels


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


def _map_losses(
    maps: Tensor, target: Tensor, emphasis: Tensor | float = 1
) -> tuple[Tensors, Tensor]:
    """And each picture's mean error in log depth, (B, 1, 1)."""
    log_depth, sky, level = maps.contiguous().unbind(1)
    truth, is_sky, is_level, known = target.contiguous().unbind(1)
    error = log_depth - truth
    scale = (error * known).sum((1, 2), keepdim=True) / (known.sum((1, 2), keepdim=True) + 1)
    losses = {
        "gradient": gradient_loss(log_depth, truth, known),
        "shape": weighted_mean((error - scale).abs(), known * emphasis),
        "scale": SCALE_WEIGHT * scale.abs().mean(),
        "sky": _entropy(sky, is_sky, known + is_sky),
        "level": LEVEL_WEIGHT * _entropy(level, is_level, known + is_sky),
    }
    return losses, scale


def _entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth, weights)


def depth_losses(network: nn.Module, batch: Tensors) -> Tensors:
    """Of a network with one layer."""
    inputs = [batch[name] for name in ("tokens", "srgb", "cues") if name in batch]
    rows, columns = batch["cues"].shape[2:]
    inputs[-2] = functional.adaptive_avg_pool2d(batch["srgb"], (rows, columns))
    return _map_losses(network(*inputs), batch["target"])[0]


class _TrueLayers(NamedTuple):
    """Each is (B, 1, H, W), in cells."""

    near: Tensor  # log depth
    far: Tensor
    at_outline: Tensor  # 0 or 1


def _largest_nearby(pixels: Tensor) -> Tensor:
    """In each cell and its neighbours, so that both layers run on past an outline."""
    return functional.max_pool2d(functional.max_pool2d(pixels, CELL), 3, 1, 1)


def _true_layers(log_depth: Tensor, known: Tensor) -> _TrueLayers:
    marked = log_depth.masked_fill(~known, math.nan)
    is_jump = torch.zeros_like(known)
    is_jump[..., 1:] = marked.diff(dim=3).abs() > LEAST_JUMP
    is_jump[..., 1:, :] |= marked.diff(dim=2).abs() > LEAST_JUMP
    near = -_largest_nearby(-log_depth.masked_fill(~known, LOG_FARTHEST))
    far = _largest_nearby(log_depth.masked_fill(~known, -LOG_FARTHEST))
    return _TrueLayers(near, far, _largest_nearby(is_jump.float()))


def _hides_objects(layers: _TrueLayers, rise: Tensor) -> Tensor:
    """0..1: whether a cell holds the outline of something that an object might pass behind."""
    depth = layers.near.exp()
    near, far = OCCLUDER_DEPTHS
    is_near = ((far - depth) / (far - near)).clamp(0, 1) * (depth * rise < HIGHEST_OCCLUDER)
    return layers.at_outline * is_near * _stakes(layers.far - layers.near)


def _stakes(gap: Tensor) -> Tensor:
    """0..1: how much the choice matters between layers that lie so far apart."""
    return (gap.abs() / WIDE_GAP).clamp(max=1)


def _each_pixel(cells: Tensor) -> Tensor:
    return functional.interpolate(cells, scale_factor=CELL)


def _centres(pixels: Tensor) -> Tensor:
    return pixels[..., CELL // 2 :: CELL, CELL // 2 :: CELL]


def _unit_loss(unit: Tensor, truth: Tensor) -> Tensor:
    """The likelihood under a Laplace distribution. A truth of NaN is unknown."""
    log_metres, log_error = unit.unbind(1)
    log_error = log_error.clamp(min=math.log(LEAST_UNIT_ERROR))
    misses = (log_metres - truth.nan_to_num()).abs()
    return weighted_mean(misses / log_error.exp() + log_error, truth.isfinite())


def layered_losses(network: nn.Module, batch: Tensors) -> Tensors:
    """At a true outline each layer learns its own side. Elsewhere both learn the one surface."""
    assert isinstance(network, LayeredDepth)
    near, far, choice, unit = network.parts(batch["tokens"], batch["srgb"], batch["cues"])
    known = batch["depth"] > 0
    log_depth = batch["depth"].log().clamp(-LOG_FARTHEST, LOG_FARTHEST)
    layers = _true_layers(log_depth, known)
    hides = _hides_objects(layers, batch["cues"][:, 2:3])
    # Halfway in inverse depth, so that a third surface between the two does not hide objects.
    middle = math.log(2) - torch.logaddexp(-layers.near, -layers.far)
    is_near = (log_depth < _each_pixel(middle)).float()

    gap = (far - near)[:, :1].detach()
    share = torch.lerp(
        near_share(_centres(choice).detach(), gap), _centres(is_near), layers.at_outline
    )
    emphasis = 1 + OCCLUDER_WEIGHT * hides
    losses, scale = _map_losses(torch.lerp(far, near, share), batch["target"], emphasis[:, 0])

    depths = torch.cat([near[:, :1], far[:, :1]], 1) - scale.detach()[:, None]
    truth = batch["target"][:, :1]
    is_solid = batch["target"][:, 3:]
    true_depths = torch.lerp(truth, torch.cat([layers.near, layers.far], 1), layers.at_outline)
    weights = torch.maximum(layers.at_outline * emphasis, SURFACE_WEIGHT * is_solid)
    losses["layers"] = LAYER_WEIGHT * weighted_mean((depths - true_depths).abs(), weights)

    # Where the network parts its layers and there is no outline, the better one is to be chosen.
    near_miss, far_miss = (enlarged(depths.detach()) - log_depth).abs().split(1, 1)
    labels = torch.lerp((near_miss < far_miss).float(), is_near, _each_pixel(layers.at_outline))
    true_stakes = _stakes(layers.far - layers.near) * emphasis
    stakes = torch.lerp(_stakes(gap) * is_solid, true_stakes, layers.at_outline)
    losses["choice"] = CHOICE_WEIGHT * _entropy(choice, labels, _each_pixel(stakes) * known)

    has_depth = is_solid.mean((1, 2, 3)) > LEAST_SOLID
    true_unit = (batch["unit"] - scale.detach().flatten()).masked_fill(~has_depth, math.nan)
    losses["unit"] = UNIT_WEIGHT * _unit_loss(unit, true_unit)
    losses["scale"] = SCALE_WEIGHT * weighted_mean(scale.flatten().abs(), true_unit.isfinite())
    return losses

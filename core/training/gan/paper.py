"""The paper's recipe: a whole-picture discriminator and StyleGAN2's losses. It needs much data."""

import math
from itertools import count, pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...networks.generator import BASE_HEIGHT, BASE_WIDTH, SKIP_GAIN, Generator
from ...networks.layers import Conv, Dense, leaky
from ...networks.loading import mixed_precision
from ...ops import activate, downsample
from ..trainer import descend
from .batches import GanBatch, GanSource
from .trainer import GanTrainer, as_recorded, known_pixels

LEARNING_RATE = 0.002
R1_WEIGHT = 10.0
R1_INTERVAL = 16  # steps
PATH_WEIGHT = 2.0
PATH_INTERVAL = 4
PATH_DECAY = 0.01  # how far the mean path length moves towards each batch's
GUIDE_GAIN = 0.25  # so that the guide starts as a small part of the verdict


class _Reduction(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = Conv(inputs, inputs)
        self.second = Conv(inputs, outputs)
        self.shortcut = Conv(inputs, outputs, 1, gain=SKIP_GAIN)

    def forward(self, x: Tensor) -> Tensor:
        through = activate(self.second(downsample(activate(self.first(x)), smooth=True)))
        return (through + self.shortcut(downsample(x, smooth=True))) / math.sqrt(2)


class Discriminator(nn.Module):
    """Residual, with a minibatch deviation, and projected on the guide."""

    path_length: Tensor  # the generator's running mean, kept here to be in checkpoints

    def __init__(self, channels: tuple[int, ...], guide_size: int) -> None:
        """`channels` runs from 8x4 upwards."""
        super().__init__()
        self.register_buffer("path_length", torch.zeros(()))
        size = channels[0]
        self.entry = Conv(4, channels[-1], 1)
        self.reductions = nn.Sequential(*(_Reduction(*pair) for pair in pairwise(channels[::-1])))
        self.last = Conv(size + 1, size)
        self.summary = Dense(size * BASE_HEIGHT * BASE_WIDTH, size)
        self.verdict = Dense(guide_size, size, bias=1)

    def forward(self, picture_and_mask: Tensor, guide: Tensor) -> Tensor:
        x = self.reductions(activate(self.entry(picture_and_mask)))
        deviation = (x.float().var(0, correction=0) + 1e-8).sqrt().mean().to(x.dtype)
        x = activate(self.last(torch.cat([x, deviation.expand_as(x[:, :1])], 1)))
        x = leaky(self.summary(x.flatten(1)))
        return (x * self.verdict(GUIDE_GAIN * guide)).float().sum(1) / math.sqrt(x.shape[1])


class PaperTrainer(GanTrainer):
    critics: Discriminator

    def __init__(self, generator: Generator, source: GanSource, batch_size: int) -> None:
        channels = (*generator.config.channels, *generator.config.detail_channels)
        super().__init__(generator, Discriminator(channels, source.guide_size), source, batch_size)
        self.steps = count()

    def _score(self, picture: Tensor, batch: GanBatch) -> Tensor:
        """Under a foreign guide the plate is left out, or its join would give the picture away."""
        known = known_pixels(batch.hint) * batch.is_own
        shown = as_recorded(torch.lerp(picture, batch.hint[:, :3], known), batch.is_hdr)
        turn = self.random_turn(picture)
        return self.critics(torch.cat([shown, known], 1).roll(turn, 3), batch.guide)

    def _path_penalty(self, made: Tensor, style: Tensor) -> Tensor:
        """A step of one length in the style should change the picture by one amount."""
        probe = torch.randn_like(made) / math.sqrt(made[0, 0].numel())
        (slopes,) = torch.autograd.grad((made * probe).sum(), style, create_graph=True)
        lengths = slopes.float().norm(dim=1)
        self.critics.path_length.lerp_(lengths.detach().mean(), PATH_DECAY)
        return (lengths - self.critics.path_length).square().mean()

    def step(self, progress: float) -> dict[str, Tensor]:
        """Each penalty is paid only now and then, and then for the steps that it missed."""
        batch = GanBatch(**next(self.batches))
        step = next(self.steps)
        real = batch.real.requires_grad_()
        noise = torch.randn_like(batch.hint[:, :1])
        with mixed_precision(self.device):
            canvas, style = self.generator.paint(
                batch.hint, batch.key, batch.guide, self.latents(len(real)), noise
            )
            fake_scores, real_scores = (self._score(x, batch) for x in (canvas.picture, real))
        ours = {"adversarial": functional.softplus(-fake_scores).mean()}
        theirs = {
            "critic": functional.softplus(torch.stack([fake_scores, -real_scores])).mean() * 2
        }
        if step % PATH_INTERVAL == 0:
            ours["path"] = PATH_WEIGHT * PATH_INTERVAL * self._path_penalty(canvas.picture, style)
        if step % R1_INTERVAL == 0:
            (slopes,) = torch.autograd.grad(real_scores.sum(), real, create_graph=True)
            theirs["r1"] = R1_WEIGHT / 2 * R1_INTERVAL * slopes.square().sum() / len(real)
        for losses, network in ((theirs, self.critics), (ours, self.generator)):
            total = torch.stack([*losses.values()]).sum()
            total.backward(inputs=[*network.parameters()], retain_graph=True)
        for optimiser in (self.optimiser, self.critic_optimiser):
            descend(optimiser, LEARNING_RATE)
        return ours | theirs

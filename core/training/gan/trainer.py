"""The small-data recipe: the whole sphere is judged small, and crops of it at full size."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...files import write_picture
from ...gan.unfold import CLIPPED, FLOOR, OFFSET, decode
from ...networks.generator import Canvas, Generator
from ..loop import Trainer, channels_last, mixed_precision
from .batches import Batch, Batches
from .critic import Critic, Perception, augment

BATCH_SIZE = 8
CROP = 32  # in layout pixels, without a margin of one that hides the crop's own wrap-around
LEARNING_RATE = 0.0025
WHITE = math.log(1 + FLOOR) + OFFSET
WEIGHTS = {
    "adversarial": 4.0,
    "statistics": 4.0,
    "lighting": 2.0,
    "contrast": 1.0,
    "plate": 3.0,
    "sameness": 5.0,
}


class Sight(NamedTuple):
    """What one critic is shown."""

    fake: list[Tensor]
    real: list[Tensor]
    latitudes: Tensor


def _display(encoded: Tensor) -> Tensor:
    """Close to the sRGB that a screen would show, with a finite slope at black."""
    black = FLOOR**0.3
    return (((encoded.clamp(max=WHITE) - OFFSET) * 0.3).exp() - black) / (1.009 - black)


def _known(hint: Tensor) -> Tensor:
    """The plate's mask, less its clipped highlights, which are the generator's to recover."""
    return hint[:, 3:] * (hint[:, :3].amin(1, keepdim=True) < math.log(CLIPPED + FLOOR) + OFFSET)


def _crops(x: Tensor, corners: list[tuple[int, int]], zoom: int) -> Tensor:
    size = (CROP + 2) * zoom
    pieces = [
        picture[top * zoom : top * zoom + size, left * zoom : left * zoom + size]
        for picture, (top, left) in zip(x.permute(0, 2, 3, 1), corners, strict=True)
    ]
    return torch.stack(pieces).permute(0, 3, 1, 2)


def _statistics_loss(sight: Sight, over: tuple[int, ...]) -> Tensor:
    """The distance between mean features. It teaches a guide's look far sooner than a critic."""
    losses = [
        (fake.float().mean(over) - real.float().mean(over)).abs().mean() / real.float().mean()
        for fake, real in zip(sight.fake[1:], sight.real[1:], strict=True)
    ]
    return torch.stack(losses).mean()


def _sameness_loss(canvas: Canvas) -> Tensor:
    """How alike different scenes' layouts are, away from the plate.

    The critic sees panoramas turned at random, so it cannot object to one layout for them all.
    """
    maps = functional.avg_pool2d(torch.cat([canvas.gate, _display(canvas.picture)], 1), 4)
    width = maps.shape[3]
    beside = maps.roll(width // 2, 3)[..., width // 8 : -width // 8]
    patterns = beside - beside.mean(3, keepdim=True)
    patterns = functional.normalize(patterns.flatten(2), dim=2, eps=0.3)
    count = len(patterns)
    shared = patterns.sum(0).square().sum(1) - patterns.square().sum((0, 2))
    return (shared / (count * (count - 1))).relu().mean()


def _light_losses(made: Tensor, real: Tensor, batch: Batch) -> dict[str, Tensor]:
    """Coarse radiance in place, and the spread of brightness wherever it falls."""
    made = torch.where(batch.is_hdr > 0, made.clamp(max=8), made.clamp(max=WHITE))
    real = torch.where(batch.is_hdr > 0, real, real.clamp(max=WHITE))
    both = torch.stack([made, real])
    pooled = functional.avg_pool2d(both.flatten(0, 1).exp(), made.shape[2] // 4).log().chunk(2)
    error = pooled[0] - pooled[1]
    tint = error - error.mean(1, keepdim=True)
    ranked = both[..., ::2, ::2].mean(2).flatten(2).sort(2).values
    return {
        "lighting": ((error.abs() + 2 * tint.abs()) * (0.4 + 0.6 * batch.is_own)).mean(),
        "contrast": (ranked[0] - ranked[1]).abs().mean(),
    }


class GanTrainer(Trainer):
    name = "generator"

    def __init__(self, generator: Generator, batches: Batches) -> None:
        super().__init__(generator)
        self.generator, self.batches = generator, batches
        self.perception = channels_last(Perception()).to(self.device)
        self.critics = nn.ModuleList(Critic(generator.config.guide_size) for _ in range(2))
        self.critics.to(self.device)
        self.optimisers = [
            torch.optim.Adam(part.parameters(), betas=(0.0, 0.99), fused=True)
            for part in (generator, self.critics)
        ]
        self.state |= {
            "critics": self.critics,
            "optimiser": self.optimisers[0],
            "critic_optimiser": self.optimisers[1],
        }
        self.preview = batches.draw(16, self.device)
        batches.reseed(None)

    def _perceive(self, encoded: Tensor, dice: Tensor) -> list[Tensor]:
        return self.perception(augment(_display(encoded), dice))

    def _sight(self, fake: Tensor, real: Tensor, latitudes: Tensor) -> Sight:
        """Both pictures get the same augmentation, so that their statistics stay comparable."""
        dice = torch.rand(5, len(fake), 1, 1, 1, device=self.device)
        return Sight(self._perceive(fake, dice), self._perceive(real, dice), latitudes)

    def _generate(self, batch: Batch) -> tuple[list[Sight], dict[str, Tensor]]:
        config, rng = self.generator.config, self.batches.random
        zoom, rows = config.zoom, config.height // config.zoom
        latent = torch.randn(BATCH_SIZE, config.latent_size, device=self.device)
        noise = torch.randn(BATCH_SIZE, 1, rows, 2 * rows, device=self.device)
        hint, real = (functional.avg_pool2d(x, zoom) for x in (batch.hint, batch.real))
        canvas, style = self.generator.layout(hint, batch.key, batch.guide, latent, noise)
        known = _known(hint)
        whole = torch.lerp(canvas.picture, hint[:, :3], known)
        latitudes = torch.linspace(1, -1, rows, device=self.device).expand(BATCH_SIZE, 1, -1)
        turn = rng.randrange(2 * rows)
        sights = [self._sight(whole.roll(turn, 3), real.roll(turn, 3), latitudes[..., None])]

        span = CROP + 2
        corners = [
            (rng.randint(0, rows - span), rng.randint(0, 2 * rows - span))
            for _ in range(BATCH_SIZE)
        ]
        near = _crops(batch.hint, corners, zoom)
        pieces = Canvas(*(_crops(part, corners, 1) for part in canvas))
        sharp = self.generator.detail(pieces, style, near, torch.randn_like(near[:, :1])).picture
        inner = (..., slice(zoom, -zoom), slice(zoom, -zoom))
        crop = torch.lerp(sharp, near[:, :3], _known(near))[inner]
        heights = _crops(latitudes[..., None].expand_as(noise), corners, 1)[..., :1]
        sights.append(self._sight(crop, _crops(batch.real, corners, zoom)[inner], heights))

        unlike_plate = ((canvas.picture - hint[:, :3]).abs() * known).mean() / known.mean()
        drift = (functional.avg_pool2d(sharp, zoom) - pieces.picture.detach()).abs().mean()
        statistics = _statistics_loss(sights[0], (3,)) + _statistics_loss(sights[1], (2, 3))
        losses = {"plate": (unlike_plate + drift) / 3, "statistics": statistics / 2}
        losses["sameness"] = _sameness_loss(canvas)
        return sights, losses | _light_losses(whole, real, batch)

    def _scores(
        self, levels: list[list[Tensor]], sights: list[Sight], guide: Tensor
    ) -> list[Tensor]:
        return [
            score
            for critic, seen, sight in zip(self.critics, levels, sights, strict=True)
            for score in critic(seen, sight.latitudes, guide)
        ]

    def step(self, progress: float) -> dict[str, Tensor]:
        batch = self.batches.draw(BATCH_SIZE, self.device)
        with mixed_precision(self.device), nn.utils.parametrize.cached():
            sights, losses = self._generate(batch)
            fake = self._scores([sight.fake for sight in sights], sights, batch.guide)
            real = self._scores([sight.real for sight in sights], sights, batch.guide)
        losses["adversarial"] = torch.stack([functional.softplus(-f).mean() for f in fake]).mean()
        hinges = [
            (1 + f).relu().mean() + (1 - r).relu().mean() for f, r in zip(fake, real, strict=True)
        ]
        critic_loss = torch.stack(hinges).mean()
        critic_loss.backward(inputs=[*self.critics.parameters()], retain_graph=True)
        total = torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum()
        total.backward(inputs=[*self.generator.parameters()])
        for optimiser, pace in zip(self.optimisers, (1, 0.4), strict=True):
            optimiser.param_groups[0]["lr"] = (
                LEARNING_RATE * pace * min(1, 0.2 + 3 * (1 - progress))
            )
            optimiser.step()
            optimiser.zero_grad()
        return losses | {"critic": critic_loss}

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        """Also draw a sheet of the same plates every time."""
        super().save(folder)
        (hint, _, key, guide, *_), config = self.preview, self.generator.config
        latent = torch.randn(len(hint), config.latent_size, device=self.device)
        with mixed_precision(self.device):
            made, _ = self.average(hint, key, guide, latent, torch.randn_like(hint[:, :1]))
        pictures = torch.lerp(made, hint[:, :3], _known(hint)).permute(0, 2, 3, 1).cpu().numpy()
        sheet = np.vstack([np.hstack([*row]) for row in np.split(decode(pictures), 4)])
        write_picture(folder / "generator.jpg", sheet)

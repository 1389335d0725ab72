"""The small-data recipe: the whole sphere is judged small, and crops of it at full size."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...networks.generator import Canvas, Generator
from ...networks.loading import mixed_precision
from ..loop import descend
from .batches import Batch, Source
from .critic import Critic, Perception, augment
from .losses import Likeness, Plans, light_losses, statistics_loss
from .trainer import GanTrainer, display, known_pixels, with_plate

CROP = 32  # in layout pixels, without a margin of one that hides the crop's own wrap-around
LEARNING_RATE = 0.0025
CRITIC_PACE = 0.4
WEIGHTS = {
    "adversarial": 4.0,
    "statistics": 4.0,
    "likeness": 8.0,
    "plan": 4.0,
    "lighting": 1.5,
    "contrast": 0.6,
    "plate": 3.0,
}


class Sight(NamedTuple):
    """What one critic is shown."""

    fake: list[Tensor]
    real: list[Tensor]
    latitudes: Tensor


def _crops(x: Tensor, corners: list[tuple[int, int]], zoom: int) -> Tensor:
    size = (CROP + 2) * zoom
    pieces = [
        picture[top * zoom : top * zoom + size, left * zoom : left * zoom + size]
        for picture, (top, left) in zip(x.permute(0, 2, 3, 1), corners, strict=True)
    ]
    return torch.stack(pieces).permute(0, 3, 1, 2)


class SmallDataTrainer(GanTrainer):
    def __init__(self, generator: Generator, source: Source, batch_size: int) -> None:
        critics = nn.ModuleList(Critic(source.guide_size) for _ in range(2))
        super().__init__(generator, critics, source, batch_size)
        self.perception, self.likeness = Perception(self.device), Likeness()
        self.plans = Plans(
            self.generator.shrink(source.draw(16, self.device).real) for _ in range(8)
        )

    def _sight(self, fake: Tensor, real: Tensor, latitudes: Tensor, deep: bool) -> Sight:
        """Both pictures get the same augmentation, so that their statistics stay comparable."""
        dice = torch.rand(5, len(fake), 1, 1, 1, device=self.device)
        fake_levels, real_levels = (
            self.perception(augment(display(x), dice), deep) for x in (fake, real)
        )
        return Sight(fake_levels, real_levels, latitudes)

    def _close_up(
        self, batch: Batch, canvas: Canvas, style: Tensor, latitudes: Tensor
    ) -> tuple[Sight, Tensor]:
        """A crop of each picture at full size, and how far those have drifted from the layout."""
        zoom, rng = self.generator.config.zoom, self.source.random
        rows, columns = (side - CROP - 2 for side in canvas.picture.shape[2:])
        corners = [(rng.randint(0, rows), rng.randint(0, columns)) for _ in style]
        hint, real = (_crops(x, corners, zoom) for x in (batch.hint, batch.real))
        pieces = Canvas(*(_crops(part, corners, 1) for part in canvas))
        sharp = self.generator.detail(pieces, style, hint, torch.randn_like(hint[:, :1])).picture
        inner = (..., slice(zoom, -zoom), slice(zoom, -zoom))
        heights = _crops(latitudes.expand_as(canvas.gate), corners, 1)[..., :1]
        sight = self._sight(with_plate(sharp, hint)[inner], real[inner], heights, deep=True)
        return sight, (self.generator.shrink(sharp) - pieces.picture.detach()).abs().mean()

    def _generate(self, batch: Batch) -> tuple[list[Sight], dict[str, Tensor]]:
        hint, real = self.generator.shrink(batch.hint), self.generator.shrink(batch.real)
        latent = self.plans.planted(self.latents(len(real)), real)
        noise = torch.randn_like(hint[:, :1])
        canvas, style = self.generator.layout(hint, batch.key, batch.guide, latent, noise)
        whole, known = with_plate(canvas.picture, hint), known_pixels(hint)
        latitudes = torch.linspace(1, -1, real.shape[2], device=self.device)[:, None]
        latitudes = latitudes.expand(len(real), 1, -1, 1)
        turn = self.source.random.randrange(real.shape[3]) * self.source.wraps
        far = self._sight(whole.roll(turn, 3), real.roll(turn, 3), latitudes, deep=False)
        near, drift = self._close_up(batch, canvas, style, latitudes)

        unlike_plate = ((canvas.picture - hint[:, :3]).abs() * known).mean() / (known.mean() + 1e-4)
        by_row = statistics_loss(far.fake[1:], far.real[1:], over=(3,))
        by_crop = statistics_loss(near.fake[1:-1], near.real[1:-1], over=(2, 3))
        losses = {
            "plate": (unlike_plate + drift) / 3,
            "statistics": (by_row + by_crop) / 2,
            "likeness": self.likeness(near.fake[-1], near.real[-1]),
            "plan": self.plans.loss(whole, real),
        }
        return [far, near], losses | light_losses(whole, real, batch)

    def step(self, progress: float) -> dict[str, Tensor]:
        batch, fake, real = self.source.draw(self.batch_size, self.device), [], []
        with mixed_precision(self.device), nn.utils.parametrize.cached():
            sights, losses = self._generate(batch)
            for critic, sight in zip(self.critics.children(), sights, strict=True):
                fake += critic(sight.fake, sight.latitudes, batch.guide)
                real += critic(sight.real, sight.latitudes, batch.guide)
        losses["adversarial"] = torch.stack([functional.softplus(-f).mean() for f in fake]).mean()
        hinges = [
            (1 + f).relu().mean() + (1 - r).relu().mean() for f, r in zip(fake, real, strict=True)
        ]
        critic_loss = torch.stack(hinges).mean()
        critic_loss.backward(inputs=[*self.critics.parameters()], retain_graph=True)
        total = torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum()
        total.backward(inputs=[*self.generator.parameters()])
        rate = LEARNING_RATE * min(1, 0.2 + 3 * (1 - progress))
        descend(self.optimiser, rate)
        descend(self.critic_optimiser, CRITIC_PACE * rate)
        return losses | {"critic": critic_loss}

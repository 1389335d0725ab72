"""The small-data recipe: the whole sphere is judged small, and views of it at full size."""

from itertools import cycle
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...networks.generator import Canvas, Generator
from ...networks.loading import mixed_precision
from ..features import Describer
from ..trainer import descend
from .batches import GanBatch, GanSource
from .critic import Critic, Perception, augment
from .losses import (
    Likeness,
    Plans,
    arrangement,
    ghosts,
    light_losses,
    misplaced,
    ruts,
    statistics_loss,
)
from .trainer import GanTrainer, display, known_pixels, with_plate
from .views import CloseUps, flat_views, perspective_views

LEARNING_RATE = 0.0025
CRITIC_LR_MULTIPLIER = 0.4
LAST_LR_MULTIPLIER = 0.2
COOL_DOWN_SLOPE = 3  # so that the rate falls over about the last quarter of the budget
PLAN_BATCHES = 8  # from which the plans' whitening is fitted
PLAN_BATCH_SIZE = 16
WEIGHTS = {
    "adversarial": 4.0,
    "statistics": 2.0,
    "texture": 2.0,
    "likeness": 6.0,
    "meaning": 10.0,
    "plan": 2.0,
    "ghosts": 15.0,
    "fine ghosts": 15.0,
    "arrangement": 6.0,
    "ruts": 20.0,
    "lighting": 1.5,
    "contrast": 0.6,
    "plate": 1.0,
    "drift": 1.0,
}


class Sight(NamedTuple):
    """What one critic is shown."""

    fake: list[Tensor]
    real: list[Tensor]
    latitudes: Tensor


def _as_shown(fake: Tensor, real: Tensor) -> list[Tensor]:
    """Both pictures get the same augmentation, so that their statistics stay comparable."""
    dice = torch.rand(5, len(fake), 1, 1, 1, device=fake.device)
    return [augment(display(x), dice) for x in (fake, real)]


class SmallDataTrainer(GanTrainer):
    def __init__(self, generator: Generator, source: GanSource, batch_size: int) -> None:
        critics = nn.ModuleList(Critic(source.guide_size) for _ in range(2))
        super().__init__(generator, critics, source, batch_size)
        self.perception = Perception(self.device)
        self.backbone = Describer().backbone
        self.likeness = Likeness()
        self.meaning = Likeness()
        self.arrangement = Likeness()
        batches = (source.draw_now(PLAN_BATCH_SIZE, self.device) for _ in range(PLAN_BATCHES))
        self.plans = Plans(self.generator.shrink(batch.real) for batch in batches)
        height = generator.config.height // generator.config.zoom
        self.views = cycle(perspective_views(height) if source.wraps else flat_views(height))

    def _meaning(self, srgb: Tensor) -> Tensor:
        """What DINOv2 sees. A generator can fool one frozen network far more easily than two."""
        with sdpa_kernel(SDPBackend.MATH):  # on so few patches, the fused kernel is slower
            class_token, tokens = self.backbone(srgb)
        return torch.cat([functional.normalize(x) for x in (class_token, tokens.mean((2, 3)))], 1)

    def _close_up(
        self, batch: GanBatch, canvas: Canvas, style: Tensor, unwanted: Tensor
    ) -> tuple[Sight, dict[str, Tensor]]:
        """A view of each picture at full size, and its losses."""
        close = CloseUps(next(self.views), canvas.picture)
        hint = close.pieces(batch.hint)
        pieces = Canvas(*map(close.pieces, canvas))
        sharp = self.generator.detail(pieces, style, hint, torch.randn_like(hint[:, :1])).picture
        shown = _as_shown(*map(close.views, (with_plate(sharp, hint), close.pieces(batch.real))))
        fake, real = (self.perception(x, deep=True) for x in shown)
        return Sight(fake, real, close.latitudes), {
            "drift": (self.generator.shrink(sharp) - pieces.picture.detach()).abs().mean(),
            "fine ghosts": ghosts(sharp, hint, close.pieces(unwanted)),
            "texture": statistics_loss(fake[1:-1], real[1:-1], over=(2, 3)),
            "likeness": self.likeness(fake[-1].mean((2, 3)), real[-1].mean((2, 3))),
            "meaning": self.meaning(*map(self._meaning, shown)),
        }

    def _overview(self, made: Tensor, truth: Tensor) -> tuple[Sight, dict[str, Tensor]]:
        """Each whole picture at the layout's size, and its losses."""
        turn = self.random_turn(made)
        shown = _as_shown(made.roll(turn, 3), truth.roll(turn, 3))
        fake, real = (self.perception(x, deep=False) for x in shown)
        latitudes = torch.linspace(1, -1, made.shape[2], device=self.device)[:, None]
        return Sight(fake, real, latitudes.expand(len(made), 1, -1, 1)), {
            "statistics": statistics_loss(fake[1:], real[1:], over=(3,)),
            "arrangement": self.arrangement(
                *(arrangement(x[2], turn / made.shape[3]) for x in (fake, real))
            ),
        }

    def _generate(self, batch: GanBatch) -> tuple[list[Sight], dict[str, Tensor]]:
        hint, real = self.generator.shrink(batch.hint), self.generator.shrink(batch.real)
        latent = self.latents(len(real))
        # The others get plain noise, as in use, so that the critics see what it leads to.
        planned = slice(0, None, 2)
        latent[planned] = self.plans.planted(latent[planned], real[planned])
        noise = torch.randn_like(hint[:, :1])
        canvas, style = self.generator.layout(hint, batch.key, batch.guide, latent, noise)
        whole = with_plate(canvas.picture, hint)
        known = known_pixels(hint)
        far, far_losses = self._overview(whole, real)
        unwanted = misplaced(hint, batch.is_own) * self.source.wraps
        near, near_losses = self._close_up(batch, canvas, style, unwanted)
        unlike_plate = ((canvas.picture - hint[:, :3]).abs() * known).mean() / (known.mean() + 1e-4)
        losses = far_losses | near_losses | light_losses(whole, real, batch)
        losses["plan"] = self.plans.loss(whole[planned], real[planned])
        with torch.no_grad():
            others = self.latents(len(real)), torch.randn_like(noise)
            twin, _ = self.generator.layout(hint, batch.key, batch.guide, *others)
        return [far, near], losses | {
            "ruts": ruts(canvas.picture, twin.picture, hint) * self.source.wraps,
            "plate": unlike_plate,
            "ghosts": ghosts(whole, hint, unwanted),
        }

    def step(self, progress: float) -> dict[str, Tensor]:
        batch = GanBatch(**next(self.batches))
        fake, real = [], []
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
        lr_multiplier = min(1, LAST_LR_MULTIPLIER + COOL_DOWN_SLOPE * (1 - progress))
        learning_rate = LEARNING_RATE * lr_multiplier
        descend(self.optimiser, learning_rate)
        descend(self.critic_optimiser, CRITIC_LR_MULTIPLIER * learning_rate)
        return losses | {"critic": critic_loss}

"""What the GAN's trainers share."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...gan.unfold import BRIGHTEST, FLOOR, OFFSET, WHITE, decode
from ...io.files import write_picture
from ...networks.generator import Generator
from ...networks.loading import mixed_precision
from ..trainer import Trainer
from .batches import GanSource

FULL_WHITE = math.log(1 + FLOOR) + OFFSET
SHEET_SIDE = 4
DISPLAY_POWER = 0.3  # with the encoding's floor, this follows the sRGB curve
ADAM_BETAS = (0.0, 0.99)  # StyleGAN2's


def display(encoded: Tensor) -> Tensor:
    """Close to the sRGB that a screen would show, with a finite slope at black."""
    black, white = FLOOR**DISPLAY_POWER, (1 + FLOOR) ** DISPLAY_POWER
    curved = ((encoded.clamp(max=FULL_WHITE) - OFFSET) * DISPLAY_POWER).exp()
    return (curved - black) / (white - black)


def as_recorded(encoded: Tensor, is_hdr: Tensor) -> Tensor:
    """Clipped to white, if that is all that the truth can tell."""
    return encoded.clamp(max=FULL_WHITE + is_hdr * (BRIGHTEST - FULL_WHITE))


def known_pixels(hint: Tensor) -> Tensor:
    """The plate's mask, less its clipped highlights, which are the generator's to recover."""
    return hint[:, 3:] * (hint[:, :3].amin(1, keepdim=True) < WHITE)


def with_plate(made: Tensor, hint: Tensor) -> Tensor:
    return torch.lerp(made, hint[:, :3], known_pixels(hint))


class GanTrainer(Trainer):
    name = "generator"

    def __init__(
        self, generator: Generator, critics: nn.Module, source: GanSource, batch_size: int
    ) -> None:
        super().__init__(generator, source, batch_size)
        self.generator = generator
        self.critics = critics.to(self.device)
        self.source = source
        self.optimiser, self.critic_optimiser = (
            torch.optim.Adam(part.parameters(), betas=ADAM_BETAS, fused=True)
            for part in (generator, critics)
        )
        self.state |= {
            "critics": critics,
            "optimiser": self.optimiser,
            "critic_optimiser": self.critic_optimiser,
        }
        self.preview = source.draw_now(SHEET_SIDE**2, self.device)

    def latents(self, count: int) -> Tensor:
        return torch.randn(count, self.generator.config.latent_size, device=self.device)

    def random_turn(self, picture: Tensor) -> int:
        """Columns to roll a picture by, so that a critic cannot tell where the plate is."""
        return int(torch.randint(picture.shape[3], ())) if self.source.wraps else 0

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        """Also draw a sheet of the same plates every time."""
        super().save(folder)
        rows = []
        for hint, _, key, guide, *_ in zip(
            *(x.chunk(SHEET_SIDE) for x in self.preview), strict=True
        ):
            noise = torch.randn_like(hint[:, :1])
            with mixed_precision(self.device):
                made, _ = self.average(hint, key, guide, self.latents(len(hint)), noise)
            rows.append(np.hstack([*with_plate(made, hint).permute(0, 2, 3, 1).cpu().numpy()]))
        write_picture(folder / "generator.jpg", decode(np.vstack(rows)))

"""The ambient network: how much light to expect from each part of the sphere.

The generator paints one possible world, whose broad light is as wrong as any other's. This small
regressor gives the average over possible worlds.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..geometry import sphere
from .backbone import CLASS_TOKEN_SIZE
from .spec import RELIGHT_CHANNELS, RELIGHT_HEIGHT

GUIDE_NOISE = 0.7
DROPOUT = 0.2
BANDS = 4  # of latitude, over which the plate's map is averaged for the whole scene
# Concentrations of the lobes that tell a cell where it is; higher is narrower.
KEY_LOBES = (1, 5)
AHEAD_LOBE = 4
HORIZON_SHARPNESS = 8
PLACE_CUES = 5 + len(KEY_LOBES)


@dataclass(frozen=True)
class AmbientConfig:
    guide_size: int = 32
    size: int = 48


class Ambient(nn.Module):
    directions: Tensor
    centre: Tensor
    whitening: Tensor

    def __init__(self, config: AmbientConfig) -> None:
        super().__init__()
        self.config = config
        size = config.size
        self.register_buffer("directions", torch.tensor(sphere.directions(RELIGHT_HEIGHT)), False)
        self.register_buffer("centre", torch.zeros(CLASS_TOKEN_SIZE))
        self.register_buffer("whitening", torch.zeros(CLASS_TOKEN_SIZE, config.guide_size))
        self.scene = nn.Sequential(
            # The last two are the key's height and share.
            nn.Linear(config.guide_size + BANDS * RELIGHT_CHANNELS + 2, size),
            nn.GELU(),
            nn.Dropout(DROPOUT),
            nn.Linear(size, size),
        )
        self.place = nn.Linear(2 * RELIGHT_CHANNELS + PLACE_CUES, size)
        self.light = nn.Sequential(nn.GELU(), nn.Linear(size, size), nn.GELU(), nn.Linear(size, 3))

    def forward(self, plate: Tensor, key: Tensor, class_token: Tensor) -> Tensor:
        """`relight.broad_light`, from `relight.plate_map`, `unfold.key_cue` and the class token."""
        guide = (class_token - self.centre) @ self.whitening
        if self.training:
            guide = guide + GUIDE_NOISE * torch.randn_like(guide)
        band = RELIGHT_HEIGHT // BANDS, 2 * RELIGHT_HEIGHT
        bands = functional.avg_pool2d(plate, band).flatten(1)
        scene = self.scene(torch.cat([guide / 2, bands, key[:, 2:]], 1))

        here = plate.permute(0, 2, 3, 1)
        _, ahead, up = self.directions.split(1, -1)
        row = here.mean(2, keepdim=True).expand_as(here)
        towards_key = (key[:, None, None, :3] * self.directions).sum(3, keepdim=True)
        glows = [key[:, 3, None, None, None] * (n * (towards_key - 1)).exp() for n in KEY_LOBES]
        near_plate = (AHEAD_LOBE * (ahead - 1)).exp()
        hemisphere = (HORIZON_SHARPNESS * up).tanh()
        fixed = torch.cat([ahead, near_plate, up, up.abs(), hemisphere], -1)
        places = torch.cat([here, row, *glows, fixed.expand(len(plate), -1, -1, -1)], -1)
        change = self.light(self.place(places) + scene[:, None, None]).float()
        return (change + here[..., :3].mean((1, 2), keepdim=True)).permute(0, 3, 1, 2)

"""The ambient network: how much light to expect from each part of the sphere.

The generator paints one possible world, whose broad light is as wrong as any other's. This small
regressor gives the average over possible worlds.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..gan.relight import HEIGHT, MAP_SIZE
from ..geometry import sphere
from .backbone import CLASS_TOKEN_SIZE

GUIDE_NOISE = 0.7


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
        self.config, size = config, config.size
        self.register_buffer("directions", torch.tensor(sphere.directions(HEIGHT)), False)
        self.register_buffer("centre", torch.zeros(CLASS_TOKEN_SIZE))
        self.register_buffer("whitening", torch.zeros(CLASS_TOKEN_SIZE, config.guide_size))
        self.scene = nn.Sequential(
            *(nn.Linear(config.guide_size + 4 * MAP_SIZE + 2, size), nn.GELU()),
            *(nn.Dropout(0.2), nn.Linear(size, size)),
        )
        self.place = nn.Linear(2 * MAP_SIZE + 7, size)
        self.light = nn.Sequential(nn.GELU(), nn.Linear(size, size), nn.GELU(), nn.Linear(size, 3))

    def forward(self, plate: Tensor, key: Tensor, class_token: Tensor) -> Tensor:
        """`relight.broad_light`, from `relight.plate_map`, `unfold.key_cue` and the class token."""
        guide = (class_token - self.centre) @ self.whitening
        if self.training:
            guide = guide + GUIDE_NOISE * torch.randn_like(guide)
        bands = functional.avg_pool2d(plate, (HEIGHT // 4, 2 * HEIGHT)).flatten(1)
        scene = self.scene(torch.cat([guide / 2, bands, key[:, 2:]], 1))

        here, (_, ahead, up) = plate.permute(0, 2, 3, 1), self.directions.split(1, -1)
        row = here.mean(2, keepdim=True).expand_as(here)
        towards_key = (key[:, None, None, :3] * self.directions).sum(3, keepdim=True)
        glows = [key[:, 3, None, None, None] * (n * (towards_key - 1)).exp() for n in (1, 5)]
        fixed = torch.cat([ahead, (4 * ahead - 4).exp(), up, up.abs(), (8 * up).tanh()], -1)
        places = torch.cat([here, row, *glows, fixed.expand(len(plate), -1, -1, -1)], -1)
        change = self.light(self.place(places) + scene[:, None, None]).float()
        return (change + here[..., :3].mean((1, 2), keepdim=True)).permute(0, 3, 1, 2)

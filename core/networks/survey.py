"""The survey network: where the camera points, and where the key light is."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..geometry import sphere
from .spec import MAP_HEIGHT
from .trunk import Trunk

ANCHOR_HEIGHT = 5  # the key light's map is a sum of broad lobes, so that few examples go far
LOBE_CONCENTRATION = 6
FIELD_GAIN = 0.2  # radians for a unit of output
TYPICAL_LOG_ERROR = -2.5
LENS_SIZE = 2
KEY_SIZE = 5


@dataclass(frozen=True)
class SurveyConfig:
    size: int = 192
    depth: int = 3


class SurveyNetwork(nn.Module):
    lobes: Tensor

    def __init__(self, config: SurveyConfig) -> None:
        super().__init__()
        self.config = config
        self.trunk = Trunk(config.size, config.depth, cue_size=2)
        self.field = nn.Conv2d(config.size, 4, 1)
        anchors, bins = (sphere.directions(h).reshape(-1, 3) for h in (ANCHOR_HEIGHT, MAP_HEIGHT))
        lobes = (LOBE_CONCENTRATION * (torch.from_numpy(anchors @ bins.T) - 1)).exp()
        self.register_buffer("lobes", lobes, persistent=False)
        self.whole = nn.Sequential(
            nn.Linear(config.size, config.size),
            nn.GELU(),
            nn.Linear(config.size, LENS_SIZE + KEY_SIZE + len(lobes)),
        )

    def forward(self, tokens: Tensor, places: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From tokens and `views.patch_places`:

        field (B, 4, H, W): each patch's lean and latitude in radians, and the log error of each;
        lens (B, 2): `views.log_focal` and its log error;
        key (B, 5): the logit of the key light's share, its log radius, and its log RGB tint;
        key map (B, MAP_HEIGHT * 2 * MAP_HEIGHT): logits of its direction.
        """
        x = self.trunk(tokens, places)
        with torch.autocast(x.device.type, enabled=False):
            field = self.field(x.float())
            field = torch.cat([FIELD_GAIN * field[:, :2], field[:, 2:] + TYPICAL_LOG_ERROR], 1)
            whole = self.whole(x.float().mean((2, 3)))
            lens, key, anchors = whole.split([LENS_SIZE, KEY_SIZE, len(self.lobes)], 1)
            return field, lens, key, functional.linear(anchors, self.lobes.T)

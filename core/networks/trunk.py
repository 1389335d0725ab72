"""A small transformer over the backbone's tokens."""

import torch
from torch import Tensor, nn

from .backbone import TOKEN_SIZE

HEADS = 4
CHANNEL_DROPOUT = 0.15
CUE_GAIN = 4  # cues are small beside the tokens


class _Layer(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.gather = nn.Linear(size, size)
        self.think = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.GELU(), nn.Linear(2 * size, size)
        )

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.attend(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Written out, as the CPU's fused attention trains several times slower in bfloat16.
        scores = (queries * queries.shape[-1] ** -0.5) @ keys.transpose(2, 3)
        attended = scores.softmax(3) @ values
        x = x + self.gather(attended.transpose(1, 2).flatten(2))
        return x + self.think(x)


class Trunk(nn.Module):
    """Tokens (B, TOKEN_SIZE, H, W) and cues about each one's place, to (B, size, H, W)."""

    def __init__(self, size: int, depth: int, cue_size: int) -> None:
        super().__init__()
        self.entry = nn.Linear(TOKEN_SIZE, size)
        self.place = nn.Sequential(nn.Linear(cue_size, size), nn.GELU(), nn.Linear(size, size))
        self.layers = nn.Sequential(*(_Layer(size) for _ in range(depth)), nn.LayerNorm(size))

    def forward(self, tokens: Tensor, cues: Tensor) -> Tensor:
        if self.training:  # whole channels at a time, as the set is small
            kept = torch.rand_like(tokens[..., :1, :1]) > CHANNEL_DROPOUT
            tokens = tokens * (kept / (1 - CHANNEL_DROPOUT)).to(tokens.dtype)
        x = self.entry(tokens.permute(0, 2, 3, 1)) + self.place(CUE_GAIN * cues.permute(0, 2, 3, 1))
        return self.layers(x.flatten(1, 2)).view(x.shape).permute(0, 3, 1, 2)

"""Close-up views of a batch. Only the piece of each picture that its view needs is enlarged."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...arrays import Array
from ...geometry import sphere
from ...geometry.camera import Camera

SIZE = 112  # a whole number of both critics' patches
MARGIN = 1  # layout pixels, which hide a piece's own wrap-around
PITCHES_AND_FIELDS = ((0, 88), (30, 76), (12, 68), (42, 82), (4, 78), (21, 84), (8, 72), (64, 80))


@dataclass(frozen=True)
class View:
    """A view of a piece of the layout, the same at any longitude, and its mirror image below."""

    top: int
    shape: tuple[int, int]  # of the piece, in layout pixels
    grid: Tensor  # (SIZE, SIZE, 2): where each pixel of the view lies in the piece, -1 to 1
    latitudes: Tensor  # (SIZE,): of each row's middle, 1 at the zenith

    @classmethod
    def of(cls, columns: Array, rows: Array, height: int) -> "View":
        """From the position of each of its pixels in a layout of that height."""
        positions = np.stack(np.broadcast_arrays(columns, rows), -1)
        first = np.maximum(np.floor(positions.min((0, 1))) - MARGIN, 0)
        size = np.minimum(np.ceil(positions.max((0, 1))) + MARGIN, (2 * height, height)) - first
        grid = (positions - first) / size * 2 - 1
        latitudes = 1 - 2 * rows[:, SIZE // 2] / height
        tensors = (torch.tensor(x, dtype=torch.float32) for x in (grid, latitudes))
        return cls(int(first[1]), (int(size[1]), int(size[0])), *tensors)


def perspective_views(height: int) -> list[View]:
    """What cameras see, from the horizon to the poles, so that a straight line must be straight."""
    cameras = (Camera(SIZE, SIZE, field, pitch) for pitch, field in PITCHES_AND_FIELDS)
    return [View.of(*sphere.to_pixels(camera.rays(), height), height) for camera in cameras]


def flat_views(height: int) -> list[View]:
    """Plain crops, half as tall as the picture."""
    columns, rows = np.meshgrid(*[(np.arange(SIZE) + 0.5) / SIZE * height / 2] * 2)
    return [View.of(columns + MARGIN, rows + top, height) for top in range(0, height // 4 + 1, 4)]


class CloseUps:
    """One view for each picture of a batch, at a random longitude. Every other one looks down."""

    def __init__(self, view: View, layout: Tensor) -> None:
        count, _, self.height, width = layout.shape
        rows, columns = view.shape
        device = layout.device
        down = (torch.arange(count) + torch.randint(2, (1,))) % 2 == 1
        tops = torch.where(down, self.height - view.top - rows, view.top)
        self.rows = (tops[:, None] + torch.arange(rows)).to(device)
        self.columns = (torch.randint(width, (count, 1)) + torch.arange(columns)).to(device) % width
        mirrored = view.grid.flip(0) * torch.tensor([1, -1])
        self.grid = torch.where(down[:, None, None, None], mirrored, view.grid).to(device)
        latitudes = torch.where(down[:, None], -view.latitudes.flip(0), view.latitudes)
        self.latitudes = latitudes[:, None, :, None].to(device)

    def pieces(self, x: Tensor) -> Tensor:
        """Cut from (B, C, H, W), at the layout's size or any multiple of it."""
        count, channels, height, width = x.shape
        zoom = height // self.height
        within, pictures = (torch.arange(n, device=x.device) for n in (zoom, count))
        rows = (self.rows[..., None] * zoom + within).flatten(1) + pictures[:, None] * height
        cells = rows[..., None] * (width // zoom) + self.columns[:, None]
        cut = x.permute(0, 2, 3, 1).reshape(-1, zoom * channels).index_select(0, cells.flatten())
        return cut.view(count, rows.shape[1], -1, channels).permute(0, 3, 1, 2)

    def views(self, pieces: Tensor) -> Tensor:
        return functional.grid_sample(pieces, self.grid, padding_mode="border", align_corners=False)

"""Examples and losses for the ambient network."""

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Array
from ..gan.relight import GAMMA, HEIGHT, broad_light, plate_map
from ..gan.unfold import WHITE, encode
from ..geometry import sphere
from .features import channels_first
from .gan.batches import Plates
from .shards import Tensors
from .supervised import weighted_mean

KEY_ERRORS = (0.3, 0.6, 1.2)  # radians, equally likely: about as wrong as the survey is
HDR_WEIGHT = 3  # an HDR scene is drawn this many times as often


def _example(plates: Plates) -> tuple[Array, ...]:
    weights = [HDR_WEIGHT if scene.entry.is_hdr else 1 for scene in plates.scenes]
    (scene,), unfolding = plates.random.choices(plates.scenes, weights), plates.unfolding()
    real, key, class_token = plates.shot(scene, unfolding)
    small = encode(sphere.resize(real, 4 * HEIGHT))
    clipped = (small[..., 2] > WHITE) & (not scene.entry.is_hdr)
    target = np.dstack([broad_light(small), sphere.resize(clipped.astype(np.float32), HEIGHT)])
    return plate_map(unfolding.hint(real), unfolding.mask), target, key, class_token


class Examples:
    """Made once and held in memory, as they are small and slow to make."""

    def __init__(self, plates: Plates, count: int) -> None:
        maps, targets, *vectors = zip(*(_example(plates) for _ in range(count)), strict=True)
        self.maps, self.targets = channels_first(list(maps)), channels_first(list(targets))
        self.keys, self.tokens = (torch.from_numpy(np.stack(v)).float() for v in vectors)

    def draw(self, size: int, device: torch.device) -> Tensors:
        rows = torch.randint(len(self.maps), (size,))
        direction, share = self.keys[rows].split(3, 1)
        error = torch.tensor(KEY_ERRORS)[torch.randint(len(KEY_ERRORS), (size, 1))]
        direction = nn.functional.normalize(direction + error * torch.randn(size, 3))
        direction[:, 2].abs_()
        batch = {
            "plate": self.maps[rows],
            "key": torch.cat([direction, torch.lerp(share, share.flip(0), 0.4)], 1),
            "class_token": self.tokens[rows],
            "target": self.targets[rows],
        }
        return {name: tensor.to(device) for name, tensor in batch.items()}


def ambient_losses(network: nn.Module, batch: Tensors) -> Tensors:
    """The light's pattern at its best scale, and that scale. A clipped cell may be brighter."""
    made, (real, clipped) = (
        network(batch["plate"], batch["key"], batch["class_token"]),
        batch["target"].split(3, 1),
    )
    real = torch.where(clipped > 0.2, torch.maximum(real, made.detach()), real)
    areas = made.new_tensor(sphere.solid_angles(HEIGHT))

    def average(x: Tensor) -> Tensor:
        return (x * areas).mean((1, 2, 3), keepdim=True) / areas.mean()

    ours, truth = (made / GAMMA).exp(), (real / GAMMA).exp()
    scale = average(ours * truth) / average(ours.square())
    pattern = average((scale * ours - truth).square()).sqrt() / average(truth)
    tint = (made - real) - (made - real).mean(1, keepdim=True)
    return {
        "pattern": pattern.mean(),
        "level": 0.1 * (average(made.exp()) / average(real.exp())).log().abs().mean(),
        "tint": 0.3 * weighted_mean(tint.abs(), areas),
    }

"""Examples and losses for the ambient network."""

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Array
from ..gan.relight import GAMMA, HEIGHT, broad_light, plate_map
from ..gan.unfold import WHITE, encode
from ..geometry import sphere
from .features import channels_first
from .feed import Source, Tensors
from .gan.batches import Plates
from .supervised import weighted_mean

HDR_WEIGHT = 3  # an HDR scene is drawn this many times as often
# The key light is made about as wrong as the survey leaves it.
KEY_ERRORS = (0.3, 0.6, 1.2)  # radians, equally likely
SHARE_ERROR = 0.4  # how far its share of the light moves towards another example's
CLIPPED_ABOVE = 0.2  # the share of a cell's pixels that must be white for it to count as clipped
LEVEL_WEIGHT = 0.1
TINT_WEIGHT = 0.3


def _example(plates: Plates) -> tuple[Array, ...]:
    weights = [HDR_WEIGHT if scene.entry.is_hdr else 1 for scene in plates.scenes]
    (scene,) = plates.random.choices(plates.scenes, weights)
    unfolding = plates.unfolding()
    real, key, class_token = plates.shot(scene, unfolding)
    small = encode(sphere.resize(real, 4 * HEIGHT))
    clipped = (small[..., 2] > WHITE) & (not scene.entry.is_hdr)
    target = np.dstack([broad_light(small), sphere.resize(clipped.astype(np.float32), HEIGHT)])
    return plate_map(unfolding.hint(real), unfolding.mask), target, key, class_token


class Examples(Source):
    """Made once and held in memory, as they are small and slow to make."""

    def __init__(self, plates: Plates, count: int) -> None:
        super().__init__()
        examples = (_example(plates) for _ in range(count))
        maps, targets, keys, class_tokens = zip(*examples, strict=True)
        self.maps = channels_first(list(maps))
        self.targets = channels_first(list(targets))
        self.keys = torch.from_numpy(np.stack(keys)).float()
        self.class_tokens = torch.from_numpy(np.stack(class_tokens)).float()

    def _as_estimated(self, keys: Tensor) -> Tensor:
        direction, share = keys.split(3, 1)
        errors = self.rng.normal(0, self.rng.choice(KEY_ERRORS, (len(keys), 1)), direction.shape)
        direction = nn.functional.normalize(direction + direction.new_tensor(errors))
        direction[:, 2].abs_()
        return torch.cat([direction, torch.lerp(share, share.flip(0), SHARE_ERROR)], 1)

    def draw(self, size: int) -> Tensors:
        rows = torch.from_numpy(self.rng.integers(len(self.maps), size=size))
        return {
            "plate": self.maps[rows],
            "key": self._as_estimated(self.keys[rows]),
            "class_token": self.class_tokens[rows],
            "target": self.targets[rows],
        }


def ambient_losses(network: nn.Module, batch: Tensors) -> Tensors:
    """The light's pattern at its best scale, and that scale. A clipped cell may be brighter."""
    made = network(batch["plate"], batch["key"], batch["class_token"])
    real, clipped = batch["target"].split(3, 1)
    real = torch.where(clipped > CLIPPED_ABOVE, torch.maximum(real, made.detach()), real)
    areas = made.new_tensor(sphere.solid_angles(HEIGHT))

    def average(x: Tensor) -> Tensor:
        return (x * areas).mean((1, 2, 3), keepdim=True) / areas.mean()

    ours, truth = ((x / GAMMA).exp() for x in (made, real))
    scale = average(ours * truth) / average(ours.square())
    pattern = average((scale * ours - truth).square()).sqrt() / average(truth)
    level = (average(made.exp()) / average(real.exp())).log()
    tint = (made - real) - (made - real).mean(1, keepdim=True)
    return {
        "pattern": pattern.mean(),
        "level": LEVEL_WEIGHT * level.abs().mean(),
        "tint": TINT_WEIGHT * weighted_mean(tint.abs(), areas),
    }

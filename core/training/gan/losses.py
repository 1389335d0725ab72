"""Losses that compare a made panorama with its truth. They teach far sooner than a critic can."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from ...networks.generator import PLAN_SHAPE
from .batches import GanBatch
from .trainer import as_recorded, display

# Light
LIGHT_ROWS = 4  # of the cells in which radiance is compared
TINT_WEIGHT = 2  # beside brightness
FOREIGN_LIGHT_WEIGHT = 0.4  # under another scene's guide, the truth's light is only one of many
# Ghosts. Steepness runs from 0 at the horizon to 1 at a pole.
FOREIGN_GHOSTS_FROM = 0.075  # the steepness at which the hint's edges begin to be out of place
OWN_GHOSTS_FROM = 0.3
GHOST_RAMP = 0.25  # how much steeper they are wholly so
OWN_GHOST_WEIGHT = 0.4
# Likeness
MEMORY = 1024  # views
CROWDING = {0.1: 1.0, 1.0: 3.0}  # each kernel's width, and its weight
ARRANGEMENT_SHAPE = (4, 8)
# Ruts
STEEP_GROUND = 5 / 16  # of the rows, from the bottom
MARKING_SIZE = 5  # a line stands out from this many pixels round it
MARKING_GAIN = 10  # so that faint lines count as much as bold ones
# Plans
PLAN_SHARE = 0.8  # the correlation between a planted latent and its plan
POLAR_SHARE = 1 / 8  # of the rows, at each pole, that a plan leaves out
CALMEST = 0.02  # added to edge strength before its log is taken
LEAST_VARIANCE = 1e-3


def _by_guide(is_own: Tensor, own: float, foreign: float) -> Tensor:
    """One value for pictures under their plate's own guide, and another for the rest."""
    return foreign + (own - foreign) * is_own


def statistics_loss(fake: list[Tensor], real: list[Tensor], over: tuple[int, ...]) -> Tensor:
    """The distance between mean features, which teaches a guide's textures."""
    means = [[x.mean(over).float() for x in pair] for pair in zip(fake, real, strict=True)]
    return torch.stack([(ours - true).abs().mean() / true.mean() for ours, true in means]).mean()


def light_losses(made: Tensor, real: Tensor, batch: GanBatch) -> dict[str, Tensor]:
    """Coarse radiance in place, and the spread of brightness wherever it falls."""
    both = torch.stack([as_recorded(x, batch.is_hdr) for x in (made, real)])
    cell = made.shape[2] // LIGHT_ROWS
    ours, truth = functional.avg_pool2d(both.flatten(0, 1).exp(), cell).log().chunk(2)
    error = ours - truth
    tint = error - error.mean(1, keepdim=True)
    trust = _by_guide(batch.is_own, own=1, foreign=FOREIGN_LIGHT_WEIGHT)
    ranked = both[..., ::2, ::2].mean(2).flatten(2).sort(2).values
    return {
        "lighting": ((error.abs() + TINT_WEIGHT * tint.abs()) * trust).mean(),
        "contrast": (ranked[0] - ranked[1]).abs().mean(),
    }


def misplaced(hint: Tensor, is_own: Tensor) -> Tensor:
    """How out of place the hint's edges are: far from the horizon, and more so in another scene."""
    steepness = torch.linspace(-1, 1, hint.shape[2], device=hint.device).abs()[:, None]
    start = _by_guide(is_own, own=OWN_GHOSTS_FROM, foreign=FOREIGN_GHOSTS_FROM)
    weight = _by_guide(is_own, own=OWN_GHOST_WEIGHT, foreign=1)
    outside_plate = 1 - hint[:, 3:]
    return outside_plate * ((steepness - start) / GHOST_RAMP).clamp(0, 1) * weight


def ghosts(made: Tensor, hint: Tensor, unwanted: Tensor) -> Tensor:
    """How much of the hint's edges shows through. Strong edges cost far more than mild texture."""
    ours, its = (x[:, 1, 2:, 2:] - x[:, 1, :-2, :-2] for x in (made, hint))
    weights = functional.interpolate(unwanted, made.shape[2:])[:, 0, 1:-1, 1:-1]
    return (weights * ours * its).mean((1, 2)).relu().mean()


class Likeness:
    """How unlike real views the made ones look to a frozen network, one by one and as a set.

    Alone, the distance to each view's own truth would give every view its most typical look. So a
    view also pays for lying where recent made views are more crowded than recent real ones.
    """

    def __init__(self) -> None:
        self.recent: Tensor | None = None  # (made and real, views, channels)

    def __call__(self, fake: Tensor, real: Tensor) -> Tensor:
        """Both are (B, channels)."""
        both = functional.normalize(torch.stack([fake, real]).float(), dim=2)
        earlier = both.detach() if self.recent is None else self.recent
        self.recent = torch.cat([both.detach(), earlier], 1)[:, :MEMORY]
        with torch.autocast(both.device.type, enabled=False):
            cosines = earlier @ both[0].T
        loss = (both[0] - both[1]).square().sum(1) / 2
        for width, weight in CROWDING.items():
            among_made, among_real = width * (cosines / width).logsumexp(1)
            loss = loss + weight * (among_made - among_real)
        return loss.mean()


def arrangement(features: Tensor, turned: float) -> Tensor:
    """What stands out at each longitude from the plate, given features of a picture turned so far.

    The critics cannot tell where the plate is, so they let every room have its sofa in one place.
    """
    upright = features.float().roll(-round(turned * features.shape[3]), 3)
    cells = functional.adaptive_avg_pool2d(upright, ARRANGEMENT_SHAPE)
    return (cells - cells.mean(3, keepdim=True)).flatten(1)


def _markings(encoded: Tensor, hint: Tensor) -> Tensor:
    """Lines on the steep ground outside the plate, however faint."""
    rows = int(STEEP_GROUND * encoded.shape[2])
    ground, plate = (functional.avg_pool2d(x[:, -rows:], 2) for x in (encoded[:, 1], hint[:, 3]))
    margin = MARKING_SIZE // 2
    lines = ground - functional.avg_pool2d(ground, MARKING_SIZE, 1, margin, count_include_pad=False)
    marked = (MARKING_GAIN * (lines - lines.mean(2, keepdim=True))).tanh()
    return (marked * (1 - plate)).flatten(1)


def ruts(made: Tensor, twin: Tensor, hint: Tensor) -> Tensor:
    """How alike the ground is under two latents. Left alone, one road runs under every plate."""
    alike = functional.cosine_similarity(_markings(made, hint), _markings(twin, hint))
    return alike.relu().square().mean()


def _plan(encoded: Tensor) -> Tensor:
    """Where round the horizon a panorama is busier than usual at that height: (B, 16, 6)."""
    grey = display(encoded).mean(1, keepdim=True)
    margin = int(POLAR_SHARE * grey.shape[2])
    edges = (grey - grey.roll(1, 2)).abs() + (grey - grey.roll(1, 3)).abs()
    cells = functional.adaptive_avg_pool2d(edges[:, 0, margin:-margin], PLAN_SHAPE)
    busy = (cells + CALMEST).log()
    return (busy - busy.mean(2, keepdim=True)).mT


class Plans:
    """Makes the latent's columns decide the layout, so that no one layout serves every scene.

    In training they carry the truth's plan, whitened to look like the noise that they are in use.
    """

    def __init__(self, panoramas: Iterable[Tensor]) -> None:
        plans = torch.cat([_plan(batch) for batch in panoramas])
        turned = torch.cat([plans.roll(turn, 1) for turn in range(PLAN_SHAPE[1])]).flatten(1)
        variances, axes = torch.linalg.eigh(turned.T.cov().cpu())
        scales = (variances.relu() + LEAST_VARIANCE).rsqrt()
        self.whitening = (axes * scales @ axes.T).to(plans.device)

    def planted(self, latent: Tensor, real: Tensor) -> Tensor:
        white = (_plan(real).flatten(1) @ self.whitening).float()
        plan = functional.normalize(white) * white.shape[1] ** 0.5
        shared, local = latent.chunk(2, 1)
        return torch.cat([shared, PLAN_SHARE * plan + (1 - PLAN_SHARE**2) ** 0.5 * local], 1)

    def loss(self, made: Tensor, real: Tensor) -> Tensor:
        return (_plan(made) - _plan(real)).abs().mean()

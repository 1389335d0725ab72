"""Where the sun reaches the plate's surfaces, and how much brighter it makes them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ..arrays import Array
from ..imaging.colour import luminance, smoothstep
from ..io.files import atomic
from ..plate import Plate

DECIDED = (0.35, 0.65)  # the network's chances between which the mask goes from shade to sun
SURE = 0.8  # a chance past which a pixel may stand for its side of an edge
EDGE_BLUR = 2.0  # pixels of the network's mask: how far an edge's two sides are sampled
EDGE_CONTRASTS = (1.15, 1.5)  # of sun to shade, between which the pixels take over the edge
TEXTURE_MARGIN = 0.15  # of the step across an edge: what a surface's own texture may add
DARKEST = 0.003
GRAIN_BLUR = 0.6
LIKE_BRIGHTNESS = 0.2  # log units
VOTING_GRID = (24, 16)
VOTING_BLUR = 3  # of its cells
VOTE_WEIGHT = 1.75  # against a pixel's own logit
SUREST_VOTE = 0.97
OWN_VOTE = 1e-3  # for a pixel with no others like it
BAND_ROWS = 512
CONTRAST_BLUR = 3.0
FULL_EVIDENCE = 0.01  # the share of the plate that shadow edges must fill to be wholly trusted
OPEN_SHARES = (0.2, 0.55)  # of the ground that is sunlit, between which the camera comes to be too
LEAST_REACH = 0.04  # the camera's own spot is out of sight, so its shade is never certain
LEAST_GROUND = 0.01  # of the plate; with much less in sight, the camera is taken to be in the sun


@dataclass(frozen=True)
class Contrast:
    ratio: Array  # RGB, of sunlit ground to the same ground in shade
    trust: float  # 0 to 1


def _on_grid_of(mask: Array, plate: Plate) -> Array:
    height, width = mask.shape
    return plate.linear((width, height))


def _side(values: Array, members: Array, blur: float) -> tuple[Array, Array]:
    """The members' mean value round each pixel, and their share of its neighbourhood."""
    weights = np.atleast_3d(members.astype(np.float32))
    blurred = cv2.GaussianBlur(np.dstack([np.atleast_3d(values) * weights, weights]), (0, 0), blur)
    return blurred[..., :-1] / (blurred[..., -1:] + 1e-6), blurred[..., -1]


def _widely_blurred(values: Array) -> Array:
    coarse = cv2.resize(values, VOTING_GRID, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(coarse, (0, 0), VOTING_BLUR), values.shape[1::-1])


def agreed(plate: Plate, chances: Array, level: Array) -> Array:
    """The network's chances, after level surfaces of like brightness have voted on one another.

    It is surest at a shadow's edge, and this carries that across a wide, featureless shadow.
    """
    levels = luminance(_on_grid_of(chances, plate))
    logs = cv2.GaussianBlur(np.log(levels + DARKEST), (0, 0), GRAIN_BLUR)
    ballots = np.dstack([level * chances, level])
    tally = OWN_VOTE * np.dstack([chances, np.ones_like(chances)])
    for brightness in np.arange(logs.min(), logs.max() + LIKE_BRIGHTNESS, LIKE_BRIGHTNESS):
        likeness = np.maximum(1 - np.abs(logs - float(brightness)) / LIKE_BRIGHTNESS, 0)[..., None]
        tally += likeness * _widely_blurred(likeness * ballots)
    votes = (tally[..., 0] / tally[..., 1]).clip(1 - SUREST_VOTE, SUREST_VOTE)
    return expit(logit(chances) + VOTE_WEIGHT * level * logit(votes))


def _edge_model(plate: Plate, chances: Array) -> Array:
    """Slope and offset (h, w, 2) that turn a pixel's luminance into its share of the sun.

    Near an edge, that share is where the pixel lies between the two sides' brightness, which gives
    the true penumbra. Elsewhere the slope is 0, and the network's word stands.
    """
    levels = luminance(_on_grid_of(chances, plate))
    lit, lit_share = _side(levels, chances > SURE, EDGE_BLUR)
    shade, shade_share = _side(levels, chances < 1 - SURE, EDGE_BLUR)
    lit, shade = lit[..., 0], shade[..., 0]
    on_edge = smoothstep(0.01, 0.06, np.minimum(lit_share, shade_share))
    on_edge *= smoothstep(*EDGE_CONTRASTS, lit / (shade + 1e-6))
    step = np.maximum(lit - shade, 1e-6)
    slope = on_edge / (step * (1 - 2 * TEXTURE_MARGIN))
    offset = (1 - on_edge) * smoothstep(*DECIDED, chances) - slope * (shade + TEXTURE_MARGIN * step)
    return np.dstack([slope, offset])


def sharpened(plate: Plate, chances: Array, size: tuple[int, int]) -> NDArray[np.uint8]:
    """The network's mask at any size, with the plate's own edges. 255 is full sun."""
    width, height = size
    mask = np.zeros((height, width), np.uint8)
    if not chances.any():
        return mask
    model = cv2.resize(_edge_model(plate, chances), (width, len(chances)))
    pixels = plate.pixels if size == plate.size else plate.linear(size)
    for top in range(0, height, BAND_ROWS):
        band = slice(top, top + BAND_ROWS)
        places = (np.arange(height, dtype=np.float32)[band] + 0.5) * len(model) / height - 0.5
        places = places.clip(0, len(model) - 1)
        above = places.astype(int)
        below = np.minimum(above + 1, len(model) - 1)
        share = (places - above)[:, None, None].astype(np.float32)
        slope, offset = np.moveaxis(model[above] * (1 - share) + model[below] * share, -1, 0)
        sun = slope * luminance(Plate(pixels[band]).linear()) + offset
        mask[band] = np.rint(255 * np.clip(sun, 0, 1))
    return mask


def reach_at_camera(sunlit: Array, level: Array) -> float:
    """The share of the sun that the camera gets, going by the ground in front of it."""
    share = ((sunlit * level).mean() + LEAST_GROUND) / (level.mean() + LEAST_GROUND)
    return max(float(smoothstep(*OPEN_SHARES, share)), LEAST_REACH)


def write_mask(path: Path, mask: NDArray[np.uint8]) -> None:
    with atomic(path) as draft:
        draft.write_bytes(cv2.imencode(".png", mask)[1])


def shadow_contrast(plate: Plate, sunlit: Array, ground: Array) -> Contrast:
    """Measured across the edges of shadows on the ground, where both sides share an albedo."""
    logs = np.log(_on_grid_of(sunlit, plate) + 1e-3)
    inner = np.ones((3, 3), np.uint8)
    sides = (sunlit > SURE, sunlit < 1 - SURE)
    (lit, lit_share), (shade, shade_share) = (
        _side(logs, cv2.erode((side & (ground > 0.5)).astype(np.uint8), inner), CONTRAST_BLUR)
        for side in sides
    )
    on_edge = np.minimum(lit_share, shade_share) > 0.1
    if not on_edge.any():
        return Contrast(np.ones(3, np.float32), 0)
    ratio = np.exp(np.median((lit - shade)[on_edge], 0))
    is_shadow = float(smoothstep(*EDGE_CONTRASTS, ratio.min()))
    return Contrast(ratio, is_shadow * min(1, float(on_edge.mean()) / FULL_EVIDENCE))

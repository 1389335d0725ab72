"""Measuring a plate's `Finish`: its grain, its softness, its black and its white."""

import math
from functools import cache

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..imaging.colour import luminance
from ..imaging.finish import COARSE_GRAIN_SIGMA, Finish
from .plate import Plate

TILE = 192  # grain and edges are read at full size, in a grid of tiles
MOST_TILES_ACROSS = 7

BLOCK = 12  # pixels across a patch that may be flat
FLATTEST_PERCENT = 1
FEWEST_BLOCKS = 32
CLIPPED = (0.06, 0.97)  # the root of linear light; beyond these, clipping has flattened the noise
MOST_GRAIN = 0.06

PROBE_SIGMAS = (1.0, 2.5)
EDGE_CONTRAST = 0.15  # the least that counts, in the root of linear light
STRONGEST_PERCENT = 20
SHARPEST_PERCENTILE = 58  # of those: the softer ones are shadows, or out of focus
FEWEST_EDGE_PIXELS = 30
SOBEL_VARIANCE = 0.4  # the blur, in square pixels, that the gradient filter itself adds
MOST_BLUR = 6.0

EXTREME_PERCENT = 0.1
HIGHEST_FLOOR = 0.03  # a plate with nothing this dark has no black in it to measure
MOST_BLACK = 0.01  # the light that is read from a faded plate already carries some of the lift
LEAST_WHITE = 0.8
NEAR_BLACK = 1.25  # times the darkest level
NEAR_WHITE = 0.98
PILE_SHARE = 0.003  # of the pixels
FEWEST_SPOTS = 12
SPOT_GAP = 9  # pixels; nearer ones are one spot, as noise breaks an even surface into specks
UNCLIPPED_WHITE = 1e4


def _tiles(plate: Plate) -> list[Array]:
    """The root of the green channel's light, which has most of the detail."""
    rows, columns = (
        np.linspace(0, max(side - TILE, 0), np.clip(side // TILE, 1, MOST_TILES_ACROSS)).astype(int)
        for side in plate.pixels.shape[:2]
    )
    parts = (plate.pixels[y : y + TILE, x : x + TILE] for y in rows for x in columns)
    return [np.sqrt(Plate(part).linear()[..., 1] * plate.exposure) for part in parts]


def _blocks(tile: Array) -> Array:
    rows, columns = (side // BLOCK for side in tile.shape)
    grid = tile[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
    return grid.swapaxes(1, 2).reshape(-1, BLOCK, BLOCK)


def _without_shading(blocks: Array) -> Array:
    """Each block less the quadratic surface that fits it best."""
    y, x = np.mgrid[-1 : 1 : BLOCK * 1j, -1 : 1 : BLOCK * 1j].reshape(2, -1)
    basis, _ = np.linalg.qr(np.column_stack([x**0, x, y, x * x, x * y, y * y]))
    flat = blocks.reshape(len(blocks), -1)
    return (flat - flat @ basis @ basis.T).reshape(blocks.shape)


def _noise_in_flattest(blocks: Array) -> Array:
    """Its variance, and its covariance between neighbouring pixels."""
    # One half of a block chooses it and the other is measured, or luck would bias the result low.
    upper, lower = np.split(_without_shading(blocks), 2, axis=1)
    roughness = upper.std((1, 2))
    count = max(len(blocks) * FLATTEST_PERCENT // 100, FEWEST_BLOCKS)
    flattest = lower[np.argsort(roughness)[:count]]
    products = np.square(flattest), flattest[..., 1:] * flattest[..., :-1]
    return np.array([np.median(each.mean((1, 2))) for each in products])


@cache
def _response() -> Array:
    """What `_noise_in_flattest` finds in fine and in coarse grain of variance 1, as columns.

    That is less than 1, as the fitted shading takes some of the noise with it.
    """
    fine = np.random.default_rng(0).standard_normal((1200, 1200), np.float32)
    coarse = cv2.GaussianBlur(fine, (0, 0), COARSE_GRAIN_SIGMA)
    return np.column_stack([_noise_in_flattest(_blocks(x / x.std())) for x in (fine, coarse)])


def _grain(tiles: list[Array]) -> tuple[float, float]:
    """Fine and coarse, from the flattest blocks: what varies there is noise."""
    blocks = np.concatenate([_blocks(tile) for tile in tiles])
    levels = blocks.mean((1, 2))
    blocks = blocks[(levels > CLIPPED[0]) & (levels < CLIPPED[1])]
    if not len(blocks):
        return 0.0, 0.0
    variances = np.linalg.solve(_response(), _noise_in_flattest(blocks))
    fine, coarse = np.sqrt(np.clip(variances, 0, MOST_GRAIN**2)).tolist()
    return fine, coarse


def _gradient(tile: Array, sigma: float) -> Array:
    smooth = cv2.GaussianBlur(tile, (0, 0), sigma)
    return np.dstack([cv2.Sobel(smooth, cv2.CV_32F, *order) / 8 for order in ((1, 0), (0, 1))])


def find_edges(tile: Array) -> tuple[Mask, Array]:
    """The middle of each edge, in the root of the light; and its slope under each probe, (N, 2)."""
    fine, coarse = (_gradient(tile, sigma) for sigma in PROBE_SIGMAS)
    across, down = (np.int16(np.clip(coarse[..., axis], -1, 1) * 30_000) for axis in (0, 1))
    least = 30_000 * EDGE_CONTRAST / (math.sqrt(math.tau) * (PROBE_SIGMAS[1] + 1))
    on_edge = cv2.Canny(across, down, least, least, L2gradient=True) > 0
    slopes = [np.linalg.norm(each[on_edge], axis=-1) for each in (fine, coarse)]
    return on_edge, np.column_stack(slopes)


def blur_of(slopes: Array) -> float:
    """A step of blur s, blurred again by p, has a slope in proportion to 1 / sqrt(s² + p²).

    So two such slopes give s, whatever the step's height (Zhuo and Sim, 2011).
    """
    fine, coarse = slopes.T
    if len(fine) < FEWEST_EDGE_PIXELS:
        return 0.0
    strongest = coarse >= np.percentile(coarse, 100 - STRONGEST_PERCENT)
    ratio = float(np.percentile(fine[strongest] / coarse[strongest], SHARPEST_PERCENTILE)) ** 2
    narrow, wide = (sigma**2 + SOBEL_VARIANCE for sigma in PROBE_SIGMAS)
    variance = (wide - ratio * narrow) / max(ratio - 1, 1e-3)
    return min(math.sqrt(max(variance, 0)), MOST_BLUR)


def _is_limit(near: Mask) -> bool:
    """Whether the pixels near a level mark the camera's limit, and not just one surface's colour.

    At a limit, many separate things pile up: crevices at black, and highlights at white.
    """
    joined = cv2.dilate(near.astype(np.uint8), np.ones((SPOT_GAP, SPOT_GAP), np.uint8))
    spots = cv2.connectedComponents(joined)[0] - 1  # the first label is the background
    return bool(near.mean() >= PILE_SHARE and spots >= FEWEST_SPOTS)


def _black(light: Array) -> float:
    levels = luminance(light)
    darkest = float(np.percentile(levels, EXTREME_PERCENT))
    is_floor = darkest < HIGHEST_FLOOR and _is_limit(levels <= NEAR_BLACK * darkest)
    return min(darkest, MOST_BLACK) if is_floor else 0.0


def _white(light: Array) -> float:
    levels = light.max(2)
    brightest = float(np.percentile(levels, 100 - EXTREME_PERCENT))
    is_ceiling = brightest > LEAST_WHITE and _is_limit(levels >= NEAR_WHITE * brightest)
    return brightest if is_ceiling else 1.0


def measure_finish(plate: Plate) -> Finish:
    tiles = _tiles(plate)
    fine_grain, coarse_grain = (each / math.sqrt(plate.exposure) for each in _grain(tiles))
    small = plate.exposed(plate.size_within(512))  # where noise has averaged out
    return Finish(
        fine_grain,
        coarse_grain,
        blur_of(np.concatenate([find_edges(tile)[1] for tile in tiles])),
        black=_black(small) * plate.white,
        white=UNCLIPPED_WHITE * plate.white if plate.is_linear else _white(small),
    )

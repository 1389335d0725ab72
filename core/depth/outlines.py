"""The outlines of things that stand in front of others, traced to a fraction of a plate's pixel.

The depth map says roughly where an outline runs. The plate, which may be many times finer, is then
read along a short line across each point of it, so the work does not grow with the plate's area.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from ..arrays import Array
from ..imaging.colour import to_srgb
from ..plate import Plate

LEAST_JUMP = 0.07  # the share of its nearness that the depth map loses across an outline
LEAST_ABRUPTNESS = 3  # that loss, over the losses just before and after it
MINOR_SHARE = 0.35  # of the largest jump nearby
NORMAL_BLUR = 1.2  # cells of the depth map

SPACING = 2.5  # plate pixels between an outline's points, if `MOST_POINTS` allows
MOST_POINTS = 12_000
REACH = 2.0  # cells to each side in which the plate's edge is looked for
PROFILE_SAMPLES = 17
FAINT_EDGE = 0.04  # an sRGB step; on one so faint, the plate and the depth map have an equal say
NEIGHBOURS = 7  # points that settle each point's place together
# A pixel that an edge crosses holds some of the background, which would show as a halo against an
# object. So outlines are drawn this far inside, in standard deviations of the edge's own blur.
CHOKE = 0.9


@dataclass(frozen=True)
class Outlines:
    """Points in no order. Positions are (x, y) in cells of the depth map."""

    places: Array  # (N, 2)
    normals: Array  # (N, 2), from the near side to the far side
    near_cells: NDArray[np.intp]  # (N,): indices into the flattened map
    far_cells: NDArray[np.intp]


def _jumps(nearness: Array, axis: int) -> NDArray[np.intp]:
    """(2, N): the cells on the near and the far side of each jump along an axis.

    A jump may take up to three steps, as the cells that an edge crosses have mixed colours.
    """
    cells = np.moveaxis(np.arange(nearness.size).reshape(nearness.shape), axis, 0)
    found = []
    for order in (cells, cells[::-1]):
        windows = sliding_window_view(np.pad(order, ((2, 2), (0, 0)), "edge"), 6, axis=0)
        values = nearness.take(order)
        windows = windows[values[1:] < (1 - LEAST_JUMP / 3) * values[:-1]]
        losses = np.maximum(-np.diff(nearness.take(windows)), 0)
        jump = losses[:, 1:4].sum(1)
        is_jump = losses.argmax(1) == 2
        is_jump &= jump > LEAST_JUMP * nearness.take(windows[:, 2])
        is_jump &= jump > LEAST_ABRUPTNESS * (losses[:, 0] + losses[:, 4])
        found.append(windows[is_jump, 2:4].T)
    return np.hstack(found)


def _nearest_beside(nearness: Array, cells: NDArray[np.intp]) -> NDArray[np.intp]:
    """Of each cell and its eight neighbours."""
    indices = np.pad(np.arange(nearness.size).reshape(nearness.shape), 1, "edge")
    blocks = sliding_window_view(indices, (3, 3))[np.unravel_index(cells, nearness.shape)]
    blocks = blocks.reshape(-1, 9)
    return blocks[np.arange(len(cells)), nearness.take(blocks).argmax(1)]


def _main_jumps(nearness: Array) -> NDArray[np.intp]:
    """(4, N): each jump's two cells, between those that have its sides' unmixed depths.

    Small jumps beside a large one are left out, as they would be traced onto its edge.
    """
    inner, outer = np.hstack([_jumps(nearness, axis) for axis in (0, 1)])
    near = _nearest_beside(nearness, inner)
    far = _nearest_beside(-nearness, outer)
    sizes = nearness.take(inner) - nearness.take(outer)
    largest = np.zeros(nearness.shape, np.float32)
    np.maximum.at(largest.ravel(), inner, sizes)
    nearby = cv2.dilate(largest, np.ones((2 * math.ceil(REACH) + 1,) * 2, np.uint8))
    return np.stack([near, inner, outer, far])[:, sizes > MINOR_SHARE * nearby.take(inner)]


def cell_centres(cells: NDArray[np.intp], columns: int) -> Array:
    """(N, 2): x and y of cells of a flattened map."""
    return np.column_stack([cells % columns, cells // columns]).astype(np.float32) + 0.5


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def find_outlines(nearness: Array) -> Outlines:
    """Of a map of inverse depth, which is 0 in the sky. They step round its cells."""
    near, *steepest, far = _main_jumps(nearness)
    inner, outer = (cell_centres(cells, nearness.shape[1]) for cells in steepest)
    smooth = cv2.GaussianBlur(np.sqrt(nearness), (0, 0), NORMAL_BLUR)
    slopes = np.dstack(np.gradient(smooth)[::-1]).reshape(-1, 2)
    downhill = -_unit(slopes[near] + slopes[far])
    # Beside something as thin as the blur, the slope may point anywhere.
    agrees = (downhill * (outer - inner)).sum(1, keepdims=True) > 0
    return Outlines((inner + outer) / 2, np.where(agrees, downhill, outer - inner), near, far)


def _subdivided(outlines: Outlines, count: int) -> Outlines:
    """With each point replaced by a row of them, one cell long."""
    tangents = outlines.normals[:, ::-1] * np.array([1, -1], np.float32)
    along = (np.arange(count, dtype=np.float32) + 0.5) / count - 0.5
    length = np.abs(outlines.normals).sum(1, keepdims=True) ** -1  # a slanting edge has more steps
    places = outlines.places[:, None] + along[:, None] * (tangents * length)[:, None]
    others = (outlines.normals, outlines.near_cells, outlines.far_cells)
    return Outlines(places.reshape(-1, 2), *(each.repeat(count, 0) for each in others))


def _colours_at(plate: Plate, pixels: Array) -> Array:
    """sRGB at positions (N, M, 2) in the plate."""
    rows_and_columns = np.moveaxis(pixels[..., ::-1], -1, 0) - 0.5
    channels = [
        map_coordinates(plate.pixels[..., channel], rows_and_columns, order=1, mode="nearest")
        for channel in range(3)
    ]
    return to_srgb(Plate(np.dstack(channels)).linear() * plate.exposure)


def _edge_across(profiles: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """The place, blur and contrast of the edge in each row of colours (N, M, 3)."""
    is_close = np.abs(offsets) <= REACH / 2
    change = (profiles * (np.sign(offsets) * is_close)[:, None]).sum(1) / (is_close.sum() // 2)
    # Only steps from the near side's colour to the far side's count: not a thin pole's other edge.
    steps = np.maximum((np.diff(profiles, axis=1) * _unit(change)[:, None]).sum(2), 0)
    between = (offsets[1:] + offsets[:-1]) / 2
    weights = np.square(steps) * np.exp(-np.square(between / REACH) * 2) + 1e-9
    peak = between[weights.argmax(1)]
    weights *= np.abs(between - peak[:, None]) <= REACH / 2
    place = np.average(np.broadcast_to(between, weights.shape), 1, weights)
    variance = np.average(np.square(between - place[:, None]), 1, weights)
    # Squaring a Gaussian halves its variance.
    return place, np.sqrt(2 * variance), np.linalg.norm(change, axis=1)


def _smoothed(outlines: Outlines, trust: Array) -> Outlines:
    """Each point moves along its normal onto the line of its neighbours."""
    places, normals = outlines.places, outlines.normals
    count = min(NEIGHBOURS, len(places))
    _, nearest = KDTree(places).query(places, list(range(1, count + 1)))
    facing = np.maximum((normals[nearest] * normals[:, None]).sum(2), 0)
    weights = trust[nearest] * facing**4 + 1e-9
    across = ((places[nearest] - places[:, None]) * normals[:, None]).sum(2)
    moved = places + normals * np.average(across, 1, weights)[:, None]
    turned = _unit((normals[nearest] * facing[..., None]).sum(1))
    return replace(outlines, places=moved, normals=turned)


def traced(outlines: Outlines, plate: Plate, cell_size: Array, origin: float) -> Outlines:
    """Moved onto the plate's edges. The plate's corner lies at `origin` cells, each way."""
    if not len(outlines.places):
        return outlines
    outlines = _smoothed(outlines, np.ones(len(outlines.places), np.float32))
    wanted = math.ceil(cell_size.max() / SPACING)
    outlines = _subdivided(outlines, max(1, min(wanted, MOST_POINTS // len(outlines.places))))
    offsets = np.linspace(-REACH, REACH, PROFILE_SAMPLES, dtype=np.float32)
    lines = outlines.places[:, None] + offsets[:, None] * outlines.normals[:, None]
    place, blur, contrast = _edge_across(_colours_at(plate, (lines - origin) * cell_size), offsets)
    trust = contrast**2 / (contrast**2 + FAINT_EDGE**2)
    shifts = trust * (place - CHOKE * blur)
    moved = replace(outlines, places=outlines.places + outlines.normals * shifts[:, None])
    return _smoothed(moved, trust + FAINT_EDGE)

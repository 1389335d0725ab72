"""The set's mesh: chosen directions, joined into triangles and pushed out to their depth.

Flat surfaces need few directions. Each point of an outline gets two, a hair apart: one on the thing
in front, and one on what is behind it. So the mesh hides objects right up to the outline.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from ..arrays import Array, Mask
from ..geometry import sphere
from ..geometry.mesh import Mesh
from ..plate import Plate
from .geometry import Geometry
from .outlines import REACH, cell_centres, find_outlines, traced

COARSE_ROWS = 64  # outside the plate, directions lie as far apart as the rows of such a panorama
FINE_STEPS = 128  # across the plate's longer side, where its surfaces bend
DOUBLINGS = 2  # of that step, where they are flat
FLATNESS = 0.006  # the error in depth, as a share of it, for which a finer step is taken
MARGIN = 4  # cells by which the plate's maps run on past its frame
OUTLINE_GAP = 0.004  # cells between an outline's two sides
SURE_GROUND = 0.9

# A skirt is a triangle that spans an occlusion: it is deep, and the camera sees it nearly edge-on.
SKIRT_DEPTH = 1.05  # its farthest corner's distance, over its nearest's
SKIRT_COSINE = 0.03  # between its normal and the line of sight
COARSE_SKIRT_COSINE = 0.15  # outside the plate, where jumps are blurred


class _Points(NamedTuple):
    rays: Array  # (N, 3), of unit length
    nearness: Array  # (N,) 1 / distance, which is 0 in the sky
    ground: Array  # (N,) 0..1
    on_support: Mask  # (N,)


def _even_directions(count: int) -> Array:
    """A Fibonacci lattice."""
    index = np.arange(count)
    golden_angle = math.pi * (3 - math.sqrt(5))
    return sphere.to_direction(index * golden_angle, np.arcsin(1 - (2 * index + 1) / count))


def _around_plate(geometry: Geometry, margin: float) -> _Points:
    """`margin` is in the camera's pixels."""
    rays = _even_directions(round(4 * COARSE_ROWS**2 / math.pi))
    rays = rays[geometry.camera.inset(*geometry.camera.project(rays)) < -margin]
    maps = np.dstack([1 / geometry.distance, np.isfinite(geometry.distance), geometry.ground])
    nearness, solid, ground = sphere.sample(maps, rays[None])[0].T
    nearness *= (solid > 0.5) / np.maximum(solid, 0.5)
    return _Points(rays, nearness, ground, np.zeros(len(rays), bool))


def _grid_cells(nearness: Array, ground: Array) -> Mask:
    """Nested grids, each kept only where the coarser one would miss a bend or the ground's end."""
    finest = max(1, round(max(nearness.shape) / FINE_STEPS))
    chosen = np.zeros(nearness.shape, bool)
    for doubling in range(DOUBLINGS + 1):
        step = finest * 2**doubling
        window = (2 * step + 1,) * 2
        # A plane's inverse depth is linear across the picture, so blurring leaves it as it is.
        is_bent = np.abs(cv2.blur(nearness, window) - nearness) > FLATNESS * nearness
        is_needed = is_bent | (np.abs(cv2.blur(ground, window) - ground) > 1 - SURE_GROUND)
        rows, columns = (np.append(np.arange(0, side, step), side - 1) for side in nearness.shape)
        grid = np.ix_(rows, columns)
        chosen[grid] |= is_needed[grid] | (doubling == DOUBLINGS)
    return chosen


def _in_plate(geometry: Geometry, plate: Plate | None, cell_size: Array) -> _Points:
    nearness = np.pad(1 / geometry.plate_depth, MARGIN, "edge").astype(np.float32)
    ground = np.pad(geometry.plate_ground, MARGIN, "edge").astype(np.float32)
    supports = np.zeros(ground.shape, bool)
    if geometry.plate_supports is not None:
        supports = np.pad(geometry.plate_supports, MARGIN, "edge")
    outlines = find_outlines(nearness)
    on_outline = np.zeros(nearness.shape, np.uint8)
    on_outline.flat[np.append(outlines.near_cells, outlines.far_cells)] = 1
    # Tracing may move an outline past these cells, and leave them on its wrong side.
    is_unsure = cv2.dilate(on_outline, np.ones((2 * math.ceil(REACH) - 1,) * 2, np.uint8)) > 0
    grid = np.flatnonzero(_grid_cells(nearness, ground + supports) & ~is_unsure)
    if plate:
        to_plate = np.divide(plate.size, (geometry.camera.width, geometry.camera.height))
        outlines = traced(outlines, plate, cell_size * to_plate, MARGIN)

    gap = outlines.normals * (OUTLINE_GAP / 2)
    centres = cell_centres(grid, nearness.shape[1])
    places = np.vstack([centres, outlines.places - gap, outlines.places + gap])
    cells = np.concatenate([grid, outlines.near_cells, outlines.far_cells])
    rays = geometry.camera.unproject(*((places - MARGIN) * cell_size).T).astype(np.float64)
    lengths = np.linalg.norm(rays, axis=1)
    units = rays / lengths[:, None]
    return _Points(units, nearness.take(cells) / lengths, ground.take(cells), supports.take(cells))


def _triangles(rays: Array) -> NDArray[np.int32]:
    """The convex hull of unit vectors is their Delaunay triangulation. They face the centre."""
    faces = ConvexHull(rays, qhull_options="QJ").simplices
    first, second, third = rays[faces.T]
    faces_out = (np.cross(second - first, third - first) * first).sum(1) > 0
    return np.where(faces_out[:, None], faces[:, ::-1], faces).astype(np.int32)


def _cross_outlines(corners: Array, cell_angle: float) -> Mask:
    """Which triangles of rays (F, 3, 3) join an outline's two sides.

    The camera could not see them, and such long slivers would double the cost of every ray.
    """
    sides = np.linalg.norm(corners - np.roll(corners, 1, 1), axis=-1)
    return sides.min(1) < 1.5 * OUTLINE_GAP * cell_angle


def _are_skirts(corners: Array, in_plate: Mask) -> Mask:
    """Of triangles (3, F, 3), given from the camera."""
    distances = np.linalg.norm(corners, axis=-1)
    first, second, third = corners
    normals = np.cross(second - first, third - first)
    # The triangle's plane passes this far from the camera.
    clearance = np.abs((normals * first).sum(1)) / (np.linalg.norm(normals, axis=1) + 1e-30)
    cosines = np.where(in_plate, SKIRT_COSINE, COARSE_SKIRT_COSINE)
    is_deep = distances.max(0) > SKIRT_DEPTH * distances.min(0)
    return is_deep & (clearance < cosines * distances.mean(0))


def build_mesh(geometry: Geometry, panorama: Array, plate: Plate | None = None) -> Mesh:
    """Given the plate, outlines follow its pixels and not just the depth map's cells."""
    camera = geometry.camera
    cell_size = np.divide((camera.width, camera.height), geometry.plate_depth.shape[::-1])
    seen = _in_plate(geometry, plate, cell_size)
    around = _around_plate(geometry, (MARGIN + 1) * cell_size.max())
    rays, nearness, ground, on_support = map(np.concatenate, zip(seen, around, strict=True))
    feet = geometry.onto_ground(rays)
    on_ground = (ground > SURE_GROUND) & np.isfinite(feet[:, 0])
    elsewhere = rays / np.maximum(nearness, 1e-9)[:, None] + geometry.capture_point
    vertices = np.where(on_ground[:, None], feet, elsewhere)

    faces = _triangles(rays)
    is_solid = (on_ground | (nearness > 0))[faces].all(1)
    faces = faces[is_solid & ~_cross_outlines(rays[faces], cell_size.max() / camera.focal)]
    offsets = (vertices - geometry.capture_point)[faces.T]
    is_skirt = _are_skirts(offsets, (faces < len(seen.rays)).all(1)) & ~on_ground[faces].all(1)
    is_ground = (on_ground | on_support)[faces].all(1) & ~is_skirt
    used, corners = np.unique(faces, return_inverse=True)
    colours = sphere.nearest(panorama, rays[used])
    renumbered = corners.reshape(-1, 3).astype(np.int32)
    return Mesh(vertices[used].astype(np.float32), renumbered, is_ground, is_skirt, colours)

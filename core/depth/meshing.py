"""The spherical mesh: a grid of directions, finer across the plate, pushed out to its depth."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Mask
from ..geometry import sphere
from ..geometry.mesh import Mesh
from .geometry import Geometry

COARSE_ROWS = 128
FINE_STEPS = 288  # across the plate's longer side
JUMP = 1.12  # a triangle whose corners' distances differ by more spans an occlusion


def _grid(geometry: Geometry) -> Array:
    """Unit rays (rows, columns, 3), from pole to pole."""
    resolution = 1024
    rows, columns = geometry.camera.footprint(resolution)
    fine = max(rows.stop - rows.start, columns.stop - columns.start) / FINE_STEPS
    coarse = resolution / COARSE_ROWS

    def angles(span: slice, end: int) -> Array:
        knots, steps = [0, span.start, span.stop, end], [coarse, min(fine, coarse), coarse]
        counts = np.append(0, (np.diff(knots) / steps).cumsum())
        places = np.interp(np.linspace(0, counts[-1], round(counts[-1]) + 1), counts, knots)
        return (places * np.pi / resolution).astype(np.float32)

    longitudes = angles(columns, 2 * resolution)[:-1] - np.pi
    return sphere.to_direction(longitudes, np.pi / 2 - angles(rows, resolution)[:, None])


def _triangles(rows: int, columns: int) -> NDArray[np.int32]:
    """Two to a cell, joined round the back. Each pole's row is welded into one vertex."""
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    index[[0, -1]] = index[[0, -1], :1]
    right = np.roll(index, -1, 1)
    upper = np.stack([index[1:-1], right[2:], right[1:-1]], -1)
    lower = np.stack([index[:-2], index[1:-1], right[1:-1]], -1)
    return np.concatenate([upper, lower]).reshape(-1, 3)


def _probe(geometry: Geometry, rays: Array) -> tuple[Array, Mask]:
    """Each ray's distance, and whether it meets the ground. The plate's maps come first."""

    def maps(depth: Array, ground: Array) -> Array:
        return np.dstack([1 / depth, np.isfinite(depth), ground])

    found = sphere.sample(maps(geometry.distance, geometry.ground), rays)
    seen, inset = geometry.camera.warp(maps(geometry.plate_depth, geometry.plate_ground), rays)
    seen[..., 0] *= rays @ geometry.camera.axes[1]
    nearness, solid, ground = np.moveaxis(np.where(inset[..., None] > 0, seen, found), -1, 0)
    on_ground = (ground > 0.9) & (rays[..., 2] < -0.01)
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.where(solid > 0.5, solid / nearness, np.inf)
        return np.where(on_ground, geometry.camera_height / -rays[..., 2], distance), on_ground


def build_mesh(geometry: Geometry, panorama: Array) -> Mesh:
    rays = _grid(geometry)
    distance, on_ground = (each.ravel() for each in _probe(geometry, rays))
    faces = _triangles(*rays.shape[:2])
    faces = faces[np.isfinite(distance)[faces.T].all(0)]
    corners, is_ground = distance[faces.T], on_ground[faces.T].all(0)
    is_skirt = (corners.max(0) > JUMP * corners.min(0)) & ~is_ground
    used = np.bincount(faces.ravel(), minlength=len(distance)) > 0
    vertices = rays.reshape(-1, 3)[used] * distance[used, None] + geometry.capture_point
    vertices[on_ground[used], 2] = 0
    colours = sphere.sample(panorama, rays).reshape(-1, 3)[used]
    return Mesh(vertices, (used.cumsum(dtype=np.int32) - 1)[faces], is_ground, is_skirt, colours)

"""Mesh files. Simplifying, and formats other than PLY, need the open3d extra."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..errors import PanoError, UsageError
from ..geometry.mesh import Mesh
from ..imaging.colour import to_bytes, to_srgb
from .files import atomic

Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # as glTF and OBJ files are


def require_open3d() -> Any:
    try:
        return import_module("open3d")
    except ImportError as error:
        raise UsageError(
            f"this needs Open3D, which could not be loaded ({error}): in a clone of Pano "
            "Extrapolate, run `pip install '.[open3d]'` with Python 3.14 or earlier"
        ) from error


def _for_open3d(mesh: Mesh) -> Any:
    open3d = require_open3d()
    points = open3d.utility.Vector3dVector
    triples = open3d.utility.Vector3iVector
    converted = open3d.geometry.TriangleMesh(points(mesh.vertices), triples(mesh.faces))
    converted.vertex_colors = points(mesh.colours)
    return converted


def simplified(mesh: Mesh, most_faces: int) -> Mesh:
    """Each new face takes its marks from the old one nearest to it."""
    if len(mesh.faces) <= most_faces:
        return mesh
    fewer = _for_open3d(mesh).simplify_quadric_decimation(most_faces).remove_unreferenced_vertices()
    vertices = np.array(fewer.vertices, np.float32)
    faces = np.array(fewer.triangles, np.int32)
    _, nearest = KDTree(mesh.vertices[mesh.faces].mean(1)).query(vertices[faces].mean(1))
    colours = np.array(fewer.vertex_colors, np.float32)
    return Mesh(vertices, faces, mesh.is_ground[nearest], mesh.is_skirt[nearest], colours)


def write_ply(path: Path, mesh: Mesh) -> None:
    vertices = np.empty(len(mesh.vertices), [("at", "<f4", 3), ("colour", "u1", 3)])
    vertices["at"] = mesh.vertices
    vertices["colour"] = to_bytes(mesh.colours)
    faces = np.empty(len(mesh.faces), [("size", "u1"), ("corners", "<i4", 3), ("skirt", "u1")])
    faces["size"] = 3
    faces["corners"] = mesh.faces
    faces["skirt"] = mesh.is_skirt
    header = [
        *("ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"),
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        *(f"element face {len(faces)}", "property list uchar int vertex_indices"),
        *("property uchar skirt", "end_header\n"),
    ]
    with atomic(path) as draft:
        draft.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())


def write_other(path: Path, mesh: Mesh) -> None:
    """A .glb, whose colours are linear, or an .obj, whose colours are sRGB."""
    colours = np.clip(mesh.colours, 0, 1) if path.suffix == ".glb" else to_srgb(mesh.colours)
    turned = _for_open3d(replace(mesh, vertices=mesh.vertices @ Y_UP, colours=colours))
    with atomic(path) as draft:
        if not require_open3d().io.write_triangle_mesh(str(draft), turned):
            raise PanoError(f"{path} could not be written")

"""Models from Sweet Home 3D furniture libraries (.sh3f), imported when first used."""

import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

LARGEST_MODEL_BYTES = 2_500_000  # heavier ones cost more to set up than a scene costs to render
Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Piece:
    name: str
    category: str
    model: Path
    size: tuple[float, float, float]  # metres along x, y and z; the front faces -y
    rotation: tuple[float, ...]


class Catalogue:
    def __init__(self, libraries: Path, scratch: Path) -> None:
        self.pieces = [
            piece
            for library in sorted(libraries.glob("*.sh3f"))
            for piece in _unpack(library, scratch)
            if piece.model.suffix == ".obj" and piece.model.stat().st_size < LARGEST_MODEL_BYTES
        ]
        self._meshes: dict[Piece, bpy.types.Mesh] = {}

    def find(self, pattern: str, smallest: float = 0, largest: float = 99) -> list[Piece]:
        """Pieces whose "category/name" matches, and whose longest side is in a range of metres."""
        return [
            piece
            for piece in self.pieces
            if re.search(pattern, f"{piece.category}/{piece.name}", re.IGNORECASE)
            and smallest <= max(piece.size) <= largest
        ]

    def mesh(self, piece: Piece) -> bpy.types.Mesh:
        """The piece at its true size, standing on the origin."""
        if piece not in self._meshes:
            self._meshes[piece] = _import(piece)
        return self._meshes[piece]


def _unpack(library: Path, scratch: Path) -> list[Piece]:
    folder = scratch / library.stem
    with zipfile.ZipFile(library) as archive:
        archive.extractall(folder)
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    listing = (folder / "PluginFurnitureCatalog.properties").read_text(encoding="latin-1")
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*)$", listing, re.MULTILINE):
        entries[number][key] = value.strip()
    return [
        Piece(
            entry["name"],
            entry["category"],
            folder / entry["model"].lstrip("/"),
            (
                float(entry["width"]) / 100,
                float(entry["depth"]) / 100,
                float(entry["height"]) / 100,
            ),
            tuple(map(float, entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split())),
        )
        for entry in entries.values()
    ]


def _import(piece: Piece) -> bpy.types.Mesh:
    bpy.ops.wm.obj_import(filepath=str(piece.model), use_split_objects=False)
    imported = bpy.context.selected_objects[0]
    mesh = imported.data
    bpy.data.objects.remove(imported)
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    turn = Y_UP_TO_Z_UP @ np.reshape(piece.rotation, (3, 3))
    low, high = (points @ turn.T).min(0), (points @ turn.T).max(0)
    foot = np.append((low + high)[:2] / 2, low[2])
    stretch = Matrix.Diagonal([*(piece.size / np.maximum(high - low, 1e-6)), 1])
    mesh.transform(stretch @ Matrix.Translation(-foot) @ Matrix(turn.tolist()).to_4x4())
    mesh.use_fake_user = True
    for material in filter(None, mesh.materials):
        _drop_missing_textures(material.node_tree.nodes)
    return mesh


def _drop_missing_textures(nodes: bpy.types.Nodes) -> None:
    """Some models name pictures that their library lacks, and would render magenta."""
    for node in list(nodes):
        if node.type == "TEX_IMAGE" and not (node.image and Path(node.image.filepath).is_file()):
            nodes.remove(node)

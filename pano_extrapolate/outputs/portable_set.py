"""A copy of the set that USD and glTF can hold: plain triangles that glow with their textures."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Array
from ..core.environment.description import Frame
from ..core.geometry import sphere
from ..core.geometry.mesh import panorama_uvs
from ..core.imaging.colour import luminance
from ..scene.nodes import cleared
from ..scene.owned import Owned
from ..scene.set_mesh import fill_mesh
from ..scene.shaders import CLIPPED, add_portable_surface
from .light_paths import LightPaths

PANORAMA_SLOT = 0
PLATE_SLOT = 1
OWN_SLOTS = 2  # where the artist's materials begin


@dataclass(frozen=True)
class _Triangles:
    vertices: Array  # (V, 3)
    faces: NDArray[np.int32]  # (F, 3)
    slots: NDArray[np.int32]  # (F,)
    uvs: Array  # (F, 3, 2)


def _read(items: bpy.types.bpy_prop_collection, name: str, width: int, kind: type) -> Array:
    values: Array = np.empty((len(items), width), kind)
    items.foreach_get(name, values.ravel())
    return values


def _triangles(obj: bpy.types.Object) -> _Triangles:
    """As the artist has edited the mesh, with its modifiers."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh = evaluated.to_mesh()
    loops = _read(mesh.loop_triangles, "loops", 3, np.int32)
    layer = mesh.uv_layers.active
    uvs = _read(layer.uv, "vector", 2, np.float32) if layer else np.zeros((len(mesh.loops), 2))
    triangles = _Triangles(
        vertices=_read(mesh.vertices, "co", 3, np.float32),
        faces=_read(mesh.loop_triangles, "vertices", 3, np.int32),
        slots=_read(mesh.loop_triangles, "material_index", 1, np.int32)[:, 0],
        uvs=uvs[loops].astype(np.float32),
    )
    evaluated.to_mesh_clear()
    return triangles


def _projected(
    vertices: Array, faces: NDArray[np.int32], frame: Frame, panorama: Array, has_plate: bool
) -> tuple[Array, Array]:
    """Each face's slot and UVs: the sharp plate where it reaches and is not clipped."""
    camera = frame.camera
    rays: Array = vertices - np.array(frame.position, np.float32)
    x, y = camera.project(rays)
    is_usable = (camera.inset(x, y) > 0) & (luminance(sphere.nearest(panorama, rays)) < CLIPPED)
    on_plate = is_usable[faces].all(1) & has_plate
    plate_uvs = np.stack([x / camera.width, 1 - y / camera.height], -1)[faces]
    uvs = np.where(on_plate[:, None, None], plate_uvs, panorama_uvs(rays, faces))
    return np.where(on_plate, PLATE_SLOT, PANORAMA_SLOT), uvs


def _glowing(name: str, picture: bpy.types.Image, extension: str) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    add_portable_surface(cleared(material), picture, extension)
    return material


def portable_set(
    owned: Owned,
    panorama: Array,
    around: bpy.types.Image,
    plate: bpy.types.Image | None,
    rendered: Collection[bpy.types.Object],
) -> list[bpy.types.ID]:
    """The new object, then its other new data-blocks. The caller removes them.

    `around` and `plate` are its textures, and `panorama` is the light that `around` shows.

    Neither format lets a lamp through a mesh, as the rig does. So the faces that would shade the
    `rendered` objects are left out, and the panorama shows in their place. The plate's real shadows
    get casters instead, which show what lies behind them, and so cannot be seen from the camera.
    """
    original = owned.get("Set")
    triangles = _triangles(original)
    paths = LightPaths(owned, rendered, panorama)
    kept = ~paths.blocked_by(triangles.vertices[triangles.faces])
    casters = paths.casters().reshape(-1, 3)
    caster_faces = len(triangles.vertices) + np.arange(len(casters), dtype=np.int32).reshape(-1, 3)
    vertices = np.concatenate([triangles.vertices, casters])
    faces = np.concatenate([triangles.faces[kept], caster_faces])
    slots, uvs = _projected(vertices, faces, paths.frame, panorama, has_plate=plate is not None)

    materials = [slot.material for slot in original.material_slots] or [None]
    parts = list(owned.record["parts"].values())
    is_own = np.array([material is not None and material not in parts for material in materials])
    own_slots = OWN_SLOTS + is_own.cumsum() - 1
    old_slots = np.minimum(triangles.slots[kept], len(materials) - 1)
    repainted = np.flatnonzero(is_own[old_slots])
    slots[repainted] = own_slots[old_slots[repainted]]
    uvs[repainted] = triangles.uvs[kept][repainted]

    mesh = bpy.data.meshes.new("Set")
    fill_mesh(mesh, vertices, faces, slots, uvs)
    glowing = [_glowing("Set Panorama", around, "REPEAT"), _glowing("Set Plate", plate, "EXTEND")]
    for material in (*glowing, *compress(materials, is_own)):
        mesh.materials.append(material)
    obj = bpy.data.objects.new("Set", mesh)
    obj.matrix_basis = original.matrix_world
    return [obj, mesh, *glowing]

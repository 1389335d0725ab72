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
from ..scene.owned import PANORAMA, Owned
from ..scene.set_mesh import fill_mesh
from ..scene.shaders import CLIPPED, add_portable_surface
from .light_paths import LightPaths
from .textures import Textures, read_light

PANORAMA_SLOT = 0
PLATE_SLOT = 1
HIGHLIGHT_SLOT = 2  # if the textures have any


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
    vertices: Array, faces: NDArray[np.int32], frame: Frame, panorama: Array, textures: Textures
) -> tuple[Array, Array]:
    """Each face's slot and UVs: the sharp plate where it reaches and is not clipped."""
    camera = frame.camera
    rays: Array = vertices - np.array(frame.position, np.float32)
    x, y = camera.project(rays)
    light = sphere.nearest(panorama, rays)
    is_usable = (camera.inset(x, y) > 0) & (luminance(light) < CLIPPED)
    on_plate = is_usable[faces].all(1) & (textures.plate is not None)
    is_bright = (light.max(-1) > 1)[faces].any(1) & (textures.highlights is not None)
    plate_uvs = np.stack([x / camera.width, 1 - y / camera.height], -1)[faces]
    uvs = np.where(on_plate[:, None, None], plate_uvs, panorama_uvs(rays, faces))
    return np.select([on_plate, is_bright], [PLATE_SLOT, HIGHLIGHT_SLOT], PANORAMA_SLOT), uvs


def _glowing(
    name: str, picture: bpy.types.Image, extension: str, gain: float = 1
) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    output = add_portable_surface(cleared(material), picture, extension)
    output.inputs[0].links[0].from_node.inputs["Emission Strength"].default_value = gain
    return material


def _materials(textures: Textures) -> list[bpy.types.Material]:
    """By slot."""
    materials = [
        _glowing("Set Panorama", textures.panorama, "REPEAT"),
        _glowing("Set Plate", textures.plate, "EXTEND"),
    ]
    if textures.highlights:
        gain = textures.highlight_gain
        materials.append(_glowing("Set Highlights", textures.highlights, "REPEAT", gain))
    return materials


def portable_set(
    owned: Owned, textures: Textures, rendered: Collection[bpy.types.Object], frames: range
) -> list[bpy.types.ID]:
    """The new object, then its other new data-blocks. The caller removes them.

    Neither format lets a lamp through a mesh, as the rig does. So the faces that would shade the
    `rendered` objects, now or in these `frames`, are left out, and the panorama shows in their
    place. The plate's real shadows get casters instead, which show what lies behind them, and so
    cannot be seen from the camera.
    """
    original = owned.get("Set")
    triangles = _triangles(original)
    panorama = read_light(owned.get(PANORAMA))
    paths = LightPaths(owned, rendered, panorama, frames)
    kept = ~paths.blocked_by(triangles.vertices[triangles.faces])
    casters = paths.casters().reshape(-1, 3)
    caster_faces = len(triangles.vertices) + np.arange(len(casters), dtype=np.int32).reshape(-1, 3)
    vertices = np.concatenate([triangles.vertices, casters])
    faces = np.concatenate([triangles.faces[kept], caster_faces])
    slots, uvs = _projected(vertices, faces, paths.frame, panorama, textures)

    glowing = _materials(textures)
    materials = [slot.material for slot in original.material_slots] or [None]
    parts = list(owned.record["parts"].values())
    is_own = np.array([material is not None and material not in parts for material in materials])
    own_slots = len(glowing) + is_own.cumsum() - 1
    old_slots = np.minimum(triangles.slots[kept], len(materials) - 1)
    repainted = np.flatnonzero(is_own[old_slots])
    slots[repainted] = own_slots[old_slots[repainted]]
    uvs[repainted] = triangles.uvs[kept][repainted]

    mesh = bpy.data.meshes.new("Set")
    fill_mesh(mesh, vertices, faces, slots, uvs)
    for material in (*glowing, *compress(materials, is_own)):
        mesh.materials.append(material)
    obj = bpy.data.objects.new("Set", mesh)
    obj.matrix_basis = original.matrix_world
    return [obj, mesh, *glowing]

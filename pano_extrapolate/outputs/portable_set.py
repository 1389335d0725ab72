"""A copy of the set that USD and glTF can hold: plain triangles that glow with their textures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import bpy
import numpy as np
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ..core.arrays import Array, Mask
from ..core.environment.description import Frame
from ..core.environment.lights import KEY_LIGHT
from ..core.environment.sun_path import blocks_sun
from ..core.geometry import sphere
from ..core.geometry.mesh import panorama_uvs
from ..core.imaging.colour import luminance
from ..core.options import PROBE_SPACING
from ..scene.key_light import towards
from ..scene.nodes import cleared
from ..scene.owned import Owned
from ..scene.set_mesh import fill_mesh, projected_from
from ..scene.shaders import CLIPPED, add_portable_surface

PANORAMA_SLOT = 0
PLATE_SLOT = 1
OWN_SLOTS = 2  # where the artist's materials begin
FAINT_SUN = 0.03  # of the sky's light: a sun below it is not worth an opening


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
    triangles: _Triangles, frame: Frame, panorama: Array, has_plate: bool
) -> tuple[Array, Array]:
    """Each face's slot and UVs: the sharp plate where it reaches and is not clipped."""
    camera = frame.camera
    rays: Array = triangles.vertices - np.array(frame.position, np.float32)
    x, y = camera.project(rays)
    is_usable = (camera.inset(x, y) > 0) & (luminance(sphere.nearest(panorama, rays)) < CLIPPED)
    on_plate = is_usable[triangles.faces].all(1) & has_plate
    plate_uvs = np.stack([x / camera.width, 1 - y / camera.height], -1)[triangles.faces]
    uvs = np.where(on_plate[:, None, None], plate_uvs, panorama_uvs(rays, triangles.faces))
    return np.where(on_plate, PLATE_SLOT, PANORAMA_SLOT), uvs


def _bounding_ball(obj: bpy.types.Object) -> tuple[Vector, float]:
    low, high = Vector(np.min(obj.bound_box, 0)), Vector(np.max(obj.bound_box, 0))
    return obj.matrix_world @ ((low + high) / 2), obj.dimensions.length / 2


def _in_the_suns_way(
    owned: Owned,
    triangles: _Triangles,
    frame: Frame,
    panorama: Array,
    subjects: Sequence[bpy.types.Object],
) -> Mask:
    lamp = owned.get(KEY_LIGHT)
    sky_irradiance = sphere.integrate(panorama).max() / 4  # on average, over all directions
    if lamp is None or lamp.hide_render or lamp.data.energy <= FAINT_SUN * sky_irradiance:
        return np.zeros(len(triangles.faces), bool)
    to_set = owned.get("Set").matrix_world.inverted()
    radius = owned.record["radius"]
    middle = Vector(owned.record["foot"]) + Vector((0, 0, radius))
    step = Matrix.Rotation(owned.record["turn"], 3, "Z") @ Vector((PROBE_SPACING * radius, 0, 0))
    probe_places = [(middle + side * step, radius) for side in (-1, 0, 1)]
    balls = [*probe_places, *map(_bounding_ball, subjects)]
    return blocks_sun(
        triangles.vertices[triangles.faces],
        np.array((to_set.to_3x3() @ towards(lamp)).normalized()),
        frame,
        [(np.array(to_set @ centre), size * to_set.median_scale) for centre, size in balls],
    )


def _glowing(name: str, picture: bpy.types.Image, extension: str) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    add_portable_surface(cleared(material), picture, extension)
    return material


def portable_set(
    owned: Owned,
    panorama: Array,
    around: bpy.types.Image,
    plate: bpy.types.Image | None,
    subjects: Sequence[bpy.types.Object],
) -> list[bpy.types.ID]:
    """The new object, then its other new data-blocks. The caller removes them.

    `around` and `plate` are its textures, and `panorama` is the light that `around` shows.

    Neither format lets the sun through a mesh, as the rig does. So the faces that would shade the
    `subjects` or the probes' places are left out, and the panorama shows in their place.
    """
    original = owned.get("Set")
    triangles = _triangles(original)
    frame = projected_from(owned)
    slots, uvs = _projected(triangles, frame, panorama, has_plate=plate is not None)

    materials = [slot.material for slot in original.material_slots] or [None]
    parts = list(owned.record["parts"].values())
    is_own = np.array([material is not None and material not in parts for material in materials])
    old_slots = np.minimum(triangles.slots, len(materials) - 1)
    own_slots = OWN_SLOTS + is_own.cumsum() - 1
    slots = np.where(is_own[old_slots], own_slots[old_slots], slots)
    uvs = np.where(is_own[old_slots, None, None], triangles.uvs, uvs)

    kept = ~_in_the_suns_way(owned, triangles, frame, panorama, subjects)
    mesh = bpy.data.meshes.new("Set")
    fill_mesh(mesh, triangles.vertices, triangles.faces[kept], slots[kept], uvs[kept])
    glowing = [_glowing("Set Panorama", around, "REPEAT"), _glowing("Set Plate", plate, "EXTEND")]
    for material in (*glowing, *compress(materials, is_own)):
        mesh.materials.append(material)
    obj = bpy.data.objects.new("Set", mesh)
    obj.matrix_basis = original.matrix_world
    return [obj, mesh, *glowing]

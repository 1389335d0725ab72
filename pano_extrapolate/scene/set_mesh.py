"""The environment mesh, as two shadow catchers."""

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from ..core.arrays import Mask
from ..core.environment.description import Environment
from ..core.geometry.mesh import Mesh
from .owned import Owned
from .shaders import Projection

LIGHTING_RAYS = ("diffuse", "volume_scatter", "shadow")
MIRROR_RAYS = ("glossy", "transmission")


def _fill(data: bpy.types.Mesh, mesh: Mesh, slots: NDArray[np.int32], chosen: Mask) -> None:
    used, corners = np.unique(mesh.faces[chosen], return_inverse=True)
    count = int(chosen.sum())
    data.clear_geometry()
    data.vertices.add(len(used))
    data.loops.add(3 * count)
    data.polygons.add(count)
    data.vertices.foreach_set("co", mesh.vertices[used].ravel())
    data.loops.foreach_set("vertex_index", corners.ravel().astype(np.int32))
    data.polygons.foreach_set("loop_start", np.arange(0, 3 * count, 3, dtype=np.int32))
    data.polygons.foreach_set("material_index", slots[chosen])
    data.update(calc_edges=True)


def _materials(
    owned: Owned, source: Environment, projection: Projection, fast_outdoor: bool
) -> tuple[list[bpy.types.Material], NDArray[np.int32]]:
    """The materials, and each face's place among them."""
    groups = np.full_like(source.light_groups, -1) if fast_outdoor else source.light_groups
    upright, ground = (owned.part(role, bpy.data.materials.new) for role in ("Upright", "Ground"))
    roles = (f"Light {number + 1}" for number in range(len(source.light_strengths)))
    lights = [owned.part(role, bpy.data.materials.new) for role in roles]
    projection.build_upright(upright)
    projection.build_ground(ground)
    for material, strength in zip(lights, source.light_strengths, strict=True):
        projection.build_light(material, strength)
    slots = np.where(groups < 0, source.mesh.is_ground, 2 + groups).astype(np.int32)
    return [upright, ground, *lights], slots


def build_set(
    owned: Owned, source: Environment, projection: Projection, anchor: Matrix, fast_outdoor: bool
) -> None:
    """Skirts hide objects from the camera, but as they are not real they leave light alone."""
    (materials, slots), is_skirt = (
        _materials(owned, source, projection, fast_outdoor),
        source.mesh.is_skirt,
    )
    for role, chosen in (("Set", ~is_skirt), ("Skirts", is_skirt)):
        obj = owned.object(role, bpy.data.meshes.new)
        if obj.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        obj.data.materials.clear()
        for material in materials:
            obj.data.materials.append(material)
        _fill(obj.data, source.mesh, slots, chosen)
        obj.matrix_basis = anchor
        obj.is_shadow_catcher, obj.display_type = True, "BOUNDS"  # solid, it would hide the plate
        for kind in (*LIGHTING_RAYS, *MIRROR_RAYS):
            is_seen = role == "Set" and not (fast_outdoor and kind in LIGHTING_RAYS)
            setattr(obj, f"visible_{kind}", is_seen)

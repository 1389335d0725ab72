"""The environment mesh, as shadow catchers."""

import json
from collections.abc import Collection
from dataclasses import asdict

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from ..core.arrays import Array, Mask
from ..core.environment.description import DOME_PICTURE, Environment, Frame
from ..core.geometry.camera import Camera
from ..core.geometry.mesh import panorama_uvs
from ..core.options import DEFAULT_CAMERA_HEIGHT
from .owned import Owned
from .polish import COAT, COAT_ROLES, build_coat_finish
from .see_through import casts_shadows, shining
from .shaders import Projection

LIGHTING_RAYS = ("diffuse", "volume_scatter", "shadow")
MIRROR_RAYS = ("glossy", "transmission")
SURFACE_ROLES = ("Upright", "Ground")  # the first materials; those of the light faces follow
UV_MAP = "UVMap"
SET_ROLES = ("Set", "Skirts", COAT)
SKIRT_MARGIN = 0.25  # of the frame's longer side: how far outside it skirts are kept
COAT_LIFT = 0.0005  # of the way to the camera


def fill_mesh(
    data: bpy.types.Mesh, vertices: Array, faces: NDArray[np.int32], slots: Array, uvs: Array
) -> None:
    """Replace the geometry with triangles (F, 3), given their materials (F,) and UVs (F, 3, 2)."""
    used, corners = np.unique(faces, return_inverse=True)
    data.clear_geometry()
    data.vertices.add(len(used))
    data.loops.add(faces.size)
    data.polygons.add(len(faces))
    data.vertices.foreach_set("co", vertices[used].ravel())
    data.loops.foreach_set("vertex_index", corners.ravel().astype(np.int32))
    data.polygons.foreach_set("loop_start", np.arange(0, faces.size, 3, dtype=np.int32))
    data.polygons.foreach_set("material_index", slots.astype(np.int32))
    data.attributes.new(UV_MAP, "FLOAT2", "CORNER").data.foreach_set("vector", uvs.ravel())
    data.update(calc_edges=True)


def _materials(
    owned: Owned, source: Environment, projection: Projection, fast_outdoor: bool
) -> list[bpy.types.Material]:
    panorama = owned.image("Set Picture", source.folder / DOME_PICTURE)
    upright, ground = (owned.part(role, bpy.data.materials.new) for role in SURFACE_ROLES)
    let_through = [] if casts_shadows(source, fast_outdoor) else shining(source)
    projection.build_upright(upright, panorama, let_through)
    projection.build_ground(ground, panorama, let_through)
    materials = [upright, ground]
    for number, strength in enumerate(source.light_strengths, 1):
        materials.append(owned.part(f"Light {number}", bpy.data.materials.new))
        projection.build_light(materials[-1], panorama, strength)
    return materials


def _glows(source: Environment, fast_outdoor: bool) -> Mask:
    """The faces that Cycles samples as lights. Beside a lamp or a sun they are not worth it."""
    is_needless = fast_outdoor or source.has_even_light or bool(shining(source))
    return (source.light_groups >= 0) & (not is_needless)


def needs_light_tree(source: Environment, fast_outdoor: bool) -> bool:
    """It picks well among many lights, but makes each sample slower."""
    return bool(_glows(source, fast_outdoor).any())


def _slots(source: Environment, fast_outdoor: bool) -> Array:
    """Each face's place among the materials."""
    of_lights = len(SURFACE_ROLES) + source.light_groups
    return np.where(_glows(source, fast_outdoor), of_lights, source.mesh.is_ground)


def _seen_skirts(source: Environment) -> Mask:
    """Only the camera sees skirts, but their long slivers slow every ray that passes near them."""
    mesh = source.mesh
    if len(source.frames) > 1:
        return mesh.is_skirt
    camera = source.camera
    inset = camera.inset(*camera.project(mesh.vertices - np.array(source.frames[0].position)))
    is_near_frame = inset > -SKIRT_MARGIN * max(camera.width, camera.height)
    return mesh.is_skirt & is_near_frame[mesh.faces].any(1)


def _catcher(
    owned: Owned,
    role: str,
    materials: list[bpy.types.Material],
    anchor: Matrix,
    seen_by: Collection[str],
) -> bpy.types.Object:
    """`seen_by` are the kinds of ray that meet it, beside the camera's."""
    obj = owned.object(role, bpy.data.meshes.new)
    obj.data.materials.clear()
    for material in materials:
        obj.data.materials.append(material)
    obj.matrix_basis = anchor
    obj.is_shadow_catcher = True
    obj.display_type = "BOUNDS"  # solid, it would hide the plate
    for kind in (*LIGHTING_RAYS, *MIRROR_RAYS):
        setattr(obj, f"visible_{kind}", kind in seen_by)
    return obj


def build_set(
    owned: Owned, source: Environment, projection: Projection, anchor: Matrix, fast_outdoor: bool
) -> None:
    """Skirts hide objects from the camera, but as they are not real they leave light alone."""
    mesh = source.mesh
    materials = _materials(owned, source, projection, fast_outdoor)
    slots = _slots(source, fast_outdoor)
    eye = np.array(source.frames[0].position, np.float32)
    uvs = panorama_uvs(mesh.vertices - eye, mesh.faces)
    seen_by = {*MIRROR_RAYS} if fast_outdoor else {*LIGHTING_RAYS, *MIRROR_RAYS}
    if not casts_shadows(source, fast_outdoor):
        seen_by.discard("shadow")
    skirts = _seen_skirts(source)
    for role, chosen, rays in (("Set", ~mesh.is_skirt, seen_by), ("Skirts", skirts, ())):
        data = _catcher(owned, role, materials, anchor, rays).data
        fill_mesh(data, mesh.vertices, mesh.faces[chosen], slots[chosen], uvs[chosen])
    if source.gloss:
        data = _catcher(owned, COAT, [build_coat_finish(owned, source.gloss)], anchor, ()).data
        lifted = mesh.vertices + (eye - mesh.vertices) * COAT_LIFT
        level = mesh.is_ground
        fill_mesh(data, lifted, mesh.faces[level], np.zeros(level.sum()), uvs[level])
    else:
        for role in COAT_ROLES:
            owned.discard(role)
    owned.record["slope"] = source.slope
    owned.record["frame"] = json.dumps(asdict(source.frames[0]))


def projected_from(owned: Owned) -> Frame:
    """The frame whose pictures the set shows, in the set's own axes."""
    if "frame" in owned.record:
        return Frame.from_json(json.loads(owned.record["frame"]))
    # A rig up to release 0.3 has no such record, and its camera stands there.
    camera = owned.get("Camera")
    height = camera.location.z if camera else DEFAULT_CAMERA_HEIGHT
    return Frame(Camera.from_json(json.loads(owned.record["camera"])), (0, 0, height))

"""Objects to stand in the photo: reference probes, or the artist's own model."""

import math
from pathlib import Path

import bmesh
import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

from ..core.errors import PanoError
from ..core.options import PROBE_SPACING
from .importers import IMPORTERS
from .nodes import cleared
from .owned import Owned

UP = Vector((0, 0, 1))
FINISHES: dict[str, dict[str | int, object]] = {
    "Chrome Ball": {"Base Color": (0.9, 0.9, 0.9, 1), "Metallic": 1, "Roughness": 0},
    "Grey Ball": {"Base Color": (0.18, 0.18, 0.18, 1), "Specular IOR Level": 0, "Roughness": 1},
    "Glossy Ring": {"Base Color": (0.9, 0.6, 0.2, 1), "Metallic": 1, "Roughness": 0.15},
}


def _ball(shape: bmesh.types.BMesh) -> None:
    bmesh.ops.create_uvsphere(shape, u_segments=128, v_segments=64, radius=1)


def _ring(shape: bmesh.types.BMesh) -> None:
    """A torus of outer radius 1, standing on its rim and turned from the camera."""
    section = Matrix.Translation((0.7, 0, 0))
    rim = bmesh.ops.create_circle(shape, segments=48, radius=0.3, matrix=section)["verts"]
    outline = rim + shape.edges[:]
    bmesh.ops.spin(shape, geom=outline, axis=(0, 1, 0), angle=math.tau, steps=128, use_merge=True)
    bmesh.ops.recalc_face_normals(shape, faces=shape.faces)
    shape.transform(Matrix.Rotation(math.radians(35), 4, "Z"))


def _hit(surfaces: bpy.types.Object | None, origin: Vector, ray: Vector) -> Vector | None:
    if surfaces is None:
        return None
    graph = bpy.context.evaluated_depsgraph_get()
    to_local = surfaces.matrix_world.inverted()
    hit, point, *_ = surfaces.ray_cast(to_local @ origin, to_local.to_3x3() @ ray, depsgraph=graph)
    return surfaces.matrix_world @ point if hit else None


def add_probes(scene: bpy.types.Scene) -> None:
    """A grey ball, a chrome ball and a glossy ring, in a row on open ground."""
    owned = Owned(scene)
    foot, turn, radius = (owned.record[name] for name in ("foot", "turn", "radius"))
    spot = Matrix.LocRotScale(Vector(foot), Euler((0, 0, turn)), (radius, radius, radius))
    row = (("Grey Ball", _ball), ("Chrome Ball", _ball), ("Glossy Ring", _ring))
    for index, (role, build) in enumerate(row):
        probe, shape = owned.object(role, bpy.data.meshes.new), bmesh.new()
        build(shape)
        shape.to_mesh(probe.data)
        shape.free()
        material = owned.part(f"{role} Finish", bpy.data.materials.new)
        nodes = cleared(material)
        finish = nodes("ShaderNodeBsdfPrincipled", FINISHES[role])
        nodes.add("ShaderNodeOutputMaterial", {0: finish})
        nodes.arrange()
        probe.data.materials.clear()
        probe.data.materials.append(material)
        probe.data.shade_smooth()
        probe.matrix_basis = spot @ Matrix.Translation(((index - 1) * PROBE_SPACING, 0, 1))
        if foot[2]:  # the ground is not flat here
            above = probe.location + 2 * radius * UP
            if (point := _hit(owned.get("Set"), above, -UP)) and above.z - point.z < 6 * radius:
                probe.location.z = point.z + radius


def world_points(objects: list[bpy.types.Object]) -> np.ndarray:
    """World positions of every vertex of the objects' meshes, as they render."""
    graph, clouds = bpy.context.evaluated_depsgraph_get(), [np.empty((0, 3))]
    for obj in objects:
        if obj.type in ("MESH", "CURVE", "SURFACE", "FONT"):
            evaluated = obj.evaluated_get(graph)
            vertices = evaluated.to_mesh().vertices
            points, matrix = np.empty((len(vertices), 3)), np.array(evaluated.matrix_world)
            vertices.foreach_get("co", points.ravel())
            clouds.append(points @ matrix[:3, :3].T + matrix[:3, 3])
            evaluated.to_mesh_clear()
    return np.concatenate(clouds)


def stand(objects: list[bpy.types.Object], foot: Vector, size: float | None = None) -> None:
    """Move objects together so that they rest on a point; and scale them, if a size is given."""
    family = list({each for obj in objects for each in (obj, *obj.children_recursive)})
    points = world_points(family)
    if not len(points):
        raise PanoError("there is no mesh to place")
    low, high = points.min(0), points.max(0)
    base = Vector((*(low + high)[:2] / 2, low[2]))
    scale = size / max((high - low).max(), 1e-9) if size else 1
    move = Matrix.Translation(foot) @ Matrix.Scale(scale, 4) @ Matrix.Translation(-base)
    for obj in family:
        if obj.parent not in family:
            obj.matrix_world = move @ obj.matrix_world


def add_model(scene: bpy.types.Scene, path: Path) -> None:
    """Import a file's objects and stand them, sized to suit the frame, where the probes go."""
    before = set(bpy.data.objects)
    try:
        if path.suffix.lower() == ".blend":
            with bpy.data.libraries.load(str(path.resolve())) as (available, wanted):
                wanted.objects = available.objects
            for obj in wanted.objects:
                scene.collection.objects.link(obj)
        else:
            group, name = IMPORTERS[path.suffix.lower()].split(".")
            getattr(getattr(bpy.ops, group), name)(filepath=str(path.resolve()))
        imported = set(bpy.data.objects) - before
        unwanted = {obj for obj in imported if obj.type in ("LIGHT", "CAMERA")}
        bpy.data.batch_remove(unwanted)
        record = Owned(scene).record
        stand(list(imported - unwanted), Vector(record["foot"]), 4 * record["radius"])
    except (OSError, RuntimeError, PanoError) as error:
        raise PanoError(f"{path}: {str(error).strip().splitlines()[-1]}") from error


def drop(
    scene: bpy.types.Scene, objects: list[bpy.types.Object], origin: Vector, ray: Vector
) -> None:
    """Stand objects where a ray meets the set."""
    surfaces = Owned(scene).get("Set")
    if surfaces is None or surfaces in objects:
        raise PanoError("select the objects to drop, not the rig's set")
    if (point := _hit(surfaces, origin, ray)) is None:
        raise PanoError("there is no surface there")
    stand(objects, point)

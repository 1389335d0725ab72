"""Reference objects that show the light: a grey ball, a chrome ball and a glossy ring."""

import math
import re

import bmesh
import bpy
from mathutils import Euler, Matrix, Vector

from ..core.options import PROBE_SPACING
from .copies import separate_scenes
from .edits import find_edits, has_additions, remember, settle_objects
from .nodes import cleared
from .owned import Owned
from .placing import PLACED, UP, Surfaces, point_under
from .viewpoint import Pixel, Viewpoint

FINISHES: dict[str, dict[str | int, object]] = {  # from left to right
    "Grey Ball": {
        "Base Color": (0.18, 0.18, 0.18, 1),
        "Roughness": 1,
        "Specular IOR Level": 0,
        "IOR": 1,  # which keeps it matt in USD too
    },
    "Chrome Ball": {"Base Color": (0.9, 0.9, 0.9, 1), "Metallic": 1, "Roughness": 0},
    "Glossy Ring": {"Base Color": (0.9, 0.6, 0.2, 1), "Metallic": 1, "Roughness": 0.15},
}
PROBES = tuple(FINISHES)
STEP_UP, STEP_DOWN = 2, 4  # radii by which uneven ground may lie above or below a probe's centre


def _ball(shape: bmesh.types.BMesh) -> None:
    bmesh.ops.create_icosphere(shape, subdivisions=6, radius=1)


def _ring(shape: bmesh.types.BMesh) -> None:
    """A torus of outer radius 1, standing on its rim and turned from the camera."""
    section = Matrix.Translation((0.7, 0, 0))
    rim = bmesh.ops.create_circle(shape, segments=48, radius=0.3, matrix=section)["verts"]
    outline = rim + shape.edges[:]
    bmesh.ops.spin(shape, geom=outline, axis=(0, 1, 0), angle=math.tau, steps=128, use_merge=True)
    bmesh.ops.recalc_face_normals(shape, faces=shape.faces)
    shape.transform(Matrix.Rotation(math.radians(35), 4, "Z"))


def _roles(probe: str) -> tuple[str, str, str]:
    return probe, f"{probe} Data", f"{probe} Finish"


def _build(owned: Owned, role: str) -> bpy.types.Object:
    probe = owned.object(role, bpy.data.meshes.new)
    shape = bmesh.new()
    (_ring if role == "Glossy Ring" else _ball)(shape)
    shape.to_mesh(probe.data)
    shape.free()
    material = owned.part(f"{role} Finish", bpy.data.materials.new)
    nodes = cleared(material)
    nodes.add("ShaderNodeOutputMaterial", {0: nodes("ShaderNodeBsdfPrincipled", FINISHES[role])})
    nodes.arrange()
    probe.data.materials.clear()
    probe.data.materials.append(material)
    probe.data.shade_smooth()
    probe[PLACED] = True
    return probe


def add_probes(scene: bpy.types.Scene, at: Pixel | None = None) -> None:
    """In a row: on open ground, or round what a pixel shows."""
    owned = Owned(scene)
    separate_scenes()
    settle_objects(owned)
    release_edited_probes(owned)
    foot, radius = standing_place(scene, at)
    spot = Matrix.LocRotScale(foot, Euler((0, 0, owned.record["turn"])), (radius,) * 3)
    surfaces = Surfaces(scene)
    for index, role in enumerate(PROBES):
        probe = _build(owned, role)
        probe.matrix_basis = spot @ Matrix.Translation(((index - 1) * PROBE_SPACING, 0, 1))
        if foot.z:  # the ground is not flat here
            point = surfaces.on_set(probe.location + STEP_UP * radius * UP, -UP)
            if point is not None and probe.location.z - point.z < STEP_DOWN * radius:
                probe.location.z = point.z + radius
        remember(owned, *_roles(role))


def standing_place(scene: bpy.types.Scene, at: Pixel | None) -> tuple[Vector, float]:
    """Where the middle probe touches down, and its radius. It looks as large at any pixel."""
    record = Owned(scene).record
    chosen = Vector(record["foot"])
    if at is None or not (viewpoint := Viewpoint.of(scene)):
        return chosen, record["radius"]
    foot = point_under(scene, at)
    nearness = (foot - viewpoint.position).length / (chosen - viewpoint.position).length
    return foot, record["radius"] * nearness


def release_edited_probes(owned: Owned) -> list[str]:
    """A probe that was renamed, or changed more than by moving it, becomes the artist's own."""
    released = []
    for role in filter(owned.get, PROBES):
        probe = owned.get(role)
        edits = find_edits(owned, _roles(role))
        if role in edits and edits[role].settings.keys() <= {"location", "hide_viewport"}:
            del edits[role]
            remember(owned, role)
        is_renamed = not re.fullmatch(rf"Pano {role}(\.\d+)?", probe.name)
        if edits or is_renamed or has_additions(probe):
            released.append(probe.name)
            for each in _roles(role):
                owned.disown(each)
    return released

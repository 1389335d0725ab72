"""A rendered view, with what it takes to light it again: its passes, and the scene's triangles."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..core.arrays import Array, Mask
from ..core.io.mesh_file import require_open3d

CLEARANCE = 0.004  # of a point's depth: how far above its surface a shadow ray starts
LEVEL = 0.95  # the least rise of a level surface's normal


@dataclass(frozen=True)
class Passes:
    colour: Array  # premultiplied by `cover`
    cover: Array
    albedo: Array
    openness: Array  # ambient occlusion: 1 in the open, and 0 in a crack
    normals: Array
    depth: Array  # along `rays`, in their lengths; inf in the sky
    rays: Array
    eye: Array

    @property
    def is_level(self) -> Mask:
        return (self.normals[..., 2] > LEVEL) & np.isfinite(self.depth)

    def points(self, chosen: Mask) -> Array:
        """(N, 3), each a little above its surface."""
        lifted = self.rays[chosen] + CLEARANCE * self.normals[chosen]
        return self.eye + self.depth[chosen, None] * lifted


class Occluders:
    """The scene's triangles, to cast shadow rays at."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.tracer = require_open3d().t.geometry.RaycastingScene()
        meshes = [obj for obj in scene.objects if obj.type == "MESH"]
        triangles = {data: _triangles(data) for data in {obj.data for obj in meshes}}
        for obj in meshes:
            points, corners = triangles[obj.data]
            matrix = np.array(obj.matrix_basis, np.float32)
            self.tracer.add_triangles(points @ matrix[:3, :3].T + matrix[:3, 3], corners)

    def are_clear(self, starts: Array, rays: Array, lengths: float = np.inf) -> Mask:
        """Whether each ray meets nothing, within so many of its own lengths."""
        packed = np.hstack([starts, rays], dtype=np.float32)
        return ~self.tracer.test_occlusions(packed, tfar=lengths).numpy()


def _triangles(mesh: bpy.types.Mesh) -> tuple[Array, Array]:
    points = np.empty((len(mesh.vertices), 3), np.float32)
    corners = np.empty((len(mesh.loop_triangles), 3), np.uint32)
    mesh.vertices.foreach_get("co", points.ravel())
    mesh.loop_triangles.foreach_get("vertices", corners.ravel())
    return points, corners

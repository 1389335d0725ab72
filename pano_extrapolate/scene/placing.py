"""Standing objects on the photo's surfaces."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ..core.arrays import Array
from ..core.errors import PanoError
from .owned import RECORD, part_of, parts_of
from .viewpoint import Pixel, Viewpoint, wall_turn

UP = Vector((0, 0, 1))
ORIGIN = Vector((0, 0, 0))
ON_PLANE = 0.01  # radians
PLACED = "pano_extrapolate_placed"  # a custom property of the objects that we have stood
WITH_GEOMETRY = ("MESH", "CURVES", "POINTCLOUD", "VOLUME")  # text and curves instance a mesh
UNTURNED = 1e-4  # radians
MOST_POINTS = 2_000_000  # past these, as in a scattered forest, boxes stand in for meshes


class Surfaces:
    """What the photo shows, as rays meet it. It does not matter whether the set is hidden."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.scene = scene

    @cached_property
    def _set(self) -> BVHTree:
        return _tree(part_of(self.scene, "Set"))

    def on_set(self, origin: Vector, ray: Vector) -> Vector | None:
        return self._set.ray_cast(origin, ray)[0]

    def hit(self, origin: Vector, ray: Vector) -> Vector | None:
        """The set has a gap round each thing that stands in front of another. Ground fills it."""
        point = self.on_set(origin, ray)
        if point is None:
            point = on_ground(origin, ray, *ground_plane(self.scene))
        if point is None:
            point = _tree(part_of(self.scene, "Skirts")).ray_cast(origin, ray)[0]
        return point


def _tree(obj: bpy.types.Object | None) -> BVHTree:
    shape = bmesh.new()
    if obj:
        shape.from_mesh(obj.data)
        shape.transform(obj.matrix_world if obj.parent else obj.matrix_basis)
    tree = BVHTree.FromBMesh(shape)
    shape.free()
    return tree


def ground_plane(scene: bpy.types.Scene) -> tuple[Vector, Vector]:
    """A point of it, and its unit normal."""
    if not (viewpoint := Viewpoint.of(scene)):
        return ORIGIN, UP
    along_x, along_y = scene[RECORD].get("slope", (0, 0))
    normal = viewpoint.anchor.to_3x3() @ Vector((-along_x, -along_y, 1))
    return viewpoint.anchor.translation, normal.normalized()


def on_ground(
    origin: Vector, ray: Vector, through: Vector = ORIGIN, normal: Vector = UP
) -> Vector | None:
    """Where a ray from above meets a plane, which is z = 0 unless it is given."""
    height = (origin - through).dot(normal)
    rise = ray.dot(normal)
    return origin - ray * (height / rise) if rise < 0 < height else None


def leaning(up: Vector) -> Matrix:
    """The least turn (3x3) that takes the vertical to this direction."""
    return UP.rotation_difference(up).to_matrix()


def _resting_at(scene: bpy.types.Scene, point: Vector) -> Matrix:
    """From the origin to that point, with the lean of a sloping ground if it lies on that."""
    through, normal = ground_plane(scene)
    is_on_ground = abs((point - through).dot(normal)) < ON_PLANE * (point - through).length
    return Matrix.Translation(point) @ leaning(normal if is_on_ground else UP).to_4x4()


def standing_at(scene: bpy.types.Scene, point: Vector) -> Matrix:
    """The pose of an object there: lined up with the photo, and leaning with a sloping ground."""
    return _resting_at(scene, point) @ lining_up(scene)


def point_under(scene: bpy.types.Scene, pixel: Pixel) -> Vector:
    """The point of the photo's surfaces that a pixel shows."""
    viewpoint = Viewpoint.of(scene)
    assert viewpoint
    camera = viewpoint.camera
    place = "{:g} {:g}".format(*pixel)
    if not (0 <= pixel[0] <= camera.width and 0 <= pixel[1] <= camera.height):
        raise PanoError(f"{place} is outside the photo, which is {camera.width}x{camera.height}")
    if (point := Surfaces(scene).hit(viewpoint.position, viewpoint.ray(pixel))) is None:
        raise PanoError(f"there is only sky at {place}")
    return point


def point_clouds(
    graph: bpy.types.Depsgraph, objects: Iterable[bpy.types.Object]
) -> Iterator[tuple[bpy.types.Object, Array]]:
    """World positions of the vertices of those objects that are shown, and of their instances."""
    wanted = set(objects)
    count = 0
    for instance in graph.object_instances:
        shown = instance.object
        owner = (instance.parent if instance.is_instance else shown).original
        if owner not in wanted or shown.type not in WITH_GEOMETRY or not instance.show_self:
            continue
        if shown.type == "MESH" and (count < MOST_POINTS or not shown.data.vertices):
            points = np.empty((len(shown.data.vertices), 3), np.float32)
            shown.data.vertices.foreach_get("co", points.ravel())
        else:
            points = np.array(shown.bound_box, np.float32)
        count += len(points)
        if len(points):
            matrix = np.array(instance.matrix_world, np.float32)
            yield owner, points @ matrix[:3, :3].T + matrix[:3, 3]


def world_points(objects: Iterable[bpy.types.Object]) -> Array:
    """All of `point_clouds`, for objects of the current scene."""
    clouds = point_clouds(bpy.context.evaluated_depsgraph_get(), objects)
    return np.concatenate([np.empty((0, 3), np.float32), *(points for _, points in clouds)])


def extent(objects: Iterable[bpy.types.Object], up: Vector = UP) -> tuple[Vector, float]:
    """The middle of the bottom of the box round the objects, and its longest side."""
    lean = leaning(up)
    points = world_points(objects) @ np.array(lean, np.float32)
    if not len(points):
        raise PanoError("there is no mesh to place")
    low, high = points.min(0), points.max(0)
    return lean @ foot_of(low, high), float((high - low).max())


def foot_of(low: Array, high: Array) -> Vector:
    return Vector((*(low + high)[:2] / 2, low[2]))


def shift(obj: bpy.types.Object, offset: Vector) -> None:
    """Move an object in the world. Keyframes would take its location back, but not its delta."""
    local = offset
    if obj.parent:
        local = (obj.parent.matrix_world @ obj.matrix_parent_inverse).to_3x3().inverted() @ offset
    if obj.animation_data:
        obj.delta_location += local
    else:
        obj.matrix_basis = Matrix.Translation(local) @ obj.matrix_basis


def drop(
    scene: bpy.types.Scene, objects: list[bpy.types.Object], origin: Vector, ray: Vector
) -> None:
    """Move objects together, so that they stand where a ray meets the photo's surfaces."""
    parts = parts_of(scene).values()
    if any(obj in parts and (obj.is_shadow_catcher or obj.type != "MESH") for obj in objects):
        raise PanoError("select the objects to drop, not the rig's own")
    if (point := Surfaces(scene).hit(origin, ray)) is None:
        raise PanoError("there is only sky there")
    family = {each for obj in objects for each in (obj, *obj.children_recursive)}
    roots = [obj for obj in family if obj.parent not in family]
    up = _up_of(scene, roots)
    foot, _ = extent([obj for obj in family if not obj.hide_render] or family, up)  # as it renders
    can_turn = not any(obj.parent or obj.animation_data or obj in parts for obj in roots)
    pose = standing_at(scene, point) if all(map(_is_fresh, roots)) else _resting_at(scene, point)
    move = pose @ leaning(up).inverted().to_4x4() @ Matrix.Translation(-foot)
    for obj in roots:
        if can_turn:
            obj.matrix_basis = move @ obj.matrix_basis
        else:
            shift(obj, point - foot)
        obj[PLACED] = True
    bpy.context.view_layer.update()


def _up_of(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> Vector:
    """An axis of theirs that leans as far as the ground does, from a drop before; or else UP."""
    slope = ground_plane(scene)[1].angle(UP)
    for obj in objects if slope > ON_PLANE else ():
        axes = obj.matrix_world.to_quaternion().to_matrix().col
        steepest = max((sign * axis for axis in axes for sign in (1, -1)), key=UP.dot)
        if abs(steepest.angle(UP) - slope) < ON_PLANE:
            return steepest
    return UP


def _is_fresh(obj: bpy.types.Object) -> bool:
    """Whether nobody has chosen its heading yet."""
    return not (PLACED in obj or abs(obj.matrix_basis.to_euler().z) > UNTURNED)


def lining_up(scene: bpy.types.Scene) -> Matrix:
    """The turn that lines an object up with the photo's walls or street."""
    is_matched = "matched_camera" in scene[RECORD]  # then the artist's axes are the walls'
    return Matrix.Identity(4) if is_matched else wall_turn(scene)

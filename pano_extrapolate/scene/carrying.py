"""Keeping placed objects at their place in the picture, when the camera or the ground changes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.arrays import Array
from .copies import is_shared
from .edits import find_edits, remember
from .owned import Owned, parts_of
from .placing import (
    PLACED,
    Surfaces,
    foot_of,
    ground_plane,
    leaning,
    on_ground,
    point_clouds,
    shift,
)
from .probes import PROBES
from .viewpoint import Pixel, Viewpoint

CONTACT = 0.02  # a gap of this share of a size or a distance still counts as touching
UNCHANGED = 1e-5
REACH = 0.5  # picture widths beyond the frame within which objects are carried
Box = tuple[Array, Array]  # its lowest and highest corner


@dataclass(frozen=True)
class Load:
    """Objects that touch, and so move as one: a car's wheels and body, or a table and its cups."""

    objects: list[bpy.types.Object]
    foot: Vector
    pixel: Pixel
    rests_on: str  # "ground", "set" or "nothing"


class Carrier:
    """Made before the rig is rebuilt, when the old surfaces are still there.

    `slope` is the new ground's. With `placed_only`, objects that we have not stood ourselves are
    left where they are.
    """

    def __init__(
        self,
        owned: Owned,
        layer: bpy.types.ViewLayer,
        new: Viewpoint,
        slope: tuple[float, float],
        placed_only: bool,
    ) -> None:
        self.owned = owned
        self.old = Viewpoint.of(owned.scene) or new
        self.new = new
        self.probes = {owned.get(role): role for role in filter(owned.get, PROBES)}
        self.old_ground, self.old_normal = ground_plane(owned.scene)
        is_same = (
            self.old.camera == new.camera
            and np.allclose(self.old.pose, new.pose, atol=UNCHANGED)
            and np.allclose(owned.record.get("slope", (0, 0)), slope, atol=UNCHANGED)
        )
        self.loads = [] if is_same else list(self._find_loads(layer, placed_only))

    def _find_loads(self, layer: bpy.types.ViewLayer, placed_only: bool) -> Iterator[Load]:
        lean = leaning(self.old_normal)  # boxes lie on the ground
        boxes = _boxes(layer, self._movable(placed_only), lean)
        # A floor or a room of the artist's lies round the camera, and would join all the rest.
        here = np.array(self.old.position @ lean)[:2]
        boxes = {obj: box for obj, box in boxes.items() if not _holds(box, here)}
        probes = [([obj], boxes.pop(obj)) for obj in self.probes if obj in boxes]
        surfaces = Surfaces(self.owned.scene)
        camera = self.old.camera
        for objects, box in probes + _touching(boxes):
            foot = lean @ foot_of(*box)
            pixel = self.old.pixel(foot)
            if camera.inset(*np.array(pixel)) > -REACH * camera.width:
                yield Load(objects, foot, pixel, self._support(foot, surfaces))

    def _movable(self, placed_only: bool) -> list[bpy.types.Object]:
        """Moving an object that another scene shows would change that scene."""
        scene = self.owned.scene
        fixed = set(parts_of(scene).values()) - self.probes.keys()
        return [
            obj
            for obj in scene.objects
            if not (obj.parent or obj.library or obj in fixed or is_shared(scene, obj))
            and (PLACED in obj or obj in self.probes or not placed_only)
        ]

    def _support(self, foot: Vector, surfaces: Surfaces) -> str:
        origin = self.old.position
        if abs((foot - self.old_ground).dot(self.old_normal)) < CONTACT * origin.z:
            return "ground"
        point = surfaces.on_set(origin, (foot - origin).normalized())
        is_on_set = point is not None and (point - foot).length < CONTACT * (foot - origin).length
        return "set" if is_on_set else "nothing"

    def set_down(self) -> None:
        """The artist's objects keep their true size, and probes their size in the picture."""
        surfaces = Surfaces(self.owned.scene)
        _, normal = ground_plane(self.owned.scene)
        tilt = self.old_normal.rotation_difference(normal).to_matrix().to_4x4()
        for load in self.loads:
            foot = self._new_foot(load, surfaces)
            if (first := load.objects[0]) in self.probes:
                self._move_probe(first, load.foot, foot)
            elif load.rests_on == "ground" and all(map(_can_tilt, load.objects)):
                move = Matrix.Translation(foot) @ tilt @ Matrix.Translation(-load.foot)
                for obj in load.objects:
                    obj.matrix_basis = move @ obj.matrix_basis
            else:
                for obj in load.objects:
                    shift(obj, foot - load.foot)

    def _new_foot(self, load: Load, surfaces: Surfaces) -> Vector:
        origin = self.new.position
        ray = self.new.ray(load.pixel)
        if load.rests_on == "set" and (point := surfaces.hit(origin, ray)) is not None:
            return point
        plane = ground_plane(self.owned.scene)
        if load.rests_on == "ground" and (point := on_ground(origin, ray, *plane)) is not None:
            return point
        growth = origin.z / self.old.position.z
        return origin + ray * (load.foot - self.old.position).length * growth

    def _move_probe(self, probe: bpy.types.Object, old_foot: Vector, foot: Vector) -> None:
        role = self.probes[probe]
        edit = find_edits(self.owned, [role]).get(role)
        growth = _pixel_size(self.new, foot) / _pixel_size(self.old, old_foot)
        if probe.animation_data:
            shift(probe, foot - old_foot)
            return
        probe.location = foot + (probe.location - old_foot) * growth
        probe.scale *= growth
        if not edit or edit.settings.keys() == {"location"}:
            remember(self.owned, role)


def _can_tilt(obj: bpy.types.Object) -> bool:
    """With the ground. One that the artist stood there, or animated, stays as upright as it is."""
    return PLACED in obj and not obj.animation_data


def _pixel_size(viewpoint: Viewpoint, point: Vector) -> float:
    return (point - viewpoint.position).length / viewpoint.camera.focal


def _boxes(
    layer: bpy.types.ViewLayer, roots: list[bpy.types.Object], axes: Matrix
) -> dict[bpy.types.Object, Box]:
    """Round each object and its children, if they render anything, along these axes."""
    root_of = {each: root for root in roots for each in (root, *root.children_recursive)}
    layer.update()
    corners: defaultdict[bpy.types.Object, list[Array]] = defaultdict(list)
    for obj, points in point_clouds(
        layer.depsgraph, (obj for obj in root_of if not obj.hide_render)
    ):
        along_axes = points @ np.array(axes, np.float32)
        corners[root_of[obj]] += [along_axes.min(0), along_axes.max(0)]
    return {root: (np.min(each, 0), np.max(each, 0)) for root, each in corners.items()}


def _holds(box: Box, place: Array) -> bool:
    """Seen from above."""
    return bool((box[0][:2] < place).all() and (place < box[1][:2]).all())


def _touching(boxes: dict[bpy.types.Object, Box]) -> list[tuple[list[bpy.types.Object], Box]]:
    """The groups of objects whose boxes touch, each with the box round it."""
    if not boxes:
        return []
    objects = list(boxes)
    lows, highs = np.array(list(boxes.values())).transpose(1, 0, 2)
    margins = CONTACT * (highs - lows).max(1, keepdims=True)
    group = np.arange(len(objects))
    for low, high in zip(lows - margins, highs + margins, strict=True):
        touched = group[((lows <= high) & (highs >= low)).all(1)]
        group[np.isin(group, touched)] = touched[0]
    members = (np.flatnonzero(group == each) for each in np.unique(group))
    return [
        ([objects[i] for i in each], (lows[each].min(0), highs[each].max(0))) for each in members
    ]

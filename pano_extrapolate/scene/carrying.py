"""Keeping placed objects at their place in the picture, when the camera or the scale changes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Vector

from ..core.arrays import Array
from .copies import is_shared
from .edits import find_edits, remember
from .owned import Owned, parts_of
from .placing import PLACED, Surfaces, foot_of, on_ground, point_clouds, shift
from .probes import PROBES
from .viewpoint import Pixel, Viewpoint

CONTACT = 0.02  # a gap of this share of a size or a distance still counts as touching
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

    With `placed_only`, objects that we have not stood ourselves are left where they are.
    """

    def __init__(
        self, owned: Owned, layer: bpy.types.ViewLayer, new: Viewpoint, placed_only: bool
    ) -> None:
        self.owned = owned
        self.old = Viewpoint.of(owned.scene) or new
        self.new = new
        self.probes = {owned.get(role): role for role in filter(owned.get, PROBES)}
        is_same = self.old.camera == new.camera and np.allclose(self.old.pose, new.pose, atol=1e-5)
        self.loads = [] if is_same else list(self._find_loads(layer, placed_only))

    def _find_loads(self, layer: bpy.types.ViewLayer, placed_only: bool) -> Iterator[Load]:
        boxes = _boxes(layer, self._movable(placed_only))
        # A floor or a room of the artist's lies round the camera, and would join all the rest.
        here = np.array(self.old.position)[:2]
        boxes = {obj: box for obj, box in boxes.items() if not _holds(box, here)}
        probes = [([obj], boxes.pop(obj)) for obj in self.probes if obj in boxes]
        surfaces = Surfaces(self.owned.scene)
        camera = self.old.camera
        for objects, box in probes + _touching(boxes):
            foot = foot_of(*box)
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
        if abs(foot.z) < CONTACT * origin.z:
            return "ground"
        point = surfaces.on_set(origin, (foot - origin).normalized())
        is_on_set = point is not None and (point - foot).length < CONTACT * (foot - origin).length
        return "set" if is_on_set else "nothing"

    def set_down(self) -> None:
        """The artist's objects keep their true size, and probes their size in the picture."""
        surfaces = Surfaces(self.owned.scene)
        for load in self.loads:
            foot = self._new_foot(load, surfaces)
            if (first := load.objects[0]) in self.probes:
                self._move_probe(first, load.foot, foot)
            else:
                for obj in load.objects:
                    shift(obj, foot - load.foot)

    def _new_foot(self, load: Load, surfaces: Surfaces) -> Vector:
        origin = self.new.position
        ray = self.new.ray(load.pixel)
        if load.rests_on == "set" and (point := surfaces.hit(origin, ray)) is not None:
            return point
        if load.rests_on == "ground" and (point := on_ground(origin, ray)) is not None:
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


def _pixel_size(viewpoint: Viewpoint, point: Vector) -> float:
    return (point - viewpoint.position).length / viewpoint.camera.focal


def _boxes(
    layer: bpy.types.ViewLayer, roots: list[bpy.types.Object]
) -> dict[bpy.types.Object, Box]:
    """Round each object and its children, if they render anything."""
    root_of = {each: root for root in roots for each in (root, *root.children_recursive)}
    layer.update()
    corners: defaultdict[bpy.types.Object, list[Array]] = defaultdict(list)
    for obj, points in point_clouds(
        layer.depsgraph, (obj for obj in root_of if not obj.hide_render)
    ):
        corners[root_of[obj]] += [points.min(0), points.max(0)]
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

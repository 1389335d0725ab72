"""Where the exported set must let the rig's lamps through, and where it must shade the sun."""

import json
import math
from collections.abc import Collection, Iterator

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.arrays import Array, Mask
from ..core.environment.description import GroundShade
from ..core.environment.lights import KEY_LIGHT
from ..core.environment.openings import Ball, blocks_lamp, blocks_sun
from ..core.environment.shade_tiles import shade_casters
from ..core.geometry import sphere
from ..core.lighting.shade import Shade
from ..core.options import PROBE_SPACING
from ..scene.key_light import towards
from ..scene.owned import Owned, parts_of
from ..scene.set_mesh import projected_from
from ..scene.shade import CASTER, NEAREST_DEPTH
from .portable_lamps import area_sides
from .textures import read_grey

FAINT_SUN = 0.03  # of the sky's light: a sun below it is not worth an opening
LARGEST_BALL = 2  # camera heights; more is scenery of the artist's, not a placed object
MOST_FRAMES = 100  # at which moving objects are looked for
PATH_STEP = 0.25  # of an object's radius, between the places along its path
WITHOUT_SURFACE = ("LIGHT", "CAMERA", "ARMATURE", "LATTICE", "SPEAKER", "LIGHT_PROBE")


def _bounding_ball(obj: bpy.types.Object) -> tuple[Vector, float]:
    low = Vector(np.min(obj.bound_box, 0))
    high = Vector(np.max(obj.bound_box, 0))
    return obj.matrix_world @ ((low + high) / 2), obj.dimensions.length / 2


def _places_passed(
    scene: bpy.types.Scene, objects: list[bpy.types.Object], frames: range
) -> list[tuple[Vector, float]]:
    """A ball round each object where it is now, and more along any path that it takes."""
    paths = [[_bounding_ball(obj)] for obj in objects]
    now = scene.frame_current
    for frame in frames[:: 1 + len(frames) // MOST_FRAMES]:
        scene.frame_set(frame)
        for obj, path in zip(objects, paths, strict=True):
            centre, radius = _bounding_ball(obj)
            if (centre - path[-1][0]).length > PATH_STEP * radius:
                path.append((centre, radius))
    if frames:
        scene.frame_set(now)
    return [place for path in paths for place in path]


def _probe_places(owned: Owned) -> list[tuple[Vector, float]]:
    radius = owned.record["radius"]
    middle = Vector(owned.record["foot"]) + Vector((0, 0, radius))
    step = Matrix.Rotation(owned.record["turn"], 3, "Z") @ Vector((PROBE_SPACING * radius, 0, 0))
    return [(middle + side * step, radius) for side in (-1, 0, 1)]


class LightPaths:
    """From the rig's lamps to the objects and to the probes' places, in the set's own axes.

    `rendered` is all that the view layer renders, and `panorama` the light beside the lamps'.
    Objects are followed through `frames`.
    """

    def __init__(
        self, owned: Owned, rendered: Collection[bpy.types.Object], panorama: Array, frames: range
    ) -> None:
        self.owned = owned
        self.rendered = rendered
        self.frame = projected_from(owned)
        self.to_set = owned.get("Set").matrix_world.inverted()
        self.camera_height = self.frame.position[2]
        self.sun = self._sun(panorama)
        subjects = [
            obj for obj in rendered if not (obj.is_shadow_catcher or obj.type in WITHOUT_SURFACE)
        ]
        places = [*_probe_places(owned), *_places_passed(owned.scene, subjects, frames)]
        balls = (self._in_set(*place) for place in places)
        self.balls = [ball for ball in balls if 0 < ball[1] < LARGEST_BALL * self.camera_height]

    def _in_set(self, centre: Vector, radius: float) -> Ball:
        return np.array(self.to_set @ centre), radius * self.to_set.median_scale

    def _sun(self, panorama: Array) -> Array | None:
        lamp = self.owned.get(KEY_LIGHT)
        sky_irradiance = sphere.integrate(panorama).max() / 4  # on average, over all directions
        if lamp not in self.rendered or lamp.data.energy <= FAINT_SUN * sky_irradiance:
            return None
        return np.array((self.to_set.to_3x3() @ towards(lamp)).normalized())

    def _area_lamps(self) -> Iterator[Ball]:
        for part in parts_of(self.owned.scene).values():
            if part in self.rendered and part.type == "LIGHT" and part.data.type == "AREA":
                half_diagonal = math.hypot(*area_sides(part)) / 2
                yield self._in_set(part.matrix_world.translation, half_diagonal)

    def blocked_by(self, corners: Array) -> Mask:
        """Which of the set's triangles (F, 3, 3) would keep a lamp from an object."""
        blocks = np.zeros(len(corners), bool)
        if self.sun is not None:
            blocks |= blocks_sun(corners, self.sun, self.frame, self.balls)
        for lamp in self._area_lamps():
            blocks |= blocks_lamp(corners, lamp, self.balls, self.camera_height)
        return blocks

    def casters(self) -> Array:
        """Triangles (F, 3, 3) that cast the plate's real shadows on the objects."""
        maps = [self.owned.get(role) for role in ("Shade", "Caster Heights")]
        if self.sun is None or self.owned.get(CASTER) not in self.rendered or None in maps:
            return np.zeros((0, 3, 3), np.float32)
        camera = GroundShade.from_json(json.loads(self.owned.record["shade"])).camera
        shade = Shade(camera, *map(read_grey, maps))
        eye = np.array(self.frame.position)
        return shade_casters(shade, eye, self.sun, self.balls, NEAREST_DEPTH)

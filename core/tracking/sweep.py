"""All that a clip shows, on the sphere round its first frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array
from ..depth.fusion import DepthSphere
from ..depth.geometry import stand_on_ground
from ..depth.view import DepthView
from ..gan.paste import OVERSAMPLING
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.blending import push_pull_fill
from ..imaging.colour import smoothstep
from ..plate import Plate
from ..plate.plate import WORKING_SIDE
from .later_frames import exposure_gain, later_plates
from .motion import FIRST_POSITION, LOWEST, Motion

MOST_FRAMES = 16
CANDIDATES = 100
CHOICE_HEIGHT = 48
DEPTH_HEIGHT = 128
NEW_SHARES = (0.02, 0.6)  # of a frame: enough to be worth adding; and leaving enough to match it by
TYPICAL_DISTANCE = 8  # camera heights, of what is not ground
SKY_DISTANCE = 1000
FEATHER = 0.08  # of a frame's shorter side
DEPTH_PASSES = 4
OPAQUE = 0.99
JOIN_LEVELS = 4
WARP_SOFTNESS_DEG = 4  # a jagged depth would tear the picture

Window = tuple[slice, slice]
WHOLE = slice(None), slice(None)
DepthReader = Callable[[Plate, Camera], DepthView]


@dataclass(frozen=True)
class _View:
    """One frame, between its bars."""

    camera: Camera
    offset: Array  # from its position to the first frame's

    def reach(self, distances: Array, rays: Array) -> Array:
        """Rays from it to what lies this far along rays from the first frame."""
        return rays + (self.offset / distances[..., None]).astype(np.float32)

    def weight(self, rays: Array) -> Array:
        inset = self.camera.inset(*self.camera.project(rays))
        return smoothstep(0, FEATHER * min(self.camera.width, self.camera.height), inset)


def _rough_distances(rays: Array) -> Array:
    return 1 / np.maximum(-rays[..., 2], 1 / TYPICAL_DISTANCE)


def _choose(views: list[_View]) -> list[int]:
    """The frames that add most to the first, in an order in which each overlaps those before."""
    rays = sphere.directions(CHOICE_HEIGHT)
    areas = np.broadcast_to(sphere.solid_angles(CHOICE_HEIGHT), rays.shape[:2]).ravel()
    indices = np.unique(np.linspace(0, len(views) - 1, CANDIDATES).round().astype(int))
    distances = _rough_distances(rays)
    sees = np.array([views[i].weight(views[i].reach(distances, rays)).ravel() > 0 for i in indices])
    seen = sees[0]
    chosen: list[int] = []
    least, most = NEW_SHARES
    while len(chosen) < MOST_FRAMES:
        shares = (sees & ~seen) @ areas / np.maximum(sees @ areas, areas.max())
        best = int(np.where(shares > most, least, shares).argmax())
        if shares[best] < least:
            break
        chosen.append(int(indices[best]))
        seen = seen | sees[best]
    return chosen


def _placed(depth: DepthView, motion: Motion, index: int) -> DepthView:
    """A frame's depth, on the ground and in the first frame's heights above it."""
    depth = stand_on_ground(motion.with_parallax(depth, index))
    above_ground = max(float(motion.positions[index, 2]), LOWEST)
    return replace(depth, log_depth=depth.log_depth + np.float32(np.log(above_ground)))


def _depth_on_sphere(view: _View, depth: DepthView) -> Array:
    """Its maps, as the first frame would have them. Each pass finds better where a ray ends."""
    rays = sphere.directions(DEPTH_HEIGHT)
    radial = depth.maps(radial=True)
    distances = _rough_distances(rays)
    for _ in range(DEPTH_PASSES):
        reach = view.reach(distances, rays)
        maps, _ = view.camera.warp(radial, reach)
        lengths = np.where(maps[..., 1] > 0.5, SKY_DISTANCE, np.exp(maps[..., 0]))
        ends = reach * (lengths / np.linalg.norm(reach, axis=-1))[..., None] - view.offset
        distances = np.linalg.norm(ends, axis=-1).astype(np.float32)
        is_ground = (maps[..., 2] > 0.5) & (rays[..., 2] < -1 / SKY_DISTANCE)
        if view.offset.any():
            distances = np.where(is_ground, -1 / np.minimum(rays[..., 2], -1e-6), distances)
    return np.dstack([np.log(distances), maps[..., 1:]])


class _Layers:
    """Pictures on the sphere, each laid under those before it."""

    def __init__(self, height: int) -> None:
        self.total = np.zeros((height, 2 * height, 3), np.float32)
        self.cover = np.zeros((height, 2 * height), np.float32)

    def add(self, picture: Array, weight: Array, window: Window = WHOLE) -> None:
        share = (1 - self.cover[window]) * weight
        self.total[window] += share[..., None] * picture
        self.cover[window] += share

    def picture(self) -> Array:
        return self.total / np.maximum(self.cover, 1e-6)[..., None]

    def gain_for(self, picture: Array, weight: Array, window: Window) -> Array:
        both = (self.cover[window] > OPAQUE) & (weight > 0.5)
        return exposure_gain(self.total[window][both], picture[both])


def _window(weight: Array, height: int) -> Window:
    """The rows and columns, in a panorama of this height, that hold a small map's weight."""
    reach = cv2.dilate((weight > 0).astype(np.uint8), np.ones((3, 3), np.uint8))
    left, top, width, tall = np.multiply(cv2.boundingRect(reach), height // len(weight))
    return slice(top, top + tall), slice(left, left + width)


def _add_colours(
    colours: _Layers, view: _View, frame: Plate, nearness: Array, window: Window
) -> None:
    height = len(colours.cover)
    rays = sphere.window_directions(height, *window)
    smooth = sphere.resize(sphere.blur(nearness, WARP_SOFTNESS_DEG), height)[window]
    reach = view.reach(1 / smooth, rays)
    camera = view.camera
    pixels_per_radian = OVERSAMPLING * height / np.pi
    longest = pixels_per_radian * max(camera.width, camera.height) / camera.focal
    picture, _ = camera.warp(frame.linear(frame.size_within(longest)), reach)
    weight = view.weight(reach)
    colours.add(picture * colours.gain_for(picture, weight, window), weight, window)


@dataclass(frozen=True)
class Sweep:
    radiance: Array  # at the first frame's exposure
    cover: Array  # 1 where a frame shows it, falling to 0 at the edge of them all
    depth: Array  # the log distance in camera heights, the sky and the ground, as channels
    depth_cover: Array

    def into_depth(self, around: DepthSphere) -> DepthSphere:
        """In place of the invented depth, which is bent to meet it."""
        height = len(around.sky)
        cover = sphere.resize(self.depth_cover, height)
        distance, sky, level = cv2.split(sphere.resize(self.depth, height))
        both_solid = (cover > 0.5) & (sky < 0.5) & (around.sky < 0.5)
        if not both_solid.any():
            return around
        steps = distance - around.log_distance
        scale = np.median(steps[both_solid])
        bend = push_pull_fill(steps - scale, both_solid, JOIN_LEVELS)
        return DepthSphere(
            around.log_distance + scale + bend,
            around.sky + cover * (sky - around.sky),
            around.level + cover * (level - around.level),
        )


def sweep(plate: Plate, motion: Motion, read_depth: DepthReader, height: int) -> Sweep | None:
    """As a panorama of this height. None if no frame shows much that the first does not."""
    views = [
        _View(plate.bars.inside(camera), FIRST_POSITION - position)
        for camera, position in zip(motion.cameras, motion.positions, strict=True)
    ]
    if len(views) == 1 or not (chosen := _choose(views)):
        return None
    in_time = sorted(chosen)
    plates = dict(zip(in_time, later_plates(plate, in_time, WORKING_SIDE), strict=True))
    plates[0] = plate
    colours = _Layers(height)
    depths = _Layers(DEPTH_HEIGHT)
    for index in (0, *chosen):
        view = views[index]
        frame = plates.pop(index)
        maps = _depth_on_sphere(view, _placed(read_depth(frame, view.camera), motion, index))
        distances = np.exp(maps[..., 0])
        weight = view.weight(view.reach(distances, sphere.directions(DEPTH_HEIGHT)))
        if weight.any():
            depths.add(maps, weight)
            _add_colours(colours, view, frame, 1 / distances, _window(weight, height))
    return Sweep(colours.picture(), colours.cover, depths.picture(), depths.cover)

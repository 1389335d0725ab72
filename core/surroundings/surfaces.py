"""What a plate has that runs on past its frame: ground, sky and backdrop, but not its subjects."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array
from ..depth.view import DepthView
from ..geometry.camera import Camera
from ..imaging.blending import guided_upsample, push_pull_fill
from ..imaging.colour import luminance, smoothstep
from ..inference.features import Features
from ..lighting.reading import Kind
from ..plate import Plate
from .tiles import Tile, cloud_tile, ground_tile

MAP_SIDE = 256
PICTURE_SIDE = 1024
RIM_SHARE = 0.13  # of the plate's width, at each side
LIKE_THE_RIM = 0.57  # the cosine between two patches' features
FLOOR_TOLERANCE = (0.4, 0.2)  # camera heights from the floor: from a seat to the floor itself
LEAST_SHARE = 0.02  # of the plate; any less of a surface tells nothing of it
UNLIKE_THE_SKY = (0.15, 0.5)  # log units of colour
MAYBE_LAMPS = 0.35
SURELY_LAMPS = 0.7
TOP_SHARE = 0.05  # of the plate's height
OPEN_SKY = 0.4  # of that strip; windows fill less
FINE_PIXELS_PER_RADIAN = 400
SHARP = 0.45  # its detail at that size, over its detail at a third of it
SKY_FILL_LEVELS = 7
DARKEST = 0.01  # added before a log is taken


def typical_colour(picture: Array, weights: Array) -> Array | None:
    """The median where the weights are over a half; None if that is next to nowhere."""
    chosen = weights > 0.5
    return np.median(picture[chosen], 0) if chosen.mean() > LEAST_SHARE else None


def lowest_level(level: Array, heights: Array) -> Array:
    """Of the level surfaces, the floor and not the seats. `heights` are from the camera."""
    level = level * (heights < 0)
    floor = np.quantile(heights[level > 0.5], 0.3) if (level > 0.5).any() else -1
    return level * smoothstep(*FLOOR_TOLERANCE, 1 - heights / floor)


@dataclass(frozen=True, eq=False)
class Surfaces:
    """The maps are chances, in the plate's frame. Each is made when it is first used."""

    plate: Plate
    camera: Camera
    features: Features
    view: DepthView
    light_chances: Array  # of each `Kind`
    wall_azimuth_deg: float | None  # which way the walls run, if the plate's lines show it

    def _exposed(self, longest: int) -> Array:
        return np.minimum(self.plate.exposed(self.plate.size_within(longest)), 1)

    @cached_property
    def picture(self) -> Array:
        """Linear, with white at 1."""
        return self._exposed(PICTURE_SIDE)

    @cached_property
    def small(self) -> Array:
        """The same, at the size of the maps."""
        return self._exposed(MAP_SIDE)

    @cached_property
    def _maps(self) -> Array:
        return guided_upsample(self.view.maps(), self.plate.srgb(self.plate.size_within(MAP_SIDE)))

    @cached_property
    def points(self) -> Array:
        """(H, W, 3), from the camera, in its heights."""
        return self.camera.rays(self.small.shape[:2]) * np.exp(self._maps[..., :1])

    @cached_property
    def sky(self) -> Array:
        return self._maps[..., 1] * (self.points[..., 2] > 0)

    @cached_property
    def ground(self) -> Array:
        return lowest_level(self._maps[..., 2], self.points[..., 2])

    @cached_property
    def standing(self) -> Array:
        """Whatever is neither sky nor level."""
        return np.clip(1 - self.sky - self._maps[..., 2], 0, 1)

    @cached_property
    def is_lamplit(self) -> bool:
        """In doubt, a plate that looks down is a tabletop; any other is a street in deep shade."""
        looks_down = self.points[..., 2].max() < 0
        return bool(self.light_chances[Kind.LAMPS] > (MAYBE_LAMPS if looks_down else SURELY_LAMPS))

    @cached_property
    def is_indoors(self) -> bool:
        """A night is lit by lamps too, but has sky along the top of its frame."""
        open_sky = self.sky[: math.ceil(TOP_SHARE * len(self.sky))].mean()
        return self.is_lamplit and bool(open_sky < OPEN_SKY)

    @cached_property
    def is_sharp(self) -> bool:
        """Whether it has detail to spare, so that pieces of it can be enlarged."""
        longest = FINE_PIXELS_PER_RADIAN * max(self.plate.size) / self.camera.focal
        if longest > max(self.plate.size):
            return False
        greys = (np.sqrt(luminance(self._exposed(round(longest / n)))) for n in (1, 3))
        fine, coarse = (np.abs(cv2.Laplacian(grey, cv2.CV_32F)).mean() for grey in greys)
        return bool(fine > SHARP * coarse)

    @cached_property
    def subject(self) -> Array:
        """What is unlike all that the frame cuts at its sides, as a subject is framed whole."""
        rows, columns, _ = self.features.tokens.shape
        patches = self.features.tokens[..., -len(self.features.class_token) :].reshape(
            rows * columns, -1
        )
        patches = patches / np.linalg.norm(patches, axis=1, keepdims=True)
        from_side = np.minimum(np.arange(columns), np.arange(columns)[::-1])
        is_rim = np.tile(from_side < RIM_SHARE * columns, rows)
        likeness = (patches @ patches[is_rim].T).max(1).reshape(rows, columns)
        size = self.small.shape[1::-1]
        is_subject = (cv2.resize(likeness, size) < LIKE_THE_RIM) & (self.standing > 0.5)
        patch = max(size[0] // columns, 1)  # the patches at its outline show the backdrop too
        return cv2.dilate(is_subject.astype(np.float32), np.ones((patch + 1, patch + 1)))

    @cached_property
    def cut_out(self) -> Array:
        """`picture` without its sky, as premultiplied RGBA. Colour tells leaves from the gaps."""
        size = self.picture.shape[1::-1]
        sky = cv2.resize(self.sky, size)
        behind = cv2.resize(push_pull_fill(self.small, self.sky > 0.9, SKY_FILL_LEVELS), size)
        unlike = np.abs(np.log((self.picture + DARKEST) / (behind + DARKEST))).max(2)
        is_sky = np.maximum(smoothstep(0.8, 0.95, sky), 1 - smoothstep(*UNLIKE_THE_SKY, unlike))
        alpha = 1 - is_sky * smoothstep(0.03, 0.2, sky)
        return np.dstack([self.picture * alpha[..., None], alpha])

    @cached_property
    def ground_colour(self) -> Array | None:
        return typical_colour(self.small, self.ground)

    @cached_property
    def sky_colour(self) -> Array | None:
        return typical_colour(self.small, self.sky)

    @cached_property
    def ground_tile(self) -> Tile | None:
        if self.ground_colour is None:
            return None
        return ground_tile(self.picture, self.ground, self.ground_colour, self.camera)

    @cached_property
    def cloud_tile(self) -> Tile | None:
        return cloud_tile(self.picture, self.sky, self.camera)

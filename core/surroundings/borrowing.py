"""Making a library's panorama the plate's own: without its sun, and with our ground and sky."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit

from ..arrays import Array
from ..depth.estimate import sphere_prior
from ..gan.extrapolate import Conditioning
from ..gan.look import Wish
from ..gan.unfold import encode
from ..geometry import sphere
from ..imaging.blending import guided_upsample
from ..imaging.colour import LUMINANCE, auto_exposure, luminance, smoothstep, to_srgb
from ..inference.runtime import Runtime
from ..library import matching
from ..library.description import read_radiance
from ..library.index import Library
from ..library.listing import Copy
from ..library.matching import Match, Query
from ..lighting.reading import Kind
from .joining import degrees_outside
from .sketch import carpet
from .surfaces import DARKEST, Surfaces, lowest_level, typical_colour

MAP_HEIGHT = 256
CARPET_HEIGHT = 1024  # the most at which the plate's ground is drawn
BRIGHTEST = 12  # times white; what is brighter is a source, and we have our own
SUN_SHARE = 0.08  # of all light; a weaker source outdoors is only a bright cloud
SUN_CORE_DEG, SUN_HALO_DEG = 12, 30
RIM_WEIGHT = 3  # of the plate's edge against its middle, as that is where the two must meet
SKY_REACH = 0.6  # focal lengths above the frame
GROUND_MATCH = 0.7  # how far a borrowed ground's brightness is drawn to the plate's
SKY_MATCH = 0.6  # and a borrowed sky's colour
OTHER_MATERIAL = 0.3  # log units of hue, beyond which a ground is not dyed to match
PATCH_FLATTENING = 0.6  # of the sun patches and shadows on a borrowed ground, which are not ours
PATCH_DEG = 2.5
CARPET_MARGIN = 0.8  # camera heights beyond the plate's own ground
CARPET_WIDEST = 5  # camera heights to each side
CARPET_FADE_DEG = (8, 30)  # from the plate
CARPET_EDGE = 0.5


@dataclass(frozen=True, eq=False)
class Layout:
    """Of a library's panorama. The maps are `MAP_HEIGHT` tall."""

    exposure: float
    sky: Array
    ground: Array
    sunny: float = 0  # the chance that its ground has sun patches and shadows


def _plate_on_sphere(surfaces: Surfaces) -> tuple[Array, Array]:
    """Small and encoded; and how much each pixel counts. Sky along its top edge runs on up."""
    camera = surfaces.camera
    x, y = camera.project(sphere.directions(4 * matching.HEIGHT))
    inset = camera.inset(x, y) / min(camera.width, camera.height)
    weights = (inset > 0) * (1 + RIM_WEIGHT * smoothstep(0.25, 0.1, inset))
    is_over = (y < 0) & (y > -SKY_REACH * camera.focal) & (x > 0) & (x < camera.width)
    weights += RIM_WEIGHT * is_over * camera.look_up(surfaces.sky, x, y)
    seen = encode(sphere.resize(camera.look_up(surfaces.small, x, y), matching.HEIGHT))
    return seen, sphere.resize(weights.astype(np.float32), matching.HEIGHT)


def query_for(surfaces: Surfaces, wish: Wish, conditioning: Conditioning, expected: Array) -> Query:
    light = conditioning.light
    seen, weights = _plate_on_sphere(surfaces)
    is_night = surfaces.is_lamplit and not surfaces.is_indoors
    is_sunny = light.kind == Kind.SUN and not surfaces.is_indoors
    return Query(
        class_token=(wish.like or surfaces.features).class_token,
        label=wish.label,
        kind=(surfaces.is_indoors, is_night, is_sunny) if wish.is_own else None,
        seen=seen,
        seen_weights=weights,
        light=sphere.resize(expected, matching.HEIGHT),
        sun=light.direction * is_sunny,
    )


@lru_cache(2)  # the two ends of a blend
def _radiance(folder: Path, copy: Copy, height: int) -> Array:
    return read_radiance(folder / copy.name, height)


@lru_cache(8)
def _layout(folder: Path, copy: Copy, runtime: Runtime) -> Layout:
    small = sphere.resize(read_radiance(folder / copy.name, MAP_HEIGHT), MAP_HEIGHT)
    exposure = auto_exposure(small)
    prior = sphere_prior(small * exposure, runtime)
    heights = np.exp(prior[..., 0]) * sphere.directions(len(prior))[..., 2]
    chances = np.dstack(
        [expit(prior[..., 1]) * (heights > 0), lowest_level(expit(prior[..., 2]), heights)]
    )
    sky, ground = cv2.split(
        smoothstep(0.3, 0.8, guided_upsample(chances, to_srgb(small * exposure)))
    )
    return Layout(exposure, sky, ground)


def _ceiling_of_light(small: Array, sun: Array) -> Array:
    """The most that each pixel may keep. Round its sun, that is the level of the sky nearby."""
    direction, share = sun[:3], sun[3]
    degrees = np.degrees(np.arccos(np.clip(sphere.directions(len(small)) @ direction, -1, 1)))
    if share < SUN_SHARE:
        return np.full_like(small, BRIGHTEST)
    halo = np.quantile(small[(degrees > SUN_CORE_DEG) & (degrees < SUN_HALO_DEG)], 0.85, 0)
    away = smoothstep(SUN_CORE_DEG, 2 * SUN_HALO_DEG, degrees)[..., None] ** 2
    return (halo + away * np.maximum(BRIGHTEST - halo, 0)).astype(np.float32)


def borrow(library: Library, match: Match, height: int, runtime: Runtime) -> tuple[Array, Layout]:
    """Turned and exposed, without its sun. It is no taller than the library has it."""
    place = library.places[match.index]
    layout = _layout(library.folder, place.copies[0], runtime)
    source = _radiance(library.folder, place.copy_for(2 * height), height)
    radiance = source * np.float32(layout.exposure)
    sun = library.suns[match.index] * (1, 1, 1, matching.indoor_chances(library)[match.index] < 0.5)
    ceiling = _ceiling_of_light(sphere.resize(radiance, MAP_HEIGHT // 2), sun)
    np.minimum(radiance, sphere.resize(ceiling, len(radiance)), out=radiance)
    sunny = float(matching.sunny_chances(library)[match.index])
    turned = Layout(layout.exposure, match.turned(layout.sky), match.turned(layout.ground), sunny)
    return match.turned(radiance), turned


def _log_ratio(wanted: Array | None, present: Array | None) -> tuple[float, Array]:
    """In brightness, and what is left of it in hue."""
    if wanted is None or present is None:
        return 0, np.zeros(3, np.float32)
    ratio = np.log((wanted + DARKEST) / (present + DARKEST))
    return float(ratio @ LUMINANCE), ratio - ratio @ LUMINANCE


def _same_material(hue: Array) -> float:
    """From 0 to 1, by the difference in log hue between two grounds."""
    return math.exp(-float(np.square(hue).mean()) / OTHER_MATERIAL**2)


def _ground_logs(small: Array, layout: Layout, surfaces: Surfaces) -> Array:
    """The log gain for a borrowed ground. A room has one floor; a lawn may end at a street."""
    theirs = typical_colour(small, layout.ground)
    brightness, hue = _log_ratio(surfaces.ground_colour, theirs)
    if theirs is None or surfaces.is_indoors:
        return brightness + hue
    patches = np.log((luminance(small) + DARKEST) / (theirs @ LUMINANCE + DARKEST))
    patches = layout.sunny * sphere.blur(patches * layout.ground, PATCH_DEG)[..., None]
    return GROUND_MATCH * brightness + _same_material(hue) * hue - PATCH_FLATTENING * patches


def gain_to_plate(radiance: Array, layout: Layout, surfaces: Surfaces) -> Array:
    """A small gain, which gives a borrowed ground and sky the colours of the plate's."""
    small = sphere.resize(radiance, MAP_HEIGHT)
    logs = layout.ground[..., None] * _ground_logs(small, layout, surfaces)
    if not surfaces.is_indoors:
        _, hue = _log_ratio(surfaces.sky_colour, typical_colour(small, layout.sky))
        logs += layout.sky[..., None] * SKY_MATCH * hue
    return np.exp(logs, dtype=np.float32)


def _strip(surfaces: Surfaces) -> Array:
    """Below the horizon: a broad strip that holds the plate's ground, from the camera's feet on."""
    spots = surfaces.points[surfaces.ground > 0.5]
    spots = spots[:, :2] / np.maximum(-spots[:, 2:], 1e-3)
    half_width = min(float(np.quantile(np.abs(spots[:, 0]), 0.8)) + CARPET_MARGIN, CARPET_WIDEST)
    rays = sphere.directions(MAP_HEIGHT)
    x, y = np.moveaxis(rays[..., :2] / np.maximum(-rays[..., 2:], 1e-3), -1, 0)
    inside = np.minimum(half_width - np.abs(x), y)
    return smoothstep(-CARPET_EDGE, CARPET_EDGE / 2, inside) * (rays[..., 2] < 0)


def _carpet_cover(radiance: Array, layout: Layout, surfaces: Surfaces) -> Array:
    """A borrowed ground that could pass for the plate's is sharper, and takes over sooner."""
    theirs = typical_colour(sphere.resize(radiance, MAP_HEIGHT), layout.ground)
    _, hue = _log_ratio(surfaces.ground_colour, theirs)
    camera = surfaces.camera
    is_inside = camera.inset(*camera.project(sphere.directions(MAP_HEIGHT))) > 0
    is_far = smoothstep(*CARPET_FADE_DEG, degrees_outside(is_inside))
    return _strip(surfaces) * layout.ground * (1 - _same_material(hue) * is_far)


def lay_carpet(
    radiance: Array, layout: Layout, surfaces: Surfaces, rng: np.random.Generator
) -> None:
    """In place. Objects will stand on the plate's ground, so they must reflect it all round."""
    if surfaces.ground_tile is None:
        return
    height = len(radiance)
    lower = slice(height // 2, None)
    cover = sphere.resize(_carpet_cover(radiance, layout, surfaces), height)[lower]
    ground = sphere.resize(carpet(surfaces, min(height, CARPET_HEIGHT), rng), height)[lower]
    ground -= radiance[lower]
    ground *= cover[..., None]
    radiance[lower] += ground

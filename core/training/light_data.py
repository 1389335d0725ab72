"""Examples for the light network. Whatever an example cannot teach is NaN in its targets."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..depth.estimate import sphere_prior
from ..depth.view import PRIOR_HEIGHT
from ..errors import PanoError
from ..geometry import sphere
from ..geometry.camera import Camera
from ..inference.runtime import Runtime
from ..inference.views import BACKBONE_PIXELS, frame_size, random_frame
from ..io.files import read_exr, read_json
from ..lighting.reading import Kind, light_cues
from ..networks.spec import LIGHT_PIXELS_PER_TOKEN, PATCH
from ..plate import read_plate
from .depth_data import BRIGHTEST
from .gan.scenes import exposure
from .library import Entry, readable
from .light_truth import SAMPLES, LightTruth
from .photos import as_calibrated, random_gain, tone
from .shards import Example

VIEWS_PER_PANORAMA = {Kind.SUN: 30, Kind.OVERCAST: 16, Kind.LAMPS: 16}
SMALLEST_CROP = 0.72
TALLEST = 1024
TRUTH_HEIGHT = 256
DEPTH_GRID = (16, 16)
PANORAMA_HFOVS_DEG = (50, 95)  # a narrower view of most panoramas is a blur
PANORAMA_PITCHES_DEG = (-22, 8)
LARGEST_STRETCH = 0.22  # log units
SOFTENED_SHARE = 0.3  # of synthetic views, so that sharpness does not tell them from real ones


@dataclass(frozen=True)
class View:
    linear: Array
    camera: Camera
    truth: LightTruth
    is_synthetic: bool
    sunlit: Array | None = None
    depth: Array | None = None  # metres

    def cropped(self, rng: random.Random) -> "View":
        """The middle, as a longer lens would give it."""
        margin = (1 - min(rng.uniform(SMALLEST_CROP, 1.1), 1)) / 2
        left, top = round(margin * self.camera.width), round(margin * self.camera.height)
        right, bottom = self.camera.width - left, self.camera.height - top
        maps: dict[str, Any] = {
            name: picture[top:bottom, left:right]
            for name, picture in vars(self).items()
            if isinstance(picture, np.ndarray)
        }
        return replace(self, camera=self.camera.cropped(left, top, right, bottom), **maps)


def _or_unknown(values: Any, *shape: int) -> Array:
    return np.full(shape, np.nan) if values is None else np.reshape(values, shape).astype(float)


def _median_depth(depth: Array | None) -> float | None:
    solid = np.empty(0) if depth is None else depth[np.isfinite(depth)]
    return float(np.median(solid)) if solid.size else None


def _example(view: View, rng: random.Random) -> Example:
    width, height = frame_size(view.camera.width / view.camera.height, BACKBONE_PIXELS)
    grid = height // PATCH, width // PATCH
    size = LIGHT_PIXELS_PER_TOKEN * grid[1], LIGHT_PIXELS_PER_TOKEN * grid[0]
    is_mirrored = rng.random() < 0.5

    def fitted(picture: Array) -> Array:
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        return cv2.flip(small, 1) if is_mirrored else small

    gain = random_gain(rng)
    srgb = tone(fitted(view.linear) * gain, rng)
    if view.is_synthetic and rng.random() < SOFTENED_SHARE:
        srgb = cv2.GaussianBlur(srgb, (0, 0), rng.uniform(0.4, 1))
    truth = view.truth.exposed(gain).seen_by(view.camera, is_mirrored)
    roll = -view.camera.roll_deg if is_mirrored else view.camera.roll_deg
    camera = as_calibrated(replace(view.camera, yaw_deg=0, roll_deg=roll), rng)
    measures = [
        _or_unknown(truth.sources, 3),
        _or_unknown(truth.fill, 3),
        _or_unknown(truth.radius_deg, 1),
        _or_unknown(_median_depth(view.depth), 1),
    ]
    targets = {
        "srgb": srgb,
        "cues": light_cues(camera, grid),
        "sunlit": _or_unknown(None if view.sunlit is None else fitted(view.sunlit), *size[::-1], 1),
        "kind": _or_unknown(truth.kind),
        "directions": _or_unknown(truth.directions, SAMPLES, 3),
        "measures": np.log(np.concatenate(measures) + 1e-3),
    }
    return Example(cv2.resize(srgb, (width, height), interpolation=cv2.INTER_AREA), targets)


def _synthetic_view(path: Path) -> View | None:
    """None for a view whose record says nothing of its light."""
    record = read_json(path)
    sunlit = None
    if "daylight" in record:
        truth = LightTruth.of_daylight(record["daylight"])
        if truth.kind == Kind.SUN:
            sunlit = read_plate(path.with_suffix(".sunlit.png")).linear()[..., 0]
    elif "probe" in record:
        truth = LightTruth.of_panorama(read_exr(path.parent / record["probe"]), has_lamps=True)
    else:
        return None
    linear = read_plate(path.with_suffix(".jpg")).linear()
    depth = read_exr(path.with_suffix(".exr"))
    return View(linear, Camera(**record["camera"]), truth, True, sunlit, depth)


def from_records(records: Iterable[Path], rng: random.Random) -> Iterator[Example]:
    """From the JSON files of the views that `synthesise` wrote."""
    for view in filter(None, map(_synthetic_view, records)):
        yield _example(view.cropped(rng), rng)


def _truth_of(entry: Entry, panorama: Array, notes: dict[str, Any]) -> LightTruth:
    """An HDR file shows its own light. Of a clipped one, its notes tell the kind."""
    small = sphere.resize(panorama, TRUTH_HEIGHT)
    has_lamps = notes.get("light") == "lamps"
    if entry.is_hdr:
        return LightTruth.of_panorama(small, has_lamps)
    if has_lamps:
        return LightTruth.of_clipped_lamps(small)
    if "sun" in notes:
        return LightTruth.of_sun(sphere.to_direction(*np.radians(notes["sun"])))
    return LightTruth(Kind[notes["light"].upper()] if "light" in notes else None)


def _camera_in(notes: dict[str, Any], rng: random.Random) -> Camera:
    """One that sees nothing of the vehicle that the panorama was taken from."""
    camera = random_frame(rng, BACKBONE_PIXELS)
    hfov = rng.uniform(*PANORAMA_HFOVS_DEG) * min(1, camera.width / camera.height)
    camera = replace(camera, hfov_deg=hfov, roll_deg=camera.roll_deg / 4)
    half_height = math.degrees(math.atan(camera.height / 2 / camera.focal))
    pitch = max(rng.uniform(*PANORAMA_PITCHES_DEG), notes.get("valid_above_deg", -90) + half_height)
    return replace(camera, pitch_deg=pitch)


def _distances(entry: Entry, panorama: Array, notes: dict[str, Any], teacher: Runtime) -> Array:
    """A small panorama of metres, model-labelled. It is NaN unless the camera's height is noted."""
    small = sphere.resize(panorama, PRIOR_HEIGHT)
    prior = sphere_prior(small * exposure(small, entry.is_hdr), teacher)
    metres = np.exp(prior[..., 0]) * notes.get("camera_height", np.nan)
    return np.where(prior[..., 1] > 0, np.inf, metres)


def _view_of(
    panorama: Array,
    entry: Entry,
    notes: dict[str, Any],
    truth: LightTruth,
    distances: Array,
    rng: random.Random,
) -> View:
    """Of a world made taller or lower. Shadows stay true, and a place no longer tells its sun."""
    camera = _camera_in(notes, rng)
    stretch = math.exp(rng.uniform(-1, 1) * LARGEST_STRETCH)
    unstretch = np.array([1, 1, 1 / stretch], np.float32)
    linear = sphere.sample(panorama, camera.resized(round(1.5 * camera.width)).rays() * unstretch)
    gain = exposure(linear[::8, ::8], entry.is_hdr)
    rays = camera.rays(DEPTH_GRID) * unstretch
    depth = sphere.nearest(distances, rays) / np.linalg.norm(rays, axis=-1) / stretch
    exposed = np.minimum(linear * gain, BRIGHTEST)
    return View(exposed, camera, truth.stretched(stretch).exposed(gain), False, depth=depth)


def from_panoramas(entries: Iterable[Entry], rng: random.Random) -> Iterator[Example]:
    """Views of real panoramas, each of which may have notes in a JSON file beside it."""
    teacher = Runtime()
    for entry, panorama in readable(entries, TALLEST):
        sidecar = entry.path.with_suffix(".json")
        notes = read_json(sidecar) if sidecar.exists() else {}
        try:
            truth = _truth_of(entry, panorama, notes)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise PanoError(
                f"{sidecar}: `sun` must be two angles, and `light` overcast or lamps"
            ) from error
        if truth.kind is None:
            continue
        distances = _distances(entry, panorama, notes, teacher)
        for _ in range(VIEWS_PER_PANORAMA[truth.kind]):
            yield _example(_view_of(panorama, entry, notes, truth, distances, rng), rng)

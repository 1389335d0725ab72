"""Examples for the network that reads the plate's depth, and the sphere's for a prior."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array
from ..depth.estimate import PLATE_PIXELS
from ..depth.view import ray_cues, sphere_cues
from ..geometry import sphere
from ..geometry.camera import Camera, field_of_view
from ..inference.views import BACKBONE_PIXELS, frame_size
from ..networks.spec import DEPTH_CELLS_PER_TOKEN, DEPTH_PIXELS_PER_TOKEN, PATCH
from .depth_data import NADIR_DEG, Labelled, Surroundings, depth_target, only_open_sky, restaged
from .gan.scenes import exposure
from .looks import snapshot
from .photos import Photo, as_calibrated
from .shards import Example

# The network is run on small frames and on large ones. Few shapes keep the batches varied.
FRAME_PIXELS = (BACKBONE_PIXELS, 308 * 308, PLATE_PIXELS)
ASPECTS = (3 / 4, 4 / 3, 5 / 3, 3.2)
STRIP_SHARE = 0.06  # of frames, which are cut to the widest of those
PRIOR_HEIGHTS = (168, 224)
WHOLE_SHARE = 0.4  # of frames, which take in all that they can of their photo
MOST_ENLARGEMENT = 1.6
MISJUDGED_SHARE = 0.2  # of cameras, which calibration gets badly wrong
PANORAMA_FOVS_DEG = (50, 100)  # of the longer side; in a narrower view, the labels are a blur
PANORAMA_PIXELS = FRAME_PIXELS[:2]  # in a larger frame, the pupil would see more than its teacher
VIEWS_PER_PANORAMA = 10
PRIORS_PER_SCENE = 2
SURE = 0.99


def _pixel_size(aspect: float, pixels: int) -> tuple[int, int]:
    width, height = frame_size(aspect, pixels)
    return width // PATCH * DEPTH_PIXELS_PER_TOKEN, height // PATCH * DEPTH_PIXELS_PER_TOKEN


def _reframed(camera: Camera, pixels: int, rng: random.Random) -> Camera:
    """A longer lens, aimed at some part of the camera's frame."""
    aspect = min(ASPECTS, key=lambda each: abs(math.log(each * camera.height / camera.width)))
    width, height = _pixel_size(ASPECTS[-1] if rng.random() < STRIP_SHARE else aspect, pixels)
    zoom = min(camera.width / width, camera.height / height)
    if rng.random() > WHOLE_SHARE:
        zoom = min(zoom, rng.uniform(1 / MOST_ENLARGEMENT, zoom))
    x, y = (
        np.array(whole / 2 + rng.uniform(-0.3, 0.3) * (whole - zoom * part))
        for whole, part in ((camera.width, width), (camera.height, height))
    )
    yaw, pitch = np.degrees(sphere.to_angles(camera.unproject(x, y))).tolist()
    # Turning about the vertical also turns a tilted camera's picture.
    twist = ((yaw - camera.yaw_deg + 180) % 360 - 180) * math.sin(math.radians(pitch))
    hfov = field_of_view(zoom * width, camera.focal)
    return Camera(width, height, hfov, pitch, camera.roll_deg - twist, yaw)


def _misjudged(camera: Camera, rng: random.Random) -> Camera:
    if rng.random() > MISJUDGED_SHARE:
        return as_calibrated(camera, rng)
    focal = camera.focal * math.exp(rng.gauss(-0.1, 0.25))
    pitch = camera.pitch_deg + rng.gauss(0, 6)
    return replace(camera, hfov_deg=field_of_view(camera.width, focal), pitch_deg=pitch)


def _cells(pixels: Array) -> Array:
    """The pixel nearest to each cell's centre."""
    step = DEPTH_PIXELS_PER_TOKEN // DEPTH_CELLS_PER_TOKEN
    return pixels[step // 2 :: step, step // 2 :: step]


def _example(photo: Photo, rays: Array, cues: Array, rng: random.Random) -> Example:
    """Of a photo that is the size of the network's maps. `rays` and `cues` are those of cells."""
    srgb = snapshot(photo, rng)
    size = [side // DEPTH_PIXELS_PER_TOKEN * PATCH for side in srgb.shape[1::-1]]
    depth = only_open_sky(photo.depth, photo.linear)
    targets = {
        "srgb": srgb / np.float32(255),
        "cues": cues,
        "target": depth_target(_cells(depth), rays),
        "depth": np.where(depth < np.finfo(np.float16).max, depth, np.inf)[..., None],
        "unit": np.log(np.array(photo.camera_height)),
    }
    return Example(cv2.resize(srgb, size) / np.float32(255), targets)


def _framed_example(photo: Photo, rng: random.Random) -> Example:
    photo = photo.mirrored() if rng.random() < 0.5 else photo
    grid = _cells(photo.depth).shape
    cues = ray_cues(_misjudged(photo.camera, rng), grid)
    return _example(photo, photo.camera.rays(grid), cues, rng)


def photo_example(photo: Photo, pixels: int, rng: random.Random) -> Example:
    """`pixels` is the frame's area, as the backbone sees it."""
    return _framed_example(photo.seen_by(_reframed(photo.camera, pixels, rng)), rng)


def _depth_along(scene: Surroundings, rays: Array) -> Array:
    """Smooth, so that the ground stays level. A blend of the known and the unknown is unknown."""
    log_distance, sky, _, known = cv2.split(sphere.sample(scene.target.astype(np.float32), rays))
    depth = np.exp(log_distance) / np.sqrt(np.einsum("ijk,ijk->ij", rays, rays))
    return np.where(sky > SURE, np.float32(np.inf), depth * (known > SURE))


def _camera_in(scene: Surroundings, pixels: int, rng: random.Random) -> Camera:
    width, height = _pixel_size(rng.choice(ASPECTS), pixels)
    longest = max(width, height)
    focal = longest / 2 / math.tan(math.radians(rng.uniform(*PANORAMA_FOVS_DEG)) / 2)
    lowest = scene.lowest_deg + field_of_view(height, focal) / 2
    pitch = max(rng.gauss(-6, 12 * height / longest), lowest)
    return Camera(
        width, height, field_of_view(width, focal), pitch, rng.gauss(0, 2), rng.uniform(0, 360)
    )


def panorama_example(real: Labelled, rng: random.Random) -> Example:
    scene = real.scene
    camera = _camera_in(scene, rng.choice(PANORAMA_PIXELS), rng)
    rays = camera.rays()
    linear = sphere.sample(real.panorama, rays)
    linear *= exposure(linear[::8, ::8], real.is_hdr)
    photo = Photo(linear, _depth_along(scene, rays), camera, True, None, scene.camera_height)
    return _framed_example(photo, rng)


def sphere_example(scene: Surroundings, rng: random.Random) -> Example:
    rows = rng.choice(PRIOR_HEIGHTS) // PATCH * DEPTH_PIXELS_PER_TOKEN
    (rays,) = restaged(rng, sphere.directions(rows))
    log_depth, sky, _, known = cv2.split(scene.target_along(rays))
    depth = np.where(sky > 0.5, np.float32(np.inf), np.exp(log_depth) * known)
    linear = sphere.sample(scene.panorama, rays)
    photo = Photo(linear, depth, Camera(2 * rows, rows, 90), False, None, scene.camera_height)
    cells = len(_cells(depth))
    example = _example(photo, sphere.directions(cells), sphere_cues(cells), rng)
    # The scene's own level surfaces are surer than any found in depth that was looked up in it.
    example.targets["target"][..., 2] = scene.target_along(_cells(rays))[..., 2]
    return example


def plate_examples(
    photos: Iterable[Photo],
    measured: Iterable[Surroundings],
    labelled: Iterable[Labelled],
    rng: random.Random,
) -> Iterator[Example]:
    for photo in photos:
        yield photo_example(photo, rng.choice(FRAME_PIXELS[:-1]), rng)
        yield photo_example(photo, FRAME_PIXELS[-1], rng)
    for scene in measured:
        yield from (sphere_example(scene, rng) for _ in range(PRIORS_PER_SCENE))
    for real in labelled:
        yield from (panorama_example(real, rng) for _ in range(VIEWS_PER_PANORAMA))
        if real.scene.lowest_deg <= NADIR_DEG:
            yield from (sphere_example(real.scene, rng) for _ in range(PRIORS_PER_SCENE))

"""Model-labelled depth for real panoramas: the stronger network reads twelve views of each."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..arrays import Array
from ..depth.estimate import read_tokens, token_grid
from ..depth.fusion import fuse
from ..depth.ground import fit_ground
from ..depth.view import DepthView, ray_cues, sphere_cameras
from ..errors import PanoError
from ..geometry import sphere
from ..imaging.colour import to_srgb
from ..inference.runtime import Runtime
from ..io.files import read_json, write_halves
from .depth_data import FARTHEST, NADIR_DEG, Labelled, Surroundings
from .features import Describer
from .gan.scenes import exposure
from .library import Entry, readable

TEACHER_VIEW_SIZE = 336
PANORAMA_HEIGHT = 640
LABEL_HEIGHT = 192
STEEPEST = 0.25  # log units across three pixels of a label. Any more is an outline, which it blurs
NEIGHBOURS = np.ones((3, 3), np.uint8)


def label(
    panorama: Array, is_hdr: bool, lowest_deg: float, describe: Describer, teacher: Runtime
) -> Array:
    """A `depth_target` on the sphere. The views must agree, and the ground is made flat."""
    cameras = sphere_cameras(TEACHER_VIEW_SIZE)
    gain = exposure(panorama[::8, ::8], is_hdr)
    pictures = [to_srgb(camera.view(panorama) * gain) for camera in cameras]
    tokens = describe(pictures)[1].permute(0, 2, 3, 1).numpy()
    views = []
    for camera, picture, seen in zip(cameras, pictures, tokens, strict=True):
        maps = read_tokens(seen, picture, ray_cues(camera, token_grid(seen)), teacher)
        views.append(DepthView.from_network(camera, maps))
    fused = fuse(views, LABEL_HEIGHT)
    rays = sphere.directions(LABEL_HEIGHT)
    is_scene = rays[..., 2] > np.sin(np.radians(lowest_deg))
    log_distance, ground = fit_ground(fused.log_distance, fused.level * is_scene, rays)
    level = np.maximum(fused.level, ground)
    log_distance = np.minimum(log_distance, np.log(FARTHEST))
    is_smooth = cv2.morphologyEx(log_distance, cv2.MORPH_GRADIENT, NEIGHBOURS) < STEEPEST
    known = is_scene & (fused.sky < 0.2) & (is_smooth | (ground > 0.9))
    return np.dstack([log_distance, is_scene & (fused.sky > 0.6), level, known])


def _read_notes(entry: Entry) -> tuple[float, float]:
    """The camera's height in metres, and the lowest latitude that shows the scene.

    Rooms are left without a height. As no real view is a close-up, they would teach that whatever
    looks real and indoors is large.
    """
    path = entry.path.with_suffix(".json")
    notes = read_json(path) if path.exists() else {}
    try:
        height = float(notes.get("camera_height", math.nan))
        lowest_deg = float(notes.get("valid_above_deg", NADIR_DEG))
    except (TypeError, ValueError) as error:
        raise PanoError(f"{path}: `camera_height` and `valid_above_deg` must be numbers") from error
    is_taught = height > 0 and notes.get("light") != "lamps"
    return height if is_taught else math.nan, lowest_deg


def label_panoramas(entries: list[Entry], teacher: Runtime, cache: Path) -> Iterator[Labelled]:
    describe = Describer()
    for entry, panorama in readable(tqdm(entries, "Labelling", disable=None), PANORAMA_HEIGHT):
        height, lowest_deg = _read_notes(entry)
        path = cache / f"{entry.fingerprint()}.npy"
        if not path.exists():
            write_halves(path, label(panorama, entry.is_hdr, lowest_deg, describe, teacher))
        scene = Surroundings.of(panorama, np.load(path))
        noted = replace(scene, camera_height=height, lowest_deg=lowest_deg)
        yield Labelled(panorama, entry.is_hdr, noted)

"""Model-labelled depth for real panoramas: the stronger network reads twelve views of each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..arrays import Array
from ..depth.estimate import FUSION_HEIGHT, read_tokens, token_grid
from ..depth.fusion import fuse
from ..depth.ground import fit_ground
from ..depth.view import DepthView, ray_cues, sphere_cameras
from ..geometry import sphere
from ..imaging.colour import to_srgb
from ..inference.runtime import Runtime
from ..io.files import write_halves
from .depth_data import FARTHEST, Surroundings
from .features import Describer
from .gan.scenes import exposure
from .library import Entry, readable

TEACHER_VIEW_SIZE = 224
PANORAMA_HEIGHT = 384


def _label(panorama: Array, is_hdr: bool, describe: Describer, teacher: Runtime) -> Array:
    cameras = sphere_cameras(TEACHER_VIEW_SIZE)
    gain = exposure(panorama[::8, ::8], is_hdr)
    pictures = [to_srgb(camera.view(panorama) * gain) for camera in cameras]
    tokens = describe(pictures)[1].permute(0, 2, 3, 1).numpy()
    views = []
    for camera, picture, seen in zip(cameras, pictures, tokens, strict=True):
        maps = read_tokens(seen, picture, ray_cues(camera, token_grid(seen)), teacher)
        views.append(DepthView.from_network(camera, maps))
    fused = fuse(views, FUSION_HEIGHT)
    rays = sphere.directions(FUSION_HEIGHT)
    log_distance, ground = fit_ground(fused.log_distance, fused.level, rays)
    level = np.maximum(fused.level, ground)
    known = fused.sky < 0.5
    return np.dstack([np.minimum(log_distance, np.log(FARTHEST)), ~known, level, known])


def label_panoramas(entries: list[Entry], teacher: Runtime, cache: Path) -> Iterator[Surroundings]:
    describe = Describer()
    for entry, panorama in readable(tqdm(entries, "Labelling", disable=None), PANORAMA_HEIGHT):
        path = cache / f"{entry.fingerprint()}.npy"
        if not path.exists():
            write_halves(path, _label(panorama, entry.is_hdr, describe, teacher))
        yield Surroundings.of(panorama, np.load(path))

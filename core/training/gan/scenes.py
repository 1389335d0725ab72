"""Panoramas prepared for the GAN, cached on disk so that the set need not fit in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...arrays import Array
from ...errors import PanoError
from ...gan.unfold import key_cue
from ...geometry import sphere
from ...geometry.camera import Camera
from ...imaging.colour import auto_exposure, to_srgb
from ...inference.views import BACKBONE_PIXELS, frame_size
from ...io.files import write_halves
from ...lighting.key import split_key, total_light
from ...networks.resnet import ResNet
from ..features import Describer, channels_first
from ..library import Entry, readable

HEADINGS = 6  # guides are precomputed at this many, evenly spaced


@dataclass(frozen=True)
class Scene:
    entry: Entry
    pixels: Path  # (H, 2H, 3) float16, without the key light
    tokens: Array  # (HEADINGS, S)
    key: Array  # `key_cue`; zeros for an LDR source


def exposure(view: Array, is_hdr: bool) -> float:
    """An LDR source is never darkened, which would turn its clipped whites grey."""
    return auto_exposure(view) if is_hdr else float(np.clip(auto_exposure(view), 1, 1.6))


def _without_key(panorama: Array, is_hdr: bool) -> tuple[Array, Array]:
    if not is_hdr:
        return panorama, np.zeros(4, np.float32)
    exposed = panorama * auto_exposure(panorama)
    dome, key = split_key(exposed)
    return np.minimum(dome, 1e3), key_cue(key.direction, key.power / (total_light(exposed) + 1e-9))


def prepare(
    entries: list[Entry], height: int, cache: Path, resnet: ResNet | None = None
) -> list[Scene]:
    """The tokens are the backbone's, of a typical plate; or the ResNet's, at the paper's 90°."""
    kind = "tokens" if resnet is None else f"resnet{abs(resnet.conv1.weight.sum()):.3f}"

    def cached(entry: Entry, what: str) -> Path:
        return cache / f"{entry.fingerprint(height)}.{what}.npy"

    describe, size, hfov = Describer(), frame_size(4 / 3, BACKBONE_PIXELS), 90 if resnet else 70
    cameras = [Camera(*size, hfov, yaw_deg=360 * i / HEADINGS) for i in range(HEADINGS)]
    missing = [entry for entry in entries if not cached(entry, kind).exists()]
    for entry, panorama in readable(tqdm(missing, "Preparing", disable=None), max(height, 512)):
        views = [camera.view(panorama) for camera in cameras]
        views = [to_srgb(view * exposure(view, entry.is_hdr)) for view in views]
        tokens = resnet(channels_first(views)) if resnet else describe(views)[0]
        pixels, key = _without_key(sphere.resize(panorama, height), entry.is_hdr)
        write_halves(cached(entry, "pixels"), pixels)
        write_halves(cached(entry, "key"), key)
        write_halves(cached(entry, kind), tokens.numpy())
    scenes = [
        Scene(
            entry,
            cached(entry, "pixels"),
            *(np.load(cached(entry, what)).astype(np.float32) for what in (kind, "key")),
        )
        for entry in entries
        if cached(entry, kind).exists()
    ]
    if not scenes:
        raise PanoError("None of the panoramas could be read")
    return scenes

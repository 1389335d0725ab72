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
TYPICAL_HFOV_DEG = 70
PAPER_HFOV_DEG = 90
SOURCE_HEIGHT = 512  # the least at which a panorama is read for its views
MOST_LDR_GAIN = 1.6
BRIGHTEST_DOME = 1e3  # well within half precision


@dataclass(frozen=True)
class Scene:
    entry: Entry
    pixels: Path  # (H, 2H, 3) float16, without the key light
    class_tokens: Array  # (HEADINGS, S); a ResNet's pooled features stand in for them
    key: Array  # `key_cue`; zeros for an LDR source


def exposure(view: Array, is_hdr: bool) -> float:
    """An LDR source is never darkened, which would turn its clipped whites grey."""
    return auto_exposure(view) if is_hdr else float(np.clip(auto_exposure(view), 1, MOST_LDR_GAIN))


def _without_key(panorama: Array, is_hdr: bool) -> tuple[Array, Array]:
    if not is_hdr:
        return panorama, np.zeros(4, np.float32)
    exposed = panorama * auto_exposure(panorama)
    dome, key = split_key(exposed)
    share = key.power / (total_light(exposed) + 1e-9)
    return np.minimum(dome, BRIGHTEST_DOME), key_cue(key.direction, share)


def prepare(
    entries: list[Entry], height: int, cache: Path, resnet: ResNet | None = None
) -> list[Scene]:
    """With the backbone's class tokens of typical plates; or a ResNet's features, as the paper."""
    kind = "tokens" if resnet is None else f"resnet{abs(resnet.conv1.weight.sum()):.3f}"

    def cached(entry: Entry, what: str) -> Path:
        return cache / f"{entry.fingerprint(height)}.{what}.npy"

    describe = Describer()
    size = frame_size(4 / 3, BACKBONE_PIXELS)
    hfov = PAPER_HFOV_DEG if resnet else TYPICAL_HFOV_DEG
    cameras = [Camera(*size, hfov, yaw_deg=360 * i / HEADINGS) for i in range(HEADINGS)]
    missing = [entry for entry in entries if not cached(entry, kind).exists()]
    tallest = max(height, SOURCE_HEIGHT)
    for entry, panorama in readable(tqdm(missing, "Preparing", disable=None), tallest):
        views = [camera.view(panorama) for camera in cameras]
        views = [to_srgb(view * exposure(view, entry.is_hdr)) for view in views]
        class_tokens = resnet(channels_first(views)) if resnet else describe(views)[0]
        pixels, key = _without_key(sphere.resize(panorama, height), entry.is_hdr)
        write_halves(cached(entry, "pixels"), pixels)
        write_halves(cached(entry, "key"), key)
        write_halves(cached(entry, kind), class_tokens.numpy())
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

"""Panoramas prepared for the GAN, cached on disk so that the set need not fit in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ... import sphere
from ...camera import Camera
from ...colour import Array, auto_exposure, to_srgb
from ...errors import PanoError
from ...files import write_halves
from ...gan.guide import GuideSpace
from ...gan.unfold import key_cue
from ...lighting.key import split_key, total_light
from ...views import BACKBONE_PIXELS, frame_size
from ..features import Describer
from ..library import Entry, readable

HEADINGS = 6  # guides are precomputed at this many, evenly spaced


@dataclass(frozen=True)
class Scene:
    entry: Entry
    pixels: Path  # (H, 2H, 3) float16, without the key light
    tokens: Array  # (HEADINGS, 384)
    key: Array  # `key_cue`; zeros for an LDR source


def exposure(view: Array, is_hdr: bool) -> float:
    """An LDR source is never darkened, which would turn its clipped whites grey."""
    return auto_exposure(view) if is_hdr else float(np.clip(auto_exposure(view), 1, 1.6))


def _without_key(panorama: Array, is_hdr: bool) -> tuple[Array, Array]:
    if not is_hdr:
        return panorama, np.zeros(4, np.float32)
    exposed = panorama * auto_exposure(panorama)
    ambient, key = split_key(exposed)
    return np.minimum(ambient, 1e3), key_cue(
        key.direction, key.power / (total_light(exposed) + 1e-9)
    )


def prepare(entries: list[Entry], height: int, cache: Path) -> list[Scene]:
    def cached(entry: Entry, what: str) -> Path:
        return cache / f"{entry.fingerprint(height)}.{what}.npy"

    describe, size = Describer(), frame_size(4 / 3, BACKBONE_PIXELS)
    cameras = [Camera(*size, 70, yaw_deg=360 * i / HEADINGS) for i in range(HEADINGS)]
    missing = [entry for entry in entries if not cached(entry, "tokens").exists()]
    for entry, panorama in readable(tqdm(missing, "Preparing", disable=None), max(height, 512)):
        views = [camera.view(panorama) for camera in cameras]
        tokens, _ = describe([to_srgb(view * exposure(view, entry.is_hdr)) for view in views])
        pixels, key = _without_key(sphere.resize(panorama, height), entry.is_hdr)
        write_halves(cached(entry, "pixels"), pixels)
        write_halves(cached(entry, "key"), key)
        write_halves(cached(entry, "tokens"), tokens.numpy())
    scenes = [
        Scene(
            entry,
            cached(entry, "pixels"),
            *(np.load(cached(entry, what)).astype(np.float32) for what in ("tokens", "key")),
        )
        for entry in entries
        if cached(entry, "tokens").exists()
    ]
    if not scenes:
        raise PanoError("None of the panoramas could be read")
    return scenes


def fit_whitening(scenes: list[Scene], size: int) -> tuple[Array, Array]:
    """The centre and the leading principal axes, scaled to unit variance."""
    tokens = np.concatenate([scene.tokens for scene in scenes])
    variances, axes = np.linalg.eigh(np.cov(tokens.T))
    leading = (axes / np.sqrt(np.maximum(variances, 0.1)))[:, ::-1][:, :size]
    return tokens.mean(0), leading.astype(np.float32)


def fit_guide_space(scenes: list[Scene], centre: Array, whitening: Array) -> GuideSpace:
    """Fit the label classifier, with every label weighing the same."""
    labels = sorted({label for scene in scenes for label in scene.entry.labels})
    guides = torch.from_numpy((np.stack([scene.tokens for scene in scenes]) - centre) @ whitening)
    member = torch.tensor([[float(name in s.entry.labels) for name in labels] for s in scenes])
    member /= member.sum(0)
    weights = torch.zeros(len(labels), whitening.shape[1], requires_grad=True)
    biases = torch.zeros(len(labels), requires_grad=True)
    optimiser = torch.optim.Adam([weights, biases], 0.03)
    for _ in range(200 if labels else 0):
        optimiser.zero_grad()
        surprise = -(guides @ weights.T + biases).log_softmax(2).mean(1)
        ((surprise * member).sum() / len(labels) + 0.01 * weights.square().sum()).backward()
        optimiser.step()
    fitted = (tensor.detach().numpy() for tensor in (weights, biases, member.T @ guides.mean(1)))
    return GuideSpace(tuple(labels), centre, whitening, *fitted)

"""Fitting a model's guide: its axes and its labels, on DINOv2 or on a ResNet-18."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from scipy.special import log_softmax, softmax

from ...arrays import Array
from ...errors import UsageError
from ...gan.guide import GuideSpace, tidy_label
from ...networks.resnet import WIDTHS, ResNet
from .scenes import Scene

CATEGORIES = "categories_places365.txt"
LEAST_VARIANCE = 0.1  # so that a small set's empty axes are not blown up
CLASSIFIER_STEPS = 200
CLASSIFIER_LEARNING_RATE = 0.03
CLASSIFIER_RIDGE = 0.01


def fit_whitening(scenes: list[Scene], size: int) -> tuple[Array, Array]:
    """The centre and the leading principal axes, scaled to unit variance."""
    class_tokens = np.concatenate([scene.class_tokens for scene in scenes])
    variances, axes = np.linalg.eigh(np.cov(class_tokens.T))
    leading = (axes / np.sqrt(np.maximum(variances, LEAST_VARIANCE)))[:, ::-1][:, :size]
    return class_tokens.mean(0), leading.astype(np.float32)


def fit_guide_space(scenes: list[Scene], centre: Array, whitening: Array) -> GuideSpace:
    """Fit the label classifier, with every label weighing the same."""
    labels = sorted({label for scene in scenes for label in scene.entry.labels})
    if not labels:
        nothing = np.zeros((0, whitening.shape[1]), np.float32)
        return GuideSpace((), centre, whitening, nothing, nothing[:, 0], nothing)
    class_tokens = np.stack([scene.class_tokens for scene in scenes])
    guides = torch.from_numpy((class_tokens - centre) @ whitening)
    member = torch.tensor([[float(name in s.entry.labels) for name in labels] for s in scenes])
    member /= member.sum(0)
    weights = torch.zeros(len(labels), whitening.shape[1], requires_grad=True)
    biases = torch.zeros(len(labels), requires_grad=True)
    optimiser = torch.optim.Adam([weights, biases], CLASSIFIER_LEARNING_RATE)
    for _ in range(CLASSIFIER_STEPS):
        optimiser.zero_grad()
        surprise = -(guides @ weights.T + biases).log_softmax(2).mean(1)
        loss = (surprise * member).sum() / len(labels)
        (loss + CLASSIFIER_RIDGE * weights.square().sum()).backward()
        optimiser.step()
    fitted = (tensor.detach().numpy() for tensor in (weights, biases, member.T @ guides.mean(1)))
    return GuideSpace(tuple(labels), centre, whitening, *fitted)


@dataclass(frozen=True)
class Places:
    """A ResNet-18 scene classifier, laid out as the Places365 release is."""

    network: ResNet
    labels: tuple[str, ...]
    weights: Array  # (labels, 512)
    biases: Array

    @classmethod
    def load(cls, folder: Path) -> "Places":
        files = [*folder.glob("*.safetensors"), *folder.glob("*.pth*")]
        if len(files) != 1 or not (folder / CATEGORIES).exists():
            raise UsageError(
                f"a guide is dinov2, resnet18, none, or a folder with {CATEGORIES} and one "
                f".safetensors or .pth file; {folder} is none of these"
            )
        try:
            if files[0].suffix == ".safetensors":
                saved: dict[str, Any] = load_file(files[0])
            else:
                saved = torch.load(files[0], "cpu", weights_only=True)
            state = {
                k.removeprefix("module."): v for k, v in saved.get("state_dict", saved).items()
            }
            lines = (folder / CATEGORIES).read_text(encoding="utf-8-sig").splitlines()
            names = (line.split()[0].split("/", 2)[-1] for line in lines if line.strip())
            labels = tuple(tidy_label(name.replace("/", " ")) for name in names)
            weights = state["fc.weight"].float().numpy().reshape(len(labels), WIDTHS[-1])
            return cls(ResNet.frozen(state), labels, weights, state["fc.bias"].float().numpy())
        except (KeyError, ValueError, RuntimeError, pickle.UnpicklingError, SafetensorError) as e:
            raise UsageError(f"{files[0]} is no ResNet-18 for those categories: {e}") from e

    def labelled(self, scene: Scene) -> Scene:
        best = (scene.class_tokens.mean(0) @ self.weights.T + self.biases).argmax()
        return replace(scene, entry=replace(scene.entry, labels=(self.labels[best],)))

    def guide_space(self, scenes: list[Scene], centre: Array, whitening: Array) -> GuideSpace:
        """Its own head, on whitened guides. A label's mean is that of the views most like it."""
        class_tokens = np.concatenate([scene.class_tokens for scene in scenes])
        shares = softmax(log_softmax(class_tokens @ self.weights.T + self.biases, 1), 0)
        head = self.weights @ np.linalg.pinv(whitening).T, self.biases + self.weights @ centre
        means = shares.T @ ((class_tokens - centre) @ whitening)
        return GuideSpace(self.labels, centre, whitening, *head, means)

"""Guide vectors: made from a picture, steered to a label, and blended.

A guide is a picture's class token, whitened, followed by one number that says how far the
surroundings may depart from the plate: 0 for the plate's own guide, `DEPARTURE` for any other.
"""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import PanoError, UsageError
from ..io.model_file import read_model, write_model

FILE_NAME = "guide.safetensors"
GUIDE_NETWORK = "guide_network"  # in a model's folder, if it is not guided by the backbone
DEPARTURE = 4.0  # the last component's value for a foreign guide; large, so that it is heeded
STEER_STEPS = 60
STEER_STEP_SIZE = 0.3
PULL_TO_LABEL = 0.3
PULL_TO_PLATE = 0.05
EMPHASIS = 1.35  # away from the average place, towards which the generator leans


def tidy_label(label: str) -> str:
    return " ".join(label.replace("_", " ").split())


def nearest_names(wanted: str, names: Iterable[str]) -> str:
    """For the message about a name that was mistyped."""
    return ", ".join(difflib.get_close_matches(wanted, list(names), 3, 0)) or "there are none"


@dataclass(frozen=True)
class GuideSpace:
    labels: tuple[str, ...]
    centre: Array  # (S,)
    whitening: Array  # (S, D)
    label_weights: Array  # (labels, D), a linear classifier
    label_biases: Array  # (labels,)
    label_means: Array  # (labels, D)

    def __post_init__(self) -> None:
        inputs, size = self.whitening.shape
        count = len(self.labels)
        arrays = self.centre, self.label_weights, self.label_biases, self.label_means
        if [x.shape for x in arrays] != [(inputs,), (count, size), (count,), (count, size)]:
            raise ValueError("its parts have sizes that do not agree")

    @property
    def size(self) -> int:
        return self.whitening.shape[-1] + 1

    def whiten(self, class_token: Array) -> Array:
        if class_token.shape[-1] != len(self.centre):
            raise PanoError("the model's guide was made with a network that its folder lacks")
        return (class_token - self.centre) @ self.whitening

    def of_picture(self, class_token: Array, foreign: bool = False) -> Array:
        return np.array([*self.whiten(class_token), DEPARTURE * foreign], np.float32)

    def index(self, label: str) -> int:
        names = [name.casefold() for name in self.labels]
        wanted = tidy_label(label).casefold()
        if wanted in names:
            return names.index(wanted)
        nearest = nearest_names(wanted, names)
        raise UsageError(f"the model has no label {label!r}. Nearest: {nearest}")

    def steer(self, guide: Array, label: str) -> Array:
        """g*: descend the label's cross-entropy, while staying among guides that really occur."""
        target = self.index(label)
        from scipy.special import softmax  # late, as Blender's interface imports this module

        start = guide[:-1]
        steered = start.copy()
        for _ in range(STEER_STEPS):
            chances = softmax(self.label_weights @ steered + self.label_biases)
            gradient = chances @ self.label_weights - self.label_weights[target]
            gradient += PULL_TO_LABEL * (steered - self.label_means[target])
            steered -= STEER_STEP_SIZE * (gradient + PULL_TO_PLATE * (steered - start))
        return np.array([*(EMPHASIS * steered), DEPARTURE], np.float32)

    def save(self, folder: Path) -> None:
        tensors = {name: value for name, value in vars(self).items() if name != "labels"}
        write_model(folder / FILE_NAME, tensors, {"labels": self.labels})

    @classmethod
    def load(cls, folder: Path) -> "GuideSpace":
        tensors, settings = read_model(folder / FILE_NAME)
        try:
            return cls(tuple(map(str, settings["labels"])), **tensors)
        except (KeyError, TypeError, ValueError) as error:
            raise PanoError(f"{folder / FILE_NAME} is not a guide: {error}") from error

"""An onlooker who sees only what lies outside the plate, and knows the training set."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure, to_srgb
from ..networks.backbone import HUB_NAME
from ..training.features import Describer
from ..training.library import Entry, readable

FEATURE_NETWORK = f"{HUB_NAME}, class token"
HEIGHT = 256
VIEWS = [
    Camera(126, 126, 80, pitch, yaw_deg=yaw)
    for yaw, pitch in ((105, 0), (180, 0), (255, 0), (145, 30), (215, -30))
]
RIDGE = 0.3


def unit(x: Array) -> Array:
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


class Observer:
    def __init__(self, training: Iterable[Entry]) -> None:
        self.describe = Describer()
        gists = {
            entry: self.gist(panorama * auto_exposure(panorama))
            for entry, panorama in readable(training, HEIGHT)
        }
        self.entries = list(gists)
        self.gists = np.stack([*gists.values()])
        self.labels = sorted({label for entry in gists for label in entry.labels})
        member = np.array([[name in e.labels for name in self.labels] for e in gists], float)
        # A ridge regression from gists to labels.
        x = self.gists - self.gists.mean(0)
        y = (member - member.mean(0)) / (member.std(0) + 1e-9)
        self.weights = np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ y)

    def features(self, panorama: Array) -> Array:
        """(views, channels)."""
        small = sphere.resize(np.minimum(panorama, 1), HEIGHT)
        return self.describe([to_srgb(camera.view(small)) for camera in VIEWS])[0].numpy()

    def gist(self, panorama: Array) -> Array:
        """One unit vector for the whole panorama."""
        return unit(self.features(panorama).mean(0))

    def scores(self, panorama: Array) -> Array:
        """For each label."""
        return (self.gist(panorama) - self.gists.mean(0)) @ self.weights

    def reads_as(self, panorama: Array, label: str, among: int) -> bool:
        return self.labels.index(label) in np.argsort(-self.scores(panorama))[:among]

    def nearest(self, panorama: Array, count: int) -> list[Entry]:
        return [self.entries[i] for i in np.argsort(-self.gists @ self.gist(panorama))[:count]]

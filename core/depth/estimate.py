"""Depth for the plate and for the panorama, from our networks or the user's choice of model."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure, to_srgb
from ..inference.features import framed
from ..inference.runtime import Runtime
from ..io.model_file import has_network, read_settings
from ..networks.spec import VIEW_SIZE
from ..plate import Plate
from .fusion import DepthSphere, fuse
from .hub import HubDepth
from .sharpen import sharpen
from .view import (
    PRIOR_HEIGHT,
    DepthView,
    prior_along,
    ray_cues,
    sphere_cameras,
    sphere_cues,
    with_prior,
)

FUSION_HEIGHT = 128
PLATE_SIDE = 512
PLATE_PIXELS = 420 * 420  # as the backbone sees it: more than in training, which measures better
HUB_VIEW_SIZE = 512
NETWORKS = ("plate_depth", "view_depth")


def read_tokens(
    tokens: Array, srgb: Array, cues: Array, runtime: Runtime, folder: Path | None = None
) -> Array:
    """The stronger network's maps of a picture, from its backbone tokens."""
    small = cv2.resize(srgb, cues.shape[1::-1], interpolation=cv2.INTER_AREA)
    return runtime.run("plate_depth", tokens, small, cues, folder=folder)[0]


def token_grid(tokens: Array) -> tuple[int, int]:
    """The rows and columns of `read_tokens`."""
    return 4 * tokens.shape[0], 4 * tokens.shape[1]


def quick_view(plate: Plate, camera: Camera, tokens: Array, runtime: Runtime) -> DepthView:
    """Coarse maps of the plate, from tokens that are already at hand."""
    grid = token_grid(tokens)
    maps = read_tokens(tokens, plate.srgb(grid[::-1]), ray_cues(camera, grid), runtime)
    return DepthView.from_network(camera, maps)


def sphere_prior(exposed: Array, runtime: Runtime) -> Array:
    """Coarse maps from one look at the whole panorama, so that the views agree on its layout."""
    srgb = to_srgb(sphere.resize(exposed, PRIOR_HEIGHT))
    _, tokens = runtime.run("backbone", srgb)
    return read_tokens(tokens, srgb, sphere_cues(token_grid(tokens)[0]), runtime)


@lru_cache(maxsize=1)
def _hub(name: str, runtime: Runtime) -> HubDepth:
    return HubDepth(name, runtime)


@dataclass(frozen=True)
class DepthModels:
    runtime: Runtime
    folder: Path | None = None  # that `train` wrote
    hub: HubDepth | None = None

    @classmethod
    def named(cls, name: str | None, runtime: Runtime) -> "DepthModels":
        if not name:
            return cls(runtime)
        if ours := [each for each in NETWORKS if has_network(Path(name), each)]:
            read_settings(Path(name, f"{ours[0]}.safetensors"))  # to find damage early
            return cls(runtime, Path(name))
        return cls(runtime, hub=_hub(name, runtime))

    def _segformer(self, srgb: Array, camera: Camera, prior: Array | None) -> DepthView:
        size = (VIEW_SIZE, VIEW_SIZE)
        folder = self.runtime.folder_with("view_depth", self.folder)
        seen = None if prior is None else prior_along(prior, camera.rays(size))
        square = cv2.resize(srgb, size, interpolation=cv2.INTER_AREA)
        cues = with_prior(ray_cues(camera, size), seen)
        (maps,) = self.runtime.run("view_depth", square, cues, folder=folder)
        return DepthView.from_network(camera, maps)

    def of_plate(self, plate: Plate, camera: Camera) -> DepthView:
        """With edges that follow the picture. A SegFormer that the user trained alone reads it."""
        longest = max(plate.size)
        width, height = (max(8, round(side * PLATE_SIDE / longest)) for side in plate.size)
        srgb = plate.srgb((width, height))
        if self.folder and not has_network(self.folder, "plate_depth"):
            view = self._segformer(srgb, camera, None)
        else:
            _, tokens = self.runtime.run("backbone", framed(plate, PLATE_PIXELS))
            cues = ray_cues(camera, token_grid(tokens))
            maps = read_tokens(tokens, srgb, cues, self.runtime, self.folder)
            view = DepthView.from_network(camera, maps)
        view = self.hub.refine(view, srgb) if self.hub else view
        return sharpen(view, srgb)

    def of_sphere(self, panorama: Array) -> DepthSphere:
        """The SegFormer's reading of twelve views, fused."""
        small = sphere.resize(panorama, 2 * FUSION_HEIGHT)
        gain = auto_exposure(small[::4, ::4])
        prior = sphere_prior(small * gain, self.runtime)
        views = []
        for camera in sphere_cameras():
            view = self._segformer(to_srgb(camera.view(small) * gain), camera, prior)
            if self.hub:
                sharp = to_srgb(camera.resized(HUB_VIEW_SIZE).view(panorama) * gain)
                view = self.hub.refine(view, sharp)
            views.append(view)
        return fuse(views, FUSION_HEIGHT)

"""Depth for the plate and for the panorama, from our networks or the user's choice of model."""

import math
from dataclasses import dataclass, replace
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
from ..networks.spec import DEPTH_CELLS_PER_TOKEN, DEPTH_PIXELS_PER_TOKEN, VIEW_SIZE
from ..plate import Plate
from .fusion import DepthSphere, fuse
from .hub import HubDepth
from .sharpen import sharpen
from .view import (
    PRIOR_HEIGHT,
    DepthView,
    MedianDepth,
    prior_along,
    ray_cues,
    sphere_cameras,
    sphere_cues,
    with_prior,
)

FUSION_HEIGHT = 128
GUIDE_SIDE = 512
PLATE_PIXELS = 420 * 420  # as the backbone sees it
HUB_VIEW_SIZE = 512
NETWORKS = ("plate_depth", "view_depth")


def _is_layered(folder: Path) -> bool:
    return bool(read_settings(folder / "plate_depth.safetensors").get("layered"))


def _picture_size(tokens: Array, folder: Path) -> tuple[int, int]:
    """The width and height at which a folder's network sees a picture, and gives its maps."""
    step = DEPTH_PIXELS_PER_TOKEN if _is_layered(folder) else DEPTH_CELLS_PER_TOKEN
    return step * tokens.shape[1], step * tokens.shape[0]


def read_tokens(tokens: Array, srgb: Array, cues: Array, runtime: Runtime) -> Array:
    """The stronger network's maps of a picture, from its backbone tokens, as coarse as the cues."""
    fitted = cv2.resize(srgb, _picture_size(tokens, runtime.shipped), interpolation=cv2.INTER_AREA)
    maps = runtime.run("plate_depth", tokens, fitted, cues)[0]
    return cv2.resize(maps, cues.shape[1::-1], interpolation=cv2.INTER_AREA)


def token_grid(tokens: Array) -> tuple[int, int]:
    """The rows and columns of `read_tokens`."""
    return DEPTH_CELLS_PER_TOKEN * tokens.shape[0], DEPTH_CELLS_PER_TOKEN * tokens.shape[1]


def quick_view(plate: Plate, camera: Camera, tokens: Array, runtime: Runtime) -> DepthView:
    """Coarse maps of the plate, from tokens that are already at hand."""
    srgb = plate.srgb(_picture_size(tokens, runtime.shipped))
    maps = read_tokens(tokens, srgb, ray_cues(camera, token_grid(tokens)), runtime)
    return DepthView.from_network(camera, maps)


def sphere_prior(exposed: Array, runtime: Runtime) -> Array:
    """Coarse maps from one look at the whole panorama, so that the views agree on its layout."""
    srgb = to_srgb(sphere.resize(exposed, PRIOR_HEIGHT))
    _, tokens = runtime.run("backbone", srgb)
    return read_tokens(tokens, srgb, sphere_cues(token_grid(tokens)[0]), runtime)


def _guide(plate: Plate) -> Array:
    """The picture whose edges a coarse map is sharpened to."""
    longest = max(plate.size)
    width, height = (max(8, round(side * GUIDE_SIDE / longest)) for side in plate.size)
    return plate.srgb((width, height))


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

    def _from_tokens(self, plate: Plate, camera: Camera, folder: Path) -> DepthView:
        _, tokens = self.runtime.run("backbone", framed(plate, PLATE_PIXELS))
        inputs = (
            tokens,
            plate.srgb(_picture_size(tokens, folder)),
            ray_cues(camera, token_grid(tokens)),
        )
        maps, *unit = self.runtime.run("plate_depth", *inputs, folder=folder)
        view = DepthView.from_network(camera, maps)
        log_median = view.log_median()
        if not unit or log_median is None:
            return view
        log_metres, log_error = unit[0]
        return replace(
            view, median_depth=MedianDepth(math.exp(log_median + log_metres), math.exp(log_error))
        )

    def of_plate(self, plate: Plate, camera: Camera) -> DepthView:
        """With edges that follow the picture. A SegFormer that the user trained alone reads it."""
        folder = self.folder or self.runtime.shipped
        if not has_network(folder, "plate_depth"):
            srgb = _guide(plate)
            return sharpen(self._segformer(srgb, camera, None), srgb)
        view = self._from_tokens(plate, camera, folder)
        if _is_layered(folder) and not self.hub:
            return view
        srgb = _guide(plate)
        return sharpen(self.hub.refine(view, srgb) if self.hub else view, srgb)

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

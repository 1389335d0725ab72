"""Another depth model in place of our networks: any of transformers, or the downloaded one."""

import math
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import least_squares

from ..arrays import Array
from ..errors import PanoError
from ..inference.runtime import Runtime, load_onnx
from ..networks.spec import HUB_DEPTH, HUB_DEPTH_SIDE, IMAGENET_DEVIATION, IMAGENET_MEAN, PATCH
from . import download
from .view import DepthView

NEAREST_TO_ZERO = 1 / 300  # inverse camera heights


def adopt(view: DepthView, predicted: Array, is_disparity: bool) -> DepthView:
    """Take a prediction's shape. Its scale, and a disparity's shift, are fitted to our own view."""
    size = predicted.shape[::-1]
    ours, sky, level = cv2.split(cv2.resize(view.maps(), size))
    solid = sky <= max(0.5, sky.min())
    if is_disparity:
        unit = (predicted - predicted.min()) / max(np.ptp(predicted), 1e-9)
        step = 1 + solid.sum() // 4000
        theirs = unit[solid][::step]
        nearness = np.exp(-ours[solid][::step])
        scale, shift = least_squares(
            lambda line: (line[0] * theirs + line[1]) / nearness - 1,
            [nearness.mean()] * 2,
            bounds=(0, np.inf),
            loss="soft_l1",
            f_scale=0.1,
        ).x
        log_depth = -np.log(np.maximum(scale * unit + shift, NEAREST_TO_ZERO))
    else:
        log_depth = np.log(np.maximum(predicted, 1e-6))
        log_depth += np.median((ours - log_depth)[solid])
    return replace(view, log_depth=log_depth.astype(np.float32), sky=sky, level=level)


class HubDepth:
    """Runs the model with PyTorch; or, where ONNX Runtime is in use, as `export` left it."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.folder = Path(name)
        self.runtime = runtime
        self.predict = self._predict_exported
        if download.model_path(self.folder).exists():
            if not find_spec("onnxruntime"):
                raise PanoError(
                    f"the depth model {name} needs `pip install onnxruntime`, "
                    "which is built for Python 3.14 and earlier"
                )
            self.runtime = Runtime(load_onnx)
            self.predict = self._predict_downloaded
        elif runtime.has_torch:
            from ..networks.hub import HubNetwork

            self.predict = HubNetwork(name).predict
        elif not (self.folder / f"{HUB_DEPTH}.onnx").exists():
            raise PanoError(
                f"the depth model {name} needs a Python with PyTorch, "
                "or the folder that `pano-extrapolate export` makes of it"
            )

    def _predict_exported(self, srgb: Array) -> tuple[Array, bool]:
        square = cv2.resize(srgb, (HUB_DEPTH_SIDE, HUB_DEPTH_SIDE))
        predicted, is_disparity = self.runtime.run(HUB_DEPTH, square, folder=self.folder)
        return cv2.resize(predicted, srgb.shape[1::-1]), bool(is_disparity)

    def _predict_downloaded(self, srgb: Array) -> tuple[Array, bool]:
        height, width = srgb.shape[:2]
        size = [PATCH * math.ceil(side / PATCH) for side in (width, height)]
        standard = (cv2.resize(srgb, size) - IMAGENET_MEAN) / IMAGENET_DEVIATION
        (disparity,) = self.runtime.run(download.NETWORK, standard, folder=self.folder)
        return cv2.resize(disparity, (width, height)), True

    def refine(self, view: DepthView, srgb: Array) -> DepthView:
        return adopt(view, *self.predict(srgb))

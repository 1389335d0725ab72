"""Any transformers depth model, in place of our networks' depth."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import least_squares

from ..arrays import Array
from ..errors import PanoError
from ..inference.runtime import Runtime
from ..networks.spec import HUB_DEPTH, HUB_DEPTH_SIDE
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
        x, y = unit[solid][::step], np.exp(-ours[solid][::step])
        start, bounds = [y.mean(), y.mean()], ([0, 0], np.inf)
        scale, shift = least_squares(
            lambda p: (p[0] * x + p[1]) / y - 1, start, bounds=bounds, loss="soft_l1", f_scale=0.1
        ).x
        log_depth = -np.log(np.maximum(scale * unit + shift, NEAREST_TO_ZERO))
    else:
        log_depth = np.log(np.maximum(predicted, 1e-6))
        log_depth += np.median((ours - log_depth)[solid])
    return replace(view, log_depth=log_depth.astype(np.float32), sky=sky, level=level)


class HubDepth:
    """Runs the model with PyTorch; or, where ONNX Runtime is in use, as `export` left it."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.folder, self.runtime, self.predict = Path(name), runtime, self._predict_exported
        if runtime.has_torch:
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

    def refine(self, view: DepthView, srgb: Array) -> DepthView:
        return adopt(view, *self.predict(srgb))

"""Any transformers depth model, in place of our networks' depth."""

from dataclasses import replace

import cv2
import numpy as np
from PIL import Image
from scipy.optimize import least_squares

from ..colour import Array
from ..errors import PanoError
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
    """A `Refiner` that runs a model given by its hub name or its folder."""

    def __init__(self, name: str) -> None:
        try:
            from transformers import pipeline

            self.estimator = pipeline(
                "depth-estimation", name, model_kwargs={"use_safetensors": True}
            )
        except ImportError as error:
            raise PanoError(f"another depth model needs a Python with PyTorch: {error}") from error
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise PanoError(f"the depth model {name} could not be loaded: {cause}") from error
        config = self.estimator.model.config
        default = "relative" if config.model_type == "dpt" else "metric"
        self.is_disparity = getattr(config, "depth_estimation_type", default) == "relative"

    def __call__(self, view: DepthView, srgb: Array) -> DepthView:
        picture = Image.fromarray(cv2.convertScaleAbs(srgb, alpha=255))
        predicted = self.estimator(picture)["predicted_depth"].float().cpu().numpy()
        return adopt(view, predicted, self.is_disparity)

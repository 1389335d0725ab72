"""A transformers depth model, by its hub name or its folder."""

from pathlib import Path

import cv2
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from transformers import pipeline

from ..arrays import Array
from ..errors import PanoError
from .downloads import pretrained_folder
from .spec import HUB_DEPTH_SIDE


class HubNetwork(nn.Module):
    black: Tensor
    white: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        try:
            folder = str(pretrained_folder(name))
            self.estimator = pipeline(
                "depth-estimation", folder, model_kwargs={"use_safetensors": True}
            )
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise PanoError(f"the depth model {name} could not be loaded: {cause}") from error
        self.model = self.estimator.model
        default = "relative" if self.model.config.model_type == "dpt" else "metric"
        kind = getattr(self.model.config, "depth_estimation_type", default)
        self.is_disparity = kind == "relative"
        for colour in ("black", "white"):  # they show how it scales and sizes its input
            blank = Image.new("RGB", (HUB_DEPTH_SIDE, HUB_DEPTH_SIDE), colour)
            prepared = self.estimator.image_processor(blank, return_tensors="pt").pixel_values
            self.register_buffer(colour, prepared.mean((2, 3), keepdim=True))
        self.size = tuple(prepared.shape[2:])

    def predict(self, srgb: Array) -> tuple[Array, bool]:
        """The map of a picture of any shape, and whether it is a disparity."""
        picture = Image.fromarray(cv2.convertScaleAbs(srgb, alpha=255))
        return self.estimator(picture)["predicted_depth"].float().cpu().numpy(), self.is_disparity

    def forward(self, srgb: Tensor) -> tuple[Tensor, Tensor]:
        """`predict` for export, of a square picture."""
        sized = functional.interpolate(srgb, self.size, mode="bilinear")
        depth = self.model(self.black + sized * (self.white - self.black)).predicted_depth
        return depth.float(), torch.tensor([float(self.is_disparity)])

    def save(self, folder: Path) -> None:
        self.estimator.save_pretrained(folder)

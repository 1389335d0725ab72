"""What the backbone makes of a picture."""

from dataclasses import dataclass

import cv2

from ..arrays import Array
from ..plate import Plate
from .runtime import Runtime
from .views import BACKBONE_PIXELS, SURVEY_BLURS, SURVEY_PIXELS, frame_size, patch_places


@dataclass(frozen=True)
class Survey:
    """The survey network's outputs; `networks.survey.SurveyNetwork.forward` describes them."""

    field: Array
    lens: Array
    key: Array
    key_map: Array


def framed(plate: Plate, pixels: int = BACKBONE_PIXELS) -> Array:
    width, height = plate.size
    return plate.srgb(frame_size(width / height, pixels))


def read_class_token(plate: Plate, runtime: Runtime) -> Array:
    """The class token."""
    return runtime.run("backbone", framed(plate))[0]


def survey(plate: Plate, runtime: Runtime) -> Survey:
    soft = cv2.GaussianBlur(framed(plate, SURVEY_PIXELS), (0, 0), SURVEY_BLURS[1])
    _, tokens = runtime.run("backbone", soft)
    return Survey(*runtime.run("survey", tokens, patch_places(*tokens.shape[:2])))

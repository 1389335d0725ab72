"""What the backbone makes of a picture."""

from dataclasses import dataclass

from .colour import Array
from .plate import Plate
from .runtime import Runtime
from .views import BACKBONE_PIXELS, frame_size, patch_places


@dataclass(frozen=True)
class Features:
    summary: Array  # the class token
    tokens: Array  # (rows, columns, C)


@dataclass(frozen=True)
class Survey:
    """The survey network's outputs; `networks.survey.Survey.forward` describes them."""

    field: Array
    lens: Array
    key: Array
    key_map: Array


def describe(plate: Plate, runtime: Runtime) -> Features:
    width, height = plate.size
    return Features(
        *runtime.run("backbone", plate.srgb(frame_size(width / height, BACKBONE_PIXELS)))
    )


def survey(features: Features, runtime: Runtime) -> Survey:
    return Survey(*runtime.run("survey", features.tokens, patch_places(*features.tokens.shape[:2])))

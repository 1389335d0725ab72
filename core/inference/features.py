"""What the backbone makes of a picture."""

from dataclasses import dataclass

from ..arrays import Array
from ..plate import Plate
from .runtime import Runtime
from .views import BACKBONE_PIXELS, frame_size


@dataclass(frozen=True)
class Features:
    class_token: Array
    tokens: Array  # (rows, columns, channels)


def framed(plate: Plate, pixels: int = BACKBONE_PIXELS) -> Array:
    width, height = plate.size
    return plate.srgb(frame_size(width / height, pixels))


def read_features(plate: Plate, runtime: Runtime) -> Features:
    return Features(*runtime.run("backbone", framed(plate)))

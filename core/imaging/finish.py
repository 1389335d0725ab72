"""What the camera did to the plate, which rendered objects must share to belong in it."""

from typing import NamedTuple


class Finish(NamedTuple):
    """The defaults are a perfect camera's."""

    # Standard deviations of noise in the square root of linear light, where it is about even.
    fine_grain: float = 0.0  # each pixel has its own
    coarse_grain: float = 0.0  # neighbours share it, as after demosaicing or enlarging
    blur: float = 0.0  # of the sharpest edges: a Gaussian's standard deviation, in pixels
    black: float = 0.0  # linear light
    white: float = 1.0


COARSE_GRAIN_SIGMA = 1.0  # pixels

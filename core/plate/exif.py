"""The field of view that a photo's EXIF tags state."""

import math
from collections.abc import Mapping
from typing import Any

from PIL.ExifTags import Base

from ..geometry.camera import field_of_view

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
MILLIMETRES_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
PLAUSIBLE_EQUIVALENT_MM = (8, 2000)
PLAUSIBLE_SENSOR_MM = (3, 90)


def _positive(tags: Mapping[int, Any], tag: Base) -> float:
    """NaN for a tag that is missing, zero or not a number."""
    try:
        value = float(tags[tag])
    except (KeyError, TypeError, ValueError):
        return math.nan
    return value if value > 0 else math.nan


def hfov_from_exif(tags: Mapping[int, Any], width: int, height: int) -> float | None:
    """Degrees across the upright picture. A focal length is of no use without a sensor size."""
    shot = _positive(tags, Base.ExifImageWidth), _positive(tags, Base.ExifImageHeight)
    if abs(abs(math.log(shot[0] / shot[1])) - abs(math.log(width / height))) > 0.02:
        return None  # cropped since, by an unknown amount
    equivalent = _positive(tags, Base.FocalLengthIn35mmFilm)
    if math.isnan(equivalent):
        unit = MILLIMETRES_PER_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, 2), math.nan)
        sensor = math.hypot(*shot) * unit / _positive(tags, Base.FocalPlaneXResolution)
        if PLAUSIBLE_SENSOR_MM[0] <= sensor <= PLAUSIBLE_SENSOR_MM[1]:
            equivalent = _positive(tags, Base.FocalLength) * FULL_FRAME_DIAGONAL_MM / sensor
    if not PLAUSIBLE_EQUIVALENT_MM[0] <= equivalent <= PLAUSIBLE_EQUIVALENT_MM[1]:
        return None
    focal = equivalent / FULL_FRAME_DIAGONAL_MM * math.hypot(width, height)
    return field_of_view(width, focal)

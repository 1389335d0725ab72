"""The field of view that a photo's EXIF tags state. Calibration checks it against the picture."""

import math
from collections.abc import Mapping
from typing import Any

from PIL.ExifTags import Base

from ..geometry.camera import field_of_view

Tags = Mapping[int, Any]
FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
MILLIMETRES_PER_INCH = 25.4
MILLIMETRES_PER_UNIT = {2: MILLIMETRES_PER_INCH, 3: 10.0, 4: 1.0, 5: 0.001}
PLAUSIBLE_EQUIVALENT_MM = (8, 2000)
PLAUSIBLE_SENSOR_MM = (3, 90)
WIDEST_MAIN_LENS_MM = 22  # of a phone or a compact, as a 35 mm equivalent
SAME_ASPECT = 0.02  # log units
CANON_SCALE = 1000
CANON_SIDES = (480, 10_000)  # pixels
CANON_SENSOR_SIDES = (60, 1500)  # thousandths of an inch


def _positive(tags: Tags, tag: Base) -> float:
    """NaN for a tag that is missing, zero or not a number."""
    try:
        value = float(tags[tag])
    except (KeyError, TypeError, ValueError):
        return math.nan
    return value if value > 0 else math.nan


def _canon_side_mm(resolution: Any) -> float:
    """Canon's fraction is the frame's side in pixels over the sensor's in inches, both x 1000."""
    pixels, remainder = divmod(getattr(resolution, "numerator", 0), CANON_SCALE)
    side = getattr(resolution, "denominator", 0)
    is_canons = (
        not remainder
        and CANON_SIDES[0] <= pixels <= CANON_SIDES[1]
        and CANON_SENSOR_SIDES[0] <= side <= CANON_SENSOR_SIDES[1]
    )
    return side / CANON_SCALE * MILLIMETRES_PER_INCH if is_canons else math.nan


def _sensor_diagonal_mm(tags: Tags, shot: tuple[float, float]) -> float:
    """Editors that resize leave the resolution stale. Only Canon's form of it survives that."""
    unit = MILLIMETRES_PER_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, 2), math.nan)
    resolutions = tags.get(Base.FocalPlaneXResolution), tags.get(Base.FocalPlaneYResolution)
    across, down = map(_canon_side_mm, resolutions)
    stated = math.hypot(*shot) * unit / _positive(tags, Base.FocalPlaneXResolution)
    if unit == MILLIMETRES_PER_INCH and across > down:
        return max(math.hypot(across, down), stated)  # as a writer may have reduced the fraction
    return stated


def _equivalent_mm(tags: Tags, shot: tuple[float, float]) -> float:
    """The 35 mm equivalent focal length, digital zoom included; or NaN."""
    zoom = max(1, _positive(tags, Base.DigitalZoomRatio))
    stated = _positive(tags, Base.FocalLengthIn35mmFilm)
    if not math.isnan(stated):
        # Most makers count the zoom in. If so, taking it out must leave a lens that exists.
        is_counted = stated / zoom >= WIDEST_MAIN_LENS_MM or tags.get(Base.LensMake) == "Apple"
        return stated if is_counted else stated * zoom
    sensor = _sensor_diagonal_mm(tags, shot)
    if not PLAUSIBLE_SENSOR_MM[0] <= sensor <= PLAUSIBLE_SENSOR_MM[1]:
        return math.nan
    return zoom * _positive(tags, Base.FocalLength) * FULL_FRAME_DIAGONAL_MM / sensor


def _frame_diagonal(shot: tuple[float, float], size: tuple[int, int]) -> float:
    """That of the whole frame as it was shot, in the picture's pixels; NaN if it is unknown."""
    if math.isnan(sum(shot)):
        return math.hypot(*size)
    (short, long), (shot_short, shot_long) = sorted(size), sorted(shot)
    if abs(math.log(long / short * shot_short / shot_long)) <= SAME_ASPECT:
        return math.hypot(*size)
    is_trimmed = (long == shot_long and short < shot_short) or (
        short == shot_short and long < shot_long
    )
    return math.hypot(*shot) if is_trimmed else math.nan  # cropped by an unknown amount


def hfov_from_exif(tags: Tags, width: int, height: int) -> float | None:
    """Degrees across the upright picture. A focal length is of no use without a sensor size."""
    shot = _positive(tags, Base.ExifImageWidth), _positive(tags, Base.ExifImageHeight)
    equivalent = _equivalent_mm(tags, shot)
    diagonal = _frame_diagonal(shot, (width, height))
    is_plausible = PLAUSIBLE_EQUIVALENT_MM[0] <= equivalent <= PLAUSIBLE_EQUIVALENT_MM[1]
    if math.isnan(diagonal) or not is_plausible:
        return None
    return field_of_view(width, equivalent / FULL_FRAME_DIAGONAL_MM * diagonal)

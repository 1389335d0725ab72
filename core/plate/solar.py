"""Where the sun stood, by a photo's time, place and compass heading.

Only the angles are kept. They are evidence for the light, and no output may carry the tags.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from astral import Observer, sun
from PIL.ExifTags import GPS, Base

Tags = Mapping[int, Any]
COMPASS_ERROR_DEG = 12.0  # a phone's, in a street
DECLINATION_DEG = 10.0  # how far magnetic north typically lies from true north
EARLIEST_YEAR = 1995  # any earlier is a clock that was never set
UNREADABLE = (KeyError, TypeError, ValueError, OverflowError)


@dataclass(frozen=True)
class ExifSun:
    elevation_deg: float  # negative at night
    azimuth_deg: float | None = None  # 0 is ahead of the camera, 90 is right; None with no compass
    azimuth_error_deg: float | None = None  # one standard deviation


def _text(value: object) -> str:
    return str(value).strip("\0 ")


def _sexagesimal(parts: Any) -> float:
    """Degrees or hours, from them and their minutes and seconds."""
    if not isinstance(parts, tuple):
        raise TypeError("three numbers are needed")
    whole, minutes, seconds = map(float, parts)
    return whole + minutes / 60 + seconds / 3600


def _place(gps: Tags) -> Observer | None:
    try:
        north = {"N": 1, "S": -1}[_text(gps[GPS.GPSLatitudeRef])]
        east = {"E": 1, "W": -1}[_text(gps[GPS.GPSLongitudeRef])]
        latitude = north * _sexagesimal(gps[GPS.GPSLatitude])
        longitude = east * _sexagesimal(gps[GPS.GPSLongitude])
    except UNREADABLE:
        return None
    has_fix = _text(gps.get(GPS.GPSStatus)) != "V" and (latitude, longitude) != (0, 0)
    is_on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    return Observer(latitude, longitude) if has_fix and is_on_earth else None


def _satellite_time(gps: Tags) -> datetime | None:
    try:
        day = datetime.strptime(_text(gps[GPS.GPSDateStamp]), "%Y:%m:%d").replace(tzinfo=UTC)
        return day + timedelta(hours=_sexagesimal(gps[GPS.GPSTimeStamp]))
    except UNREADABLE:
        return None


def _clock_time(tags: Tags) -> datetime | None:
    """Without its offset from UTC it is of no use: the sun moves 15° in an hour."""
    try:
        stamp = _text(tags[Base.DateTimeOriginal]) + _text(tags[Base.OffsetTimeOriginal])
        return datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S%z").astimezone(UTC)
    except UNREADABLE:
        return None


def _heading(gps: Tags) -> float | None:
    try:
        heading = float(gps[GPS.GPSImgDirection])
    except UNREADABLE:
        return None
    return heading if 0 <= heading <= 360 else None


def sun_from_exif(tags: Tags, gps: Tags) -> ExifSun | None:
    """From a picture's Exif and GPS directories; None if they cannot tell.

    The satellites' time comes first, as travellers forget to set a camera's clock.
    """
    place = _place(gps)
    moment = _satellite_time(gps) or _clock_time(tags)
    if place is None or moment is None or moment.year < EARLIEST_YEAR:
        return None
    elevation = sun.elevation(place, moment)
    if (heading := _heading(gps)) is None:
        return ExifSun(elevation)
    is_true_north = _text(gps.get(GPS.GPSImgDirectionRef)) == "T"
    error = math.hypot(COMPASS_ERROR_DEG, 0 if is_true_north else DECLINATION_DEG)
    return ExifSun(elevation, math.remainder(sun.azimuth(place, moment) - heading, 360), error)

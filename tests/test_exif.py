"""What a photo's tags say of its lens and of the sun, read from real JPEG bytes."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.plate.exif import hfov_from_exif
from pano_extrapolate.core.plate.solar import sun_from_exif
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational


def as_saved(directory, tags):
    names = Base if directory == IFD.Exif else GPS
    exif, file = Image.Exif(), io.BytesIO()
    exif[directory] = {names[name]: value for name, value in tags.items() if value is not None}
    Image.new("RGB", (8, 8)).save(file, "JPEG", exif=exif)
    return Image.open(file).getexif().get_ifd(directory)


def hfov(size, shot, **tags):
    tags |= {"ExifImageWidth": shot[0], "ExifImageHeight": shot[1]}
    return hfov_from_exif(as_saved(IFD.Exif, tags), *size)


def test_a_resized_canon_photo_keeps_its_field_of_view():
    """A 50 mm lens on a sensor 1.415 inches wide."""
    lens = {
        Base.FocalLength: 50.0,
        Base.FocalPlaneXResolution: IFDRational(5616000, 1415),
        Base.FocalPlaneYResolution: IFDRational(3744000, 943),
    }
    for width, height in ((5616, 3744), (1500, 1000)):
        tags = lens | {Base.ExifImageWidth: width, Base.ExifImageHeight: height}
        assert hfov_from_exif(tags, width, height) == pytest.approx(39.5, abs=0.1)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"FocalLengthIn35mmFilm": 25, "DigitalZoomRatio": 2.0}, 39.6),
        ({"FocalLengthIn35mmFilm": 50, "DigitalZoomRatio": 2.0}, 39.6),
        ({"FocalLengthIn35mmFilm": 18, "DigitalZoomRatio": 1.4, "LensMake": "Apple"}, 90),
        ({"FocalLengthIn35mmFilm": 18, "DigitalZoomRatio": IFDRational(0, 0)}, 90),
    ],
)
def test_digital_zoom_counts_once(tags, expected):
    assert hfov((600, 400), (600, 400), **tags) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((600, 250), 90),
        ((400, 400), 67.4),
        ((400, 600), 67.4),
        ((300, 200), 90),
        ((310, 300), None),
    ],
)
def test_a_crop_is_allowed_for_when_the_tags_show_how_large_it_was(size, expected):
    assert hfov(size, (600, 400), FocalLengthIn35mmFilm=18) == pytest.approx(expected, abs=0.1)


# The worked example of NREL's Solar Position Algorithm: zenith 50.11°, azimuth 194.34°.
GOLDEN = {
    "GPSLatitudeRef": "N",
    "GPSLatitude": (39.0, 44.0, 32.9),
    "GPSLongitudeRef": "W",
    "GPSLongitude": (105.0, 10.0, 43.0),
}
SATELLITE = {"GPSDateStamp": "2003:10:17", "GPSTimeStamp": (19.0, 30.0, 30.0)}
CLOCK = {"DateTimeOriginal": "2003:10:17 12:30:30", "OffsetTimeOriginal": "-07:00"}


def sun(tags, gps):
    return sun_from_exif(as_saved(IFD.Exif, tags), as_saved(IFD.GPSInfo, gps))


@pytest.mark.parametrize(
    ("tags", "gps"),
    [(CLOCK, {}), ({}, SATELLITE), (CLOCK | {"OffsetTimeOriginal": "+02:00"}, SATELLITE)],
)
def test_the_sun_is_where_the_almanac_puts_it(tags, gps):
    found = sun(tags, GOLDEN | gps)
    assert found.elevation_deg == pytest.approx(39.89, abs=0.1)
    assert found.azimuth_deg is None


@pytest.mark.parametrize(("heading", "azimuth"), [(180.0, 14.34), (270.0, -75.66), (0.0, -165.66)])
def test_the_suns_azimuth_is_from_the_cameras_heading(heading, azimuth):
    true, magnetic = (
        sun(CLOCK, GOLDEN | {"GPSImgDirection": heading, "GPSImgDirectionRef": north})
        for north in "TM"
    )
    assert true.azimuth_deg == pytest.approx(azimuth, abs=0.1)
    assert magnetic.azimuth_error_deg > true.azimuth_error_deg


@pytest.mark.parametrize(
    ("tags", "gps"),
    [
        (CLOCK | {"OffsetTimeOriginal": None}, GOLDEN),
        (CLOCK | {"DateTimeOriginal": "0000:00:00 00:00:00"}, GOLDEN),
        (CLOCK, SATELLITE),
        (CLOCK, GOLDEN | {"GPSStatus": "V"}),
        (CLOCK, GOLDEN | {"GPSLatitude": (0.0, 0.0, 0.0), "GPSLongitude": (0.0, 0.0, 0.0)}),
        (CLOCK, GOLDEN | {"GPSLatitude": (IFDRational(0, 0),) * 3}),
    ],
)
def test_tags_that_cannot_tell_give_no_sun(tags, gps):
    assert sun(tags, gps) is None


junk = st.none() | st.text(max_size=4) | st.binary(max_size=4) | st.floats() | st.integers()


@given(st.dictionaries(st.sampled_from([*GOLDEN, *SATELLITE, "GPSImgDirection"]), junk, max_size=2))
def test_junk_tags_give_the_right_elevation_or_none(damage):
    gps = {GPS[name]: value for name, value in (GOLDEN | SATELLITE | damage).items()}
    found = sun_from_exif({}, gps)
    assert found is None or found.elevation_deg == pytest.approx(39.89, abs=0.1)

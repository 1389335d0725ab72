import io
import json
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.io.files import write_exr
from pano_extrapolate.core.plate import read_plate
from pano_extrapolate.core.plate.exif import hfov_from_exif
from pano_extrapolate.core.plate.fspy import HEADER, parse_project
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base

CLEAN = cv2.resize(np.random.default_rng(0).integers(40, 215, (3, 4, 3), np.uint8), (96, 64))
STORED = {  # how a camera stores an upright picture under each orientation
    1: lambda x: x,
    2: lambda x: x[:, ::-1],
    3: lambda x: x[::-1, ::-1],
    4: lambda x: x[::-1],
    5: lambda x: x.swapaxes(0, 1),
    6: lambda x: np.rot90(x),
    7: lambda x: x[::-1, ::-1].swapaxes(0, 1),
    8: lambda x: np.rot90(x, -1),
}


def error(path, expected=CLEAN):
    return np.abs(read_plate(path).pixels.astype(int) - expected).mean()


def exif_with(orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    return exif


def png_with(content, kind, data):
    """Put a chunk after a PNG's header."""
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    return content[:33] + chunk + content[33:]


def deep_png(pixels):
    return cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_gives_the_upright_picture(tmp_path, suffix, orientation):
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(STORED[orientation](CLEAN)).save(path, exif=exif_with(orientation))
    assert error(path) < 3


@pytest.mark.parametrize(
    ("mode", "kind", "settings"),
    [
        ("RGB", "JPEG", {"progressive": True}),
        ("CMYK", "JPEG", {}),
        ("RGBA", "PNG", {}),
        ("RGB", "TIFF", {"compression": "tiff_lzw"}),
        ("RGB", "BMP", {}),
    ],
)
def test_formats_are_read_whatever_the_name(tmp_path, mode, kind, settings):
    path = tmp_path / "été 写真.EXR"
    Image.fromarray(CLEAN).convert(mode).save(path, kind, **settings)
    assert error(path) < 3


@pytest.mark.parametrize("mode", ["L", "LA", "P", "1"])
def test_grey_and_palette_pictures_become_rgb(tmp_path, mode):
    picture = Image.fromarray(CLEAN).convert(mode)
    picture.save(tmp_path / "a.png")
    assert error(tmp_path / "a.png", np.asarray(picture.convert("RGB"))) == 0


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_are_kept(tmp_path, suffix, channels):
    deep = np.random.default_rng(0).integers(0, 65536, (8, 12, 1), np.uint16)
    cv2.imwrite(str(tmp_path / f"a{suffix}"), np.repeat(deep, channels, 2))
    assert error(tmp_path / f"a{suffix}", deep) == 0


@pytest.mark.parametrize("orientation", STORED)
def test_sixteen_bit_pictures_are_turned_upright(tmp_path, orientation):
    deep = CLEAN.astype(np.uint16) * 257
    tags = exif_with(orientation).tobytes()[6:]
    (tmp_path / "a.png").write_bytes(png_with(deep_png(STORED[orientation](deep)), b"eXIf", tags))
    assert error(tmp_path / "a.png", deep) == 0


def test_a_heic_file_is_read_whole_or_not_at_all(tmp_path):
    heic = Path(__file__).parent / "data" / "clean.heic"  # CLEAN, through heif-enc -q 70
    assert error(heic) < 3
    (tmp_path / "cut.heic").write_bytes(heic.read_bytes()[:-50])
    with pytest.raises(PanoError, match="50 bytes are missing"):
        read_plate(tmp_path / "cut.heic")


def test_icc_profiles_are_applied_at_both_depths(tmp_path):
    Image.fromarray(CLEAN[..., ::-1]).save(tmp_path / "a.png", icc_profile=swapped_profile())
    assert error(tmp_path / "a.png") < 0.5
    deep, chunk = CLEAN.astype(np.uint16) * 257 + 50, b"p\0\0" + zlib.compress(swapped_profile())
    (tmp_path / "b.png").write_bytes(png_with(deep_png(deep[..., ::-1]), b"iCCP", chunk))
    assert error(tmp_path / "b.png", deep) < 20


def test_linear_plates_keep_their_highlights_and_lose_their_faults(tmp_path):
    linear = np.full((8, 12, 3), [40, 20, 10], np.float32)
    cv2.imwrite(str(tmp_path / "a.hdr"), linear[..., ::-1])
    assert np.allclose(read_plate(tmp_path / "a.hdr").linear(), linear, rtol=0.02)
    linear[0, :3] = [[np.nan], [np.inf], [-1]]
    write_exr(tmp_path / "a.exr", linear)
    read = read_plate(tmp_path / "a.exr").linear()
    assert (read[1:] == linear[1:]).all() and np.isfinite(read).all() and read.min() == 0


def test_an_exr_is_framed_by_its_display_window(tmp_path):
    pixels = np.arange(6 * 8 * 3, dtype=np.float32).reshape(6, 8, 3)
    corners = np.array([[-2, 1], [5, 6], [0, 0], [3, 6]], np.int32)
    header = {"dataWindow": tuple(corners[:2]), "displayWindow": tuple(corners[2:])}
    OpenEXR.File(header, {"RGB": pixels}).write(str(tmp_path / "a.exr"))
    read = read_plate(tmp_path / "a.exr").linear()
    assert np.array_equal(read[1:], pixels[:, 2:6]) and not read[0].any()


def test_a_luminance_chroma_exr_is_decoded(tmp_path):
    grey = 0.2126 * 4 + 0.7152 * 2 + 0.0722 * 1
    values = {"Y": grey, "RY": 4 / grey - 1, "BY": 1 / grey - 1}
    channels = {name: np.full((4, 6), value, np.float32) for name, value in values.items()}
    OpenEXR.File({}, channels).write(str(tmp_path / "a.exr"))
    assert np.allclose(read_plate(tmp_path / "a.exr").linear(), [4, 2, 1])


def test_aces_primaries_become_rec_709(tmp_path):
    acescg = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
    red = np.full((4, 4, 3), [0.6131, 0.0702, 0.0206], np.float32)
    OpenEXR.File({"chromaticities": acescg}, {"RGB": red}).write(str(tmp_path / "a.exr"))
    assert read_plate(tmp_path / "a.exr").linear()[0, 0] == pytest.approx([1, 0, 0], abs=0.03)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".hdr", ".exr"])
def test_a_truncated_file_gets_one_line_that_names_it(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    noise = np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8)
    if suffix == ".exr":
        write_exr(path, noise.astype(np.float32))
    else:
        cv2.imwrite(str(path), noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(PanoError, match=rf"^.*cut{suffix}: .*(truncated|damaged).*$"):
        read_plate(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not a picture"),
        (b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 20000 +X 20000\n", "200 mega|damaged"),
        (b"BM" + struct.pack("<I4xIIiiHH24x", 0, 54, 40, 20000, 20000, 1, 24), "200 megapixels"),
    ],
)
def test_other_faults_name_their_cause(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(PanoError, match=cause):
        read_plate(tmp_path / "a.jpg")


SHOT_AT = {Base.ExifImageWidth: 3000, Base.ExifImageHeight: 2000}
HALF_FRAME = {Base.FocalPlaneXResolution: 3000 / 1.8, Base.FocalPlaneResolutionUnit: 3}


@pytest.mark.parametrize(
    ("tags", "size", "hfov"),
    [
        ({Base.FocalLengthIn35mmFilm: 18}, (300, 200), 90),
        ({Base.FocalLengthIn35mmFilm: 12, **SHOT_AT}, (200, 300), 90),
        ({Base.FocalLength: 9, **SHOT_AT, **HALF_FRAME}, (300, 200), 90),
        ({Base.FocalLength: 9}, (300, 200), None),
        ({Base.FocalLengthIn35mmFilm: 0}, (300, 200), None),
        ({Base.FocalLengthIn35mmFilm: 1}, (300, 200), None),
        ({Base.FocalLengthIn35mmFilm: "wide"}, (300, 200), None),
        ({Base.FocalLengthIn35mmFilm: 18, **SHOT_AT}, (200, 200), None),
    ],
)
def test_exif_gives_a_field_of_view_only_when_it_can_be_trusted(tags, size, hfov):
    assert hfov_from_exif(tags, *size) == pytest.approx(hfov)


def test_the_exif_lens_is_read_from_a_file(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = 18
    Image.fromarray(CLEAN).save(tmp_path / "a.jpg", exif=exif)
    assert read_plate(tmp_path / "a.jpg").exif_hfov_deg == pytest.approx(90)


def fspy(camera, axes=(0, 1, 2), signs=(1, 1, 1)):
    """A project whose camera stands 150 cm up."""
    right, forward, up = camera.axes.tolist()
    rows = np.array([right, up, np.negative(forward), [20, 30, 150]]).T[list(axes)]
    solved = {
        "imageWidth": camera.width,
        "imageHeight": camera.height,
        "horizontalFieldOfView": 2 * np.arctan(max(camera.width, camera.height) / 2 / camera.focal),
        "principalPoint": {"x": 0.2, "y": -0.1},
        "cameraTransform": {"rows": [*(rows.T * signs).T.tolist(), [0, 0, 0, 1]]},
    }
    scale = {"referenceDistanceUnit": "Centimeters", "referenceDistanceAxis": "xAxis"}
    state = json.dumps({"cameraParameters": solved, "calibrationSettingsBase": scale}).encode()
    picture = io.BytesIO()
    Image.fromarray(CLEAN).resize((camera.width, camera.height)).save(picture, "PNG")
    return HEADER.pack(b"fspy", 1, len(state), picture.tell()) + state + picture.getvalue()


@pytest.mark.parametrize("up", [{}, {"axes": (0, 2, 1), "signs": (1, 1, -1)}], ids=["z", "y"])
@pytest.mark.parametrize(("size", "centre"), [((60, 40), (36, 23)), ((40, 60), (26, 33))])
def test_an_fspy_project_gives_its_camera_scale_and_shift(tmp_path, up, size, centre):
    (tmp_path / "a.fspy").write_bytes(fspy(Camera(*size, 70, -20, 5, yaw_deg=33), **up))
    plate = read_plate(tmp_path / "a.fspy")
    camera = plate.camera
    assert (camera.hfov_deg, camera.pitch_deg, camera.roll_deg) == pytest.approx((70, -20, 5))
    assert camera.principal_point == pytest.approx(centre)
    assert (plate.size, plate.camera_height) == (size, pytest.approx(1.5))


@given(
    st.integers(0, 600), st.integers(0, 12), st.sampled_from([b"", b"null", b"1e999", b'"', b"[]"])
)
def test_a_damaged_fspy_project_gives_a_camera_or_a_clear_error(start, length, junk):
    content = fspy(Camera(60, 40, 70))
    try:
        project = parse_project(content[:start] + junk.ljust(length) + content[start + length :])
    except PanoError as fault:
        assert "fSpy" in str(fault)
    else:
        assert project.camera is None or np.isfinite(project.camera.axes).all()

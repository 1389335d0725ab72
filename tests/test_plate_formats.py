"""Each way of saving a picture gives the clean file's plate, or a message that names the cause."""

import json
import struct
import zlib
from pathlib import Path

import bpy
import cv2
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_linear, to_srgb
from pano_extrapolate.core.imaging.standards import from_cicp
from pano_extrapolate.core.io.files import write_exr
from pano_extrapolate.core.io.png import write_png
from pano_extrapolate.core.plate import is_picture, read_plate
from pano_extrapolate.core.plate.bars import Bars, find_bars
from pano_extrapolate.core.plate.fspy import HEADER
from pano_extrapolate.core.plate.openimageio import library
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base
from test_plate import CLEAN, STORED, fspy, swapped_profile

LIGHT = to_linear(CLEAN)
DEEP = CLEAN.astype(np.uint16) * 257
# From Rec. 709, as ITU-R BT.2087 and the ACES documents print them.
TO_REC_2020 = np.array([[6274, 3293, 433], [691, 9195, 114], [164, 880, 8956]]) / 1e4
TO_ACESCG = np.array([[6131, 3395, 474], [702, 9164, 135], [206, 1096, 8698]]) / 1e4


def error(path, expected=CLEAN):
    """The mean difference in 8-bit codes, as the networks see the plate."""
    plate = read_plate(path)
    assert plate.size == expected.shape[1::-1]
    return np.abs(255 * plate.srgb(plate.size) - expected).mean()


def sixteen_bits(signal):
    return np.rint(65535 * signal).astype(np.uint16)


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    scene = light * 0.26496
    high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


def profile_with_curve(curve_tag):
    """sRGB's primaries, with this tag as each channel's curve."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for name in (b"rTRC", b"gTRC", b"bTRC"):
        struct.pack_into(">II", profile, profile.index(name) + 4, len(profile), len(curve_tag))
    profile += curve_tag
    struct.pack_into(">I", profile, 0, len(profile))
    return bytes(profile)


def save(path, pixels, profile=None, **attributes):
    oiio = library()
    spec = oiio.ImageSpec(
        *pixels.shape[1::-1], pixels.shape[2], pixels.dtype.name.replace("float32", "float")
    )
    for name, value in attributes.items():
        spec.attribute(name, value)
    if profile:
        spec.attribute("ICCProfile", f"uint8[{len(profile)}]", np.frombuffer(profile, np.uint8))
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec) and output.write_image(np.ascontiguousarray(pixels))
    output.close()
    return path


PLAIN_FORMATS = ("BMP", "IRIS", "PNG", "JPEG", "JPEG2000", "TARGA", "TARGA_RAW", "TIFF", "WEBP")
DEEP_FORMATS = {"PNG": 16, "TIFF": 16, "DPX": 10, "CINEON": 10, "JPEG2000": 12, "OPEN_EXR": 16}


@pytest.mark.parametrize(
    ("name", "depth"), [*((name, 8) for name in PLAIN_FORMATS), *DEEP_FORMATS.items(), ("HDR", 32)]
)
def test_each_format_that_blender_writes_is_read_without_a_suffix(tmp_path, name, depth):
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.view_settings.view_transform = "Standard"
    scene.render.image_settings.file_format = name
    scene.render.image_settings.quality = 98
    scene.render.image_settings.color_depth = str(depth)
    image = bpy.data.images.new("clean", *CLEAN.shape[1::-1], float_buffer=True)
    image.pixels.foreach_set(cv2.cvtColor(LIGHT[::-1], cv2.COLOR_RGB2RGBA).ravel())
    image.save_render(str(tmp_path / "packed"))
    assert error(tmp_path / "packed") < 2


@pytest.mark.parametrize("suffix", ["tga", "sgi", "dpx", "jp2", "bmp", "ppm", "png", "tif"])
def test_a_truncated_file_of_any_format_is_refused(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 65536, (96, 96, 3), np.uint16)
    path = save(tmp_path / f"cut.{suffix}", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(PanoError, match=rf"cut.{suffix}: .*damaged"):
        read_plate(path)


def test_a_lab_tiff_is_refused_by_name(tmp_path):
    Image.new("LAB", (8, 8)).save(tmp_path / "a.tif")
    with pytest.raises(PanoError, match="Lab"):
        read_plate(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["AVIF", "DDS", "MPO", "PPM"])
def test_formats_that_blender_only_opens(tmp_path, kind):
    Image.fromarray(CLEAN).save(tmp_path / "a", kind)
    assert error(tmp_path / "a") < 3


@pytest.mark.parametrize("pixels", [CLEAN, DEEP], ids=["8", "16"])
def test_a_photoshop_file(tmp_path, pixels):
    height, width, _ = pixels.shape
    header = struct.pack(">4sH6xHIIHH14x", b"8BPS", 1, 3, height, width, 8 * pixels.itemsize, 3)
    planes = np.moveaxis(pixels, 2, 0).astype(pixels.dtype.newbyteorder(">"))
    (tmp_path / "a.psd").write_bytes(header + planes.tobytes())
    assert error(tmp_path / "a.psd") < 0.01


@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("pixels", [CLEAN, DEEP, LIGHT], ids=["8", "16", "float"])
def test_a_tiff_of_any_depth_and_layout(tmp_path, pixels, planes):
    path = save(tmp_path / "a.tif", STORED[6](pixels), planarconfig=planes, Orientation=6)
    assert error(path) < 0.01


@pytest.mark.parametrize("mode", ["CMYK", "P", "L", "1", "YCbCr", "RGBA"])
def test_a_tiff_in_any_colour_model(tmp_path, mode):
    picture = Image.fromarray(CLEAN).convert(mode)
    if mode == "RGBA":
        picture.putalpha(100)
    picture.save(tmp_path / "a.tif", compression="jpeg" if mode == "YCbCr" else None)
    assert error(tmp_path / "a.tif", np.asarray(picture.convert("RGB"))) < 3


def test_a_tiff_gives_its_lens(tmp_path):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 18}
    Image.fromarray(CLEAN).save(tmp_path / "a.tif", exif=exif.tobytes())
    assert read_plate(tmp_path / "a.tif").exif_hfov_deg == pytest.approx(90)


@pytest.mark.parametrize(
    ("signal", "chunks"),
    [
        (pq(LIGHT @ TO_REC_2020.T), {b"cICP": bytes([9, 16, 0, 1])}),
        (hlg(LIGHT @ TO_REC_2020.T), {b"cICP": bytes([9, 18, 0, 1])}),
        ((16 + 219 * to_srgb(LIGHT)) / 255, {b"cICP": bytes([1, 13, 0, 0])}),
        (LIGHT, {b"cICP": bytes([1, 8, 0, 1]), b"gAMA": (45455).to_bytes(4)}),
        (LIGHT, {b"gAMA": (100_000).to_bytes(4)}),
        (LIGHT ** (1 / 1.8), {b"gAMA": (55556).to_bytes(4)}),
        (to_srgb(LIGHT), {b"gAMA": (45455).to_bytes(4)}),
        (to_srgb(LIGHT), {b"gAMA": (100_000).to_bytes(4), b"sRGB": b"\0"}),
        (
            LIGHT @ TO_REC_2020.T,
            {
                b"gAMA": (100_000).to_bytes(4),
                b"cHRM": struct.pack(">8I", 31270, 32900, 70800, 29200, 17000, 79700, 13100, 4600),
            },
        ),
    ],
)
def test_a_pngs_colour_chunks_are_applied_at_both_depths(tmp_path, signal, chunks):
    write_png(tmp_path / "deep.png", sixteen_bits(signal), chunks)
    write_png(tmp_path / "shallow.png", np.rint(255 * signal).astype(np.uint8), chunks)
    assert error(tmp_path / "deep.png") < 0.1 and error(tmp_path / "shallow.png") < 1.5


def with_colour_box(content, primaries, transfer):
    start = content.index(b"colrnclx") + 8
    return content[:start] + struct.pack(">HH", primaries, transfer) + content[start + 4 :]


def test_an_avifs_colour_box_is_applied(tmp_path):
    path = tmp_path / "a.avif"
    Image.fromarray(np.rint(255 * pq(LIGHT @ TO_REC_2020.T)).astype(np.uint8)).save(
        path, quality=99
    )
    path.write_bytes(with_colour_box(path.read_bytes(), 9, 16))
    assert error(path) < 4


def test_a_ten_bit_pq_heic():
    """It holds `pq(LIGHT @ TO_REC_2020.T)`, through pillow-heif, as pi-heif cannot write."""
    assert error(Path(__file__).parent / "data/pq.heic") < 2


def test_an_hdr_signal_keeps_its_highlights(tmp_path):
    write_png(tmp_path / "a.png", sixteen_bits(pq(8 * LIGHT)), {b"cICP": bytes([1, 16, 0, 1])})
    assert np.allclose(read_plate(tmp_path / "a.png").linear(), 8 * LIGHT, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("lin_ap1_scene", LIGHT @ TO_ACESCG.T),
        ("lin_rec2020_scene", LIGHT @ TO_REC_2020.T),
        ("srgb_rec709_display", CLEAN / 255),
        ("data", LIGHT),
    ],
)
def test_an_exrs_interop_id_is_applied(tmp_path, name, pixels):
    write_exr(tmp_path / "a.exr", pixels.astype(np.float32), tags={"colorInteropID": name})
    assert error(tmp_path / "a.exr") < 0.1


def test_an_unknown_colour_space_is_named(tmp_path):
    write_exr(tmp_path / "a.exr", LIGHT, tags={"colorInteropID": "ocio:acescct_ap1_scene"})
    with pytest.raises(PanoError, match="acescct_ap1_scene"):
        read_plate(tmp_path / "a.exr")


def test_a_log_dpx_is_decoded_by_kodaks_curve(tmp_path):
    codes = np.full((8, 8, 3), [95, 468, 685]) / 1023  # black, middle grey and white
    path = save(tmp_path / "a.dpx", sixteen_bits(codes), **{"oiio:ColorSpace": "KodakLog"})
    assert read_plate(path).linear()[0, 0] == pytest.approx([0, 0.18, 1], abs=0.003)


@pytest.mark.parametrize(("aspect", "stored"), [(2.0, (48, 64)), (0.5, (96, 32))])
@pytest.mark.parametrize("suffix", ["exr", "tif", "png", "jpg"])
def test_squeezed_pixels_are_made_square(tmp_path, suffix, aspect, stored):
    path = tmp_path / f"a.{suffix}"
    squeezed = cv2.resize(CLEAN, stored, interpolation=cv2.INTER_AREA)
    if suffix == "exr":
        OpenEXR.File({"pixelAspectRatio": aspect}, {"RGB": to_linear(squeezed)}).write(str(path))
    else:
        Image.fromarray(squeezed).save(path, dpi=(100, 100 * aspect), quality=98)
    assert error(path) < 3


@pytest.mark.parametrize(
    ("curve", "exponent"),
    [
        (b"curv" + struct.pack(">4xI", 0), 1),
        (b"curv" + struct.pack(">4xIH2x", 1, 461), 461 / 256),
        (b"para" + struct.pack(">4xH2xi", 0, 65536), 1),
        (b"para" + struct.pack(">4xH2x3i", 1, 2 * 65536, 65536, 0), 2),
        (b"curv" + struct.pack(">4xI2H", 2, 0, 65535), 1),
    ],
)
def test_a_ramp_with_a_sixteen_bit_profile_stays_smooth(tmp_path, curve, exponent):
    ramp = np.tile(np.linspace(0, 1, 1024)[:, None], (2, 1, 3))
    codes = sixteen_bits(to_linear(sixteen_bits(ramp)) ** (1 / exponent))
    plate = read_plate(save(tmp_path / "a.tif", codes, profile_with_curve(curve)))
    assert np.abs(plate.pixels / 65535 - ramp).max() < 0.1 / 255


@pytest.mark.parametrize("profile", [swapped_profile(), profile_with_curve(b"curv" + bytes(8))])
def test_a_profile_is_applied_as_little_cms_applies_it(tmp_path, profile):
    picture = Image.fromarray(CLEAN)
    picture.save(tmp_path / "a.png", icc_profile=profile)
    (tmp_path / "a.icc").write_bytes(profile)
    srgb = ImageCms.createProfile("sRGB")
    expected = ImageCms.profileToProfile(picture, str(tmp_path / "a.icc"), srgb)
    assert error(tmp_path / "a.png", np.asarray(expected)) < 0.1


def test_a_grey_profile_is_applied(tmp_path):
    profile = profile_with_curve(b"curv" + bytes(8)).replace(b"rTRC", b"kTRC")
    chunks = {b"iCCP": b"grey\0\0" + zlib.compress(profile.replace(b"RGB ", b"GRAY"))}
    write_png(tmp_path / "a.png", sixteen_bits(LIGHT), chunks)
    assert error(tmp_path / "a.png") < 0.1


@given(st.sampled_from([1, 9, 12]), st.sampled_from([4, 8, 13]), st.integers(0, 1000))
def test_encoding_undoes_decoding(primaries, transfer, seed):
    codes = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    encoding = from_cicp(primaries, transfer)
    assert np.array_equal(encoding.encode(encoding.decode(codes), np.uint8), codes)


@pytest.mark.parametrize("name", ["a.dng", "A.NEF", "preview.tif"])
def test_a_raw_files_preview_is_not_taken_for_the_photo(tmp_path, name):
    tags = {Base.NewSubfileType: 1} if name == "preview.tif" else {}
    Image.fromarray(CLEAN).save(tmp_path / name, "TIFF", tiffinfo=tags)
    with pytest.raises(PanoError, match="camera raw"):
        read_plate(tmp_path / name)


@pytest.mark.parametrize("head", [b"\0\0\0\x18ftypcrx \0\0\0\1", b"FUJIFILMCCD-RAW ", b"IIU\0"])
def test_raw_is_refused_under_any_name(tmp_path, head):
    (tmp_path / "a.jpg").write_bytes(head + bytes(100))
    with pytest.raises(PanoError, match="camera raw"):
        read_plate(tmp_path / "a.jpg")


def test_pictures_are_told_from_other_files_by_name_or_content(tmp_path):
    pictures = ["a.HIF", "b.jfif", "c.mpo", "d.tga", "e.CR3"]
    for name in [*pictures, "a.xmp", "notes.txt"]:
        (tmp_path / name).write_text("text", encoding="utf-8")
    Image.fromarray(CLEAN).save(tmp_path / "f.download", "JPEG")
    found = sorted(path.name for path in tmp_path.iterdir() if is_picture(path))
    assert found == [*pictures, "f.download"]


def with_bars(pixels, bars, level=0):
    sides = (bars.top, bars.bottom), (bars.left, bars.right), (0, 0)
    return np.pad(pixels, sides, constant_values=level)


@pytest.mark.parametrize("level", [0, 16, 255])
@pytest.mark.parametrize("bars", [Bars(0, 13, 0, 14), Bars(21, 0, 21, 0), Bars(9, 11, 9, 11)])
def test_bars_are_set_aside(tmp_path, bars, level):
    framed = Image.fromarray(with_bars(CLEAN, bars, level))
    framed.save(tmp_path / "a.png")
    plate = read_plate(tmp_path / "a.png", inside_bars=True)
    assert plate.bars == bars and np.array_equal(plate.pixels, CLEAN)
    assert read_plate(tmp_path / "a.png").size == framed.size
    framed.save(tmp_path / "a.jpg", quality=80)
    assert np.allclose(read_plate(tmp_path / "a.jpg", inside_bars=True).bars, bars, atol=2)


def test_subtitles_do_not_hide_a_bar():
    framed = with_bars(CLEAN, Bars(0, 20, 0, 20))
    cv2.putText(framed, "Hello", (25, 100), cv2.FONT_HERSHEY_PLAIN, 1, (255, 255, 255))
    assert find_bars(framed) == Bars(0, 20, 0, 20)


def test_darkness_in_the_scene_is_no_bar():
    night_sky = with_bars(CLEAN, Bars(top=20))
    fade = np.clip(2 - np.abs(np.linspace(-2.4, 2.4, 256)), 0, 1)[:, None, None]
    vignette = (cv2.resize(CLEAN, (96, 256)) * fade).astype(np.uint8)
    for pixels in (night_sky, vignette, np.zeros_like(CLEAN), CLEAN[:1, :1]):
        assert not any(find_bars(pixels))


@given(st.builds(Bars, *[st.integers(0, 20)] * 4))
def test_a_pixel_has_the_same_ray_with_and_without_the_bars(bars):
    frame = Camera(96, 64, 70, -10, 4, shift_x=0.1)
    inside = bars.inside(frame)
    assert np.allclose(inside.rays(), frame.rays()[bars.window(CLEAN)], atol=1e-5)
    assert np.allclose(bars.around(inside).rays(), frame.rays(), atol=1e-5)


def edited_project(edit):
    content = fspy(Camera(60, 40, 70))
    _, _, state_size, picture_size = HEADER.unpack_from(content)
    state = json.loads(content[HEADER.size :][:state_size])
    edit(state)
    text = json.dumps(state).encode()
    return HEADER.pack(b"fspy", 1, len(text), picture_size) + text + content[-picture_size:]


def test_a_project_from_an_early_fspy_gives_its_picture(tmp_path):
    (tmp_path / "a.fspy").write_bytes(edited_project(lambda state: state.pop("cameraParameters")))
    plate = read_plate(tmp_path / "a.fspy")
    assert plate.size == (60, 40) and plate.camera is None


def test_a_reference_distance_that_cannot_be_used_is_explained(tmp_path):
    def raise_origin(state):
        state["cameraParameters"]["cameraTransform"]["rows"][2][3] = -100

    (tmp_path / "a.fspy").write_bytes(edited_project(raise_origin))
    plate = read_plate(tmp_path / "a.fspy")
    assert plate.camera.hfov_deg == pytest.approx(70) and plate.camera_height is None
    assert "not below the camera" in plate.notes[0]

"""One reader for each family of formats, chosen by the file's first bytes, not by its name."""

import io
import re
import struct
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
import OpenEXR
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from ..arrays import Array
from ..errors import PanoError
from ..imaging.colour import from_primaries
from ..io.files import read_exr
from .exif import hfov_from_exif
from .fspy import parse_project
from .plate import Plate

MOST_PIXELS = 201_000_000  # 200 megapixels, as phone sensors round it
BRIGHTEST = 1e6
PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "BMP")
SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".bmp")
) | {".exr", ".hdr", ".fspy"}

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `_check_size` has our own limit


def _check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise PanoError(f"{width}x{height} is past the limit of 200 megapixels")


def _decode_deep(content: bytes) -> NDArray[Any]:
    """Upright RGB at the file's own depth, which Pillow would cut to 8 bits."""
    bgr = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise OSError("its pixels cannot be decoded")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _linear(pixels: Array) -> Plate:
    rgb = pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)
    return Plate(np.clip(np.nan_to_num(rgb, copy=False), 0, BRIGHTEST))


def _as_srgb(picture: Image.Image, profile: bytes | None) -> NDArray[np.uint8]:
    if not profile:
        return np.asarray(picture.convert("RGB"))
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    mode = {"GRAY": "L", "CMYK": "CMYK"}.get(source.profile.xcolor_space.strip(), "RGB")
    target, intent = ImageCms.createProfile("sRGB"), ImageCms.Intent.RELATIVE_COLORIMETRIC
    return np.asarray(
        ImageCms.profileToProfile(picture.convert(mode), source, target, intent, "RGB")
    )


def _deep_as_srgb(codes: NDArray[np.uint16], profile: bytes | None) -> NDArray[np.uint16]:
    """Pillow converts profiles in 8 bits, so the finer part of each code is carried across."""
    if not profile:
        return codes
    coarse = cv2.convertScaleAbs(codes, alpha=1 / 257)
    change = _as_srgb(Image.fromarray(coarse), profile).astype(np.int32) - coarse
    return np.clip(codes + 257 * change, 0, 65535).astype(np.uint16)


def _check_heif_is_whole(file: BinaryIO) -> None:
    """libheif fills a truncated file's missing tiles with black, and says nothing."""
    position, end = 0, file.seek(0, io.SEEK_END)
    while position + 16 <= end:
        file.seek(position)
        size, wide_size = struct.unpack(">I4xQ", file.read(16))
        position += max(8, {0: end - position, 1: wide_size}.get(size, size))
    if position > end:
        raise OSError(f"{position - end} bytes are missing")


def _read_photo(file: BinaryIO) -> Plate:
    picture = Image.open(file, formats=PILLOW_FORMATS)
    _check_size(*picture.size)
    if picture.format == "HEIF":
        _check_heif_is_whole(file)
    layout = str(picture.tile[:1]) if picture.format in ("PNG", "TIFF") else ""
    profile, tags = picture.info.get("icc_profile"), picture.getexif().get_ifd(ExifTags.IFD.Exif)
    if re.search(";(16|32)", layout):
        file.seek(0)
        pixels = _decode_deep(file.read())
        if pixels.dtype != np.uint16:
            return _linear(pixels.astype(np.float32))
        pixels = _deep_as_srgb(pixels, profile)
    else:
        ImageOps.exif_transpose(picture, in_place=True)
        pixels = _as_srgb(picture, profile)
    return Plate(pixels, hfov_from_exif(tags, pixels.shape[1], pixels.shape[0]))


def _read_openexr(file: BinaryIO) -> Plate:
    """The display window: overscan is cut off, and what a cropped file leaves out is black."""
    with OpenEXR.File(file.name, header_only=True) as exr:
        header = exr.header()
        data, frame = (np.array(header[name], int) for name in ("dataWindow", "displayWindow"))
        primaries = header.get("chromaticities")
    for low, high in (data, frame):
        _check_size(*(high - low + 1).tolist())
    pixels = _linear(read_exr(Path(file.name))).pixels
    if (data != frame).any():
        move, size = np.column_stack([np.eye(2), data[0] - frame[0]]), frame[1] - frame[0] + 1
        pixels = cv2.warpAffine(pixels, move, size.tolist(), flags=cv2.INTER_NEAREST)
    return _linear(from_primaries(pixels, primaries)) if primaries else Plate(pixels)


def _read_radiance(file: BinaryIO) -> Plate:
    if size := re.search(rb"\n[-+]Y (\d+) [-+]X (\d+)\n", file.read(65536)):
        _check_size(int(size[2]), int(size[1]))
    file.seek(0)
    return _linear(_decode_deep(file.read()))


def _read_fspy(file: BinaryIO) -> Plate:
    project = parse_project(file.read())
    plate = _read_photo(io.BytesIO(project.picture))
    camera = project.camera and project.camera.resized(*plate.size)
    return replace(plate, camera=camera, camera_height=project.camera_height)


READERS: dict[bytes, Callable[[BinaryIO], Plate]] = {
    b"v/1\x01": _read_openexr,
    b"#?RA": _read_radiance,
    b"#?RG": _read_radiance,
    b"fspy": _read_fspy,
}


def read_plate(path: Path) -> Plate:
    """Raises `PanoError`, naming the file and the cause, if it cannot be read whole."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if not (magic := file.read(4)):
                raise PanoError("the file is empty")
            file.seek(0)
            return READERS.get(magic, _read_photo)(file)
    except PanoError as error:
        cause = str(error)
    except UnidentifiedImageError:
        cause = (
            "not a picture in a known format (camera raw and floating-point TIFF are not), "
            "or damaged at its start"
        )
    except Exception as error:  # each decoder has its own exceptions
        detail = " ".join(str(error).split())
        cause = getattr(error, "strerror", None) or f"the file is truncated or damaged ({detail})"
    raise PanoError(f"{path}: {cause}")

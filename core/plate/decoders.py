"""A decoder for each family of formats. Libraries read the pixels; these gather the tags."""

import io
import re
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import imageio.v3 as imageio
import numpy as np
import OpenEXR
from PIL import Image

from ..errors import PanoError
from ..imaging.colour import REC_709, srgb_curve
from ..imaging.encoding import LINEAR, Encoding, linear_curve
from ..imaging.standards import INTEROP_UNDECLARED, from_cicp, from_interop_id, gamma_curve
from ..io import png
from ..io.files import read_exr_with_alpha
from .openimageio import decode_with_openimageio
from .stored import Stored, check_size, split_alpha
from .tags import read_tags

PNG_BIT_DEPTH = 8  # its place in the header chunk
PNG_FIXED_POINT_ONE = 100_000
AVIF_HEADER_BYTES = 65536

Image.MAX_IMAGE_PIXELS = None  # `check_size` has our own limit


def _aspect_of(density_x: float, density_y: float) -> float:
    """From pixels to the inch or metre. Programs disagree on which way a unitless ratio goes."""
    return density_y / density_x if density_x > 0 and density_y > 0 else 1.0


def decode_photo(path: Path) -> Stored:
    """The 8-bit formats. Of a file with several pictures, the first."""
    reader: Any  # imageio's types leave out each plugin's own options
    with path.open("rb") as file, imageio.imopen(file, "r", plugin="pillow") as reader:
        height, width = reader.properties(index=0).shape[:2]
        check_size(width, height)
        info = reader.metadata(index=0, exclude_applied=False)
        mode = None if info["mode"] in ("RGB", "CMYK") else "RGBA"
        pixels = reader.read(index=0, mode=mode, writeable_output=False)
    pixels, alpha = split_alpha(pixels) if mode else (pixels, None)
    return Stored(
        pixels,
        alpha=alpha,
        profile=info.get("icc_profile"),
        orientation=info.get("Orientation", 1),
        pixel_aspect=_aspect_of(*info.get("dpi", (0, 0))),
        tags=read_tags(info.get("exif")),
    )


def _png_encoding(chunks: dict[bytes, bytes]) -> Encoding | None:
    """By the standard's order of precedence. None leaves it to the profile, or to sRGB."""
    if b"cICP" in chunks:
        gamut, transfer, _, full_range = chunks[b"cICP"]
        return from_cicp(gamut, transfer, bool(full_range))
    if b"iCCP" in chunks or b"sRGB" in chunks or not int.from_bytes(chunks.get(b"gAMA", b"")):
        return None
    exponent = PNG_FIXED_POINT_ONE / int.from_bytes(chunks[b"gAMA"])
    curve = srgb_curve if abs(exponent - 2.2) < 0.03 else gamma_curve(exponent)  # as it is meant
    primaries = list(REC_709)
    if any(chunks.get(b"cHRM", b"")):
        white_first = np.frombuffer(chunks[b"cHRM"], ">u4") / PNG_FIXED_POINT_ONE
        primaries = np.roll(white_first, -2).tolist()
    declared = {kind: data for kind, data in chunks.items() if kind in (b"gAMA", b"cHRM")}
    return Encoding.of(curve, primaries, declared)


def _decode_deep_png(path: Path, chunks: dict[bytes, bytes]) -> Stored:
    """imageio would cut it to 8 bits."""
    _name, _, packed_profile = chunks.get(b"iCCP", b"").partition(b"\0\0")
    density_x, density_y, has_unit = struct.unpack(">II?", chunks.get(b"pHYs", bytes(9)))
    tags = read_tags(chunks.get(b"eXIf"))
    decoded = decode_with_openimageio(path, "png")
    return Stored(
        decoded.pixels,
        alpha=decoded.alpha,
        profile=zlib.decompress(packed_profile) if packed_profile else None,
        orientation=tags.orientation,
        pixel_aspect=_aspect_of(density_x, density_y) if has_unit else 1.0,
        tags=tags,
    )


def decode_png(path: Path) -> Stored:
    with path.open("rb") as file:
        chunks = png.read_chunks(file)
    is_deep = chunks[b"IHDR"][PNG_BIT_DEPTH] > 8
    stored = _decode_deep_png(path, chunks) if is_deep else decode_photo(path)
    return replace(stored, encoding=_png_encoding(chunks))


def decode_tiff(path: Path) -> Stored:
    with path.open("rb") as file:
        return replace(decode_with_openimageio(path, "tiff"), tags=read_tags(file))


def decode_avif(path: Path) -> Stored:
    """Pillow does not report the colour box. The first is the main picture's."""
    stored = decode_photo(path)
    with path.open("rb") as file:
        box = re.search(rb"colrnclx\0(.)\0(.)", file.read(AVIF_HEADER_BYTES), re.DOTALL)
    if stored.profile or not box:
        return stored
    return replace(stored, encoding=from_cicp(ord(box[1]), ord(box[2])))


def _check_heif_is_whole(path: Path) -> None:
    """libheif fills a truncated file's missing tiles with black, and says nothing."""
    with path.open("rb") as file:
        position = 0
        end = file.seek(0, io.SEEK_END)
        while position + 16 <= end:
            file.seek(position)
            size, wide_size = struct.unpack(">I4xQ", file.read(16))
            position += max(8, {0: end - position, 1: wide_size}.get(size, size))
    if position > end:
        raise OSError(f"{position - end} bytes are missing")


def decode_heif(path: Path) -> Stored:
    """libheif turns it upright."""
    try:
        import pi_heif
    except ModuleNotFoundError as error:
        raise PanoError(
            "HEIC needs pi-heif, which is built for Python 3.14 and earlier: "
            "use one of those, or save the photo as a JPEG"
        ) from error
    _check_heif_is_whole(path)
    heif = pi_heif.open_heif(path, convert_hdr_to_8bit=False)
    check_size(*heif.size)
    pixels, alpha = split_alpha(np.array(heif))
    named = heif.info.get("nclx_profile")
    profile = heif.info.get("icc_profile")
    encoding = None
    if named and not profile:
        encoding = from_cicp(named["color_primaries"], named["transfer_characteristics"])
    tags = read_tags(heif.info.get("exif"))
    return Stored(pixels, encoding, profile, tags=tags, alpha=alpha)


def _openexr_encoding(header: dict[str, Any]) -> Encoding:
    if header.get("colorInteropID", "") not in INTEROP_UNDECLARED:
        return from_interop_id(header["colorInteropID"])
    if "chromaticities" in header:
        return Encoding.of(linear_curve, header["chromaticities"])
    return LINEAR


def decode_openexr(path: Path) -> Stored:
    """The display window: overscan is cut off, and what a cropped file leaves out is black."""
    with OpenEXR.File(str(path), header_only=True) as exr:
        header = dict(exr.header())
    data, frame = (np.array(header[name], int) for name in ("dataWindow", "displayWindow"))
    for low, high in (data, frame):
        check_size(*(high - low + 1).tolist())
    pixels = read_exr_with_alpha(path)
    if (data != frame).any():
        move = np.column_stack([np.eye(2), data[0] - frame[0]])
        size = frame[1] - frame[0] + 1
        pixels = cv2.warpAffine(pixels, move, size.tolist(), flags=cv2.INTER_NEAREST)
    pixels, alpha = split_alpha(pixels)
    encoding = _openexr_encoding(header)
    if (curve := encoding.curves[0]) is not linear_curve:
        pixels = curve(np.maximum(pixels, 0)).astype(np.float32)
    return Stored(pixels, encoding, pixel_aspect=header.get("pixelAspectRatio", 1.0), alpha=alpha)

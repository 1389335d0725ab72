"""ICC profiles.

Pillow applies a profile in 8 bits, and clips to the target's gamut. So the usual kind, three curves
and a matrix, is read into an `Encoding`, which does neither. The other kinds are look-up tables.
"""

import io
import struct
import zlib
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from ..arrays import Array
from .encoding import SRGB, Curve, Encoding, linear_curve
from .standards import from_cicp, gamma_curve

HEADER_BYTES = 128
COLOUR_SPACE = slice(16, 20)  # of the header
FIXED_POINT_ONE = 65536
PILLOW_MODES = {b"GRAY": "L", b"CMYK": "CMYK"}


def _tags(profile: bytes) -> dict[bytes, bytes]:
    (count,) = struct.unpack_from(">I", profile, HEADER_BYTES)
    entries = struct.iter_unpack(">4sII", profile[HEADER_BYTES + 4 :][: 12 * count])
    return {name: profile[start : start + size] for name, start, size in entries}


def _parametric_curve(kind: int, numbers: list[float]) -> Curve:
    """The five formulas of `parametricCurveType`, as cases of the last, in the standard's names."""
    g, a, b, c, d, e, f = (*numbers, 0, 0, 0, 0, 0, 0)[:7]
    if kind == 0:
        return gamma_curve(g)
    if kind in (1, 2):
        c, d, e, f = 0, -b / a, c, c
    return lambda x: np.where(x >= d, np.maximum(a * x + b, 0) ** g + e, c * x + f)


def _curve(tag: bytes) -> Curve:
    if tag.startswith(b"para"):
        numbers = np.frombuffer(tag, ">i4", (len(tag) - 12) // 4, 12) / FIXED_POINT_ONE
        return _parametric_curve(int.from_bytes(tag[8:10]), numbers.tolist())
    samples = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
    if len(samples) < 2:  # none is the identity, and one is an exponent in 8.8 fixed point
        return gamma_curve(samples[0] / 256) if len(samples) else linear_curve
    return lambda signal: np.interp(signal, np.linspace(0, 1, len(samples)), samples / 65535)


def _to_xyz(tags: dict[bytes, bytes]) -> Array:
    columns = [np.frombuffer(tags[name], ">i4", 3, 8) for name in (b"rXYZ", b"gXYZ", b"bXYZ")]
    return np.column_stack(columns) / FIXED_POINT_ONE


def encoding_of(profile: bytes) -> Encoding | None:
    """None for a profile of look-up tables, such as a printer's."""
    tags = _tags(profile)
    if b"cicp" in tags and (named := from_cicp(*tags[b"cicp"][8:10])).is_hdr:
        return named
    if b"kTRC" in tags:  # a colour composite cannot be saved with a grey profile
        return Encoding.of(_curve(tags[b"kTRC"]))
    if b"rTRC" not in tags:
        return None
    srgb = _tags(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    matrix = np.linalg.solve(_to_xyz(srgb), _to_xyz(tags))
    red, green, blue = (_curve(tags[name]) for name in (b"rTRC", b"gTRC", b"bTRC"))
    chunks = {b"iCCP": b"ICC profile\0\0" + zlib.compress(profile)}
    return Encoding((red, green, blue), matrix.astype(np.float32), chunks)


def _through_tables(codes: NDArray[np.uint8], profile: bytes | None) -> NDArray[np.uint8]:
    mode = "CMYK" if codes.shape[2] == 4 else "RGB"
    height, width = codes.shape[:2]
    picture = Image.frombytes(mode, (width, height), codes.tobytes())
    if not profile:
        return np.asarray(picture.convert("RGB"))
    converted = ImageCms.profileToProfile(
        picture.convert(PILLOW_MODES.get(profile[COLOUR_SPACE], "RGB")),
        io.BytesIO(profile),
        ImageCms.createProfile("sRGB"),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        "RGB",
    )
    return np.asarray(converted)


def apply_profile(pixels: NDArray[Any], profile: bytes | None) -> tuple[NDArray[Any], Encoding]:
    """RGB or CMYK pixels as RGB, and its encoding. Without a profile that is sRGB."""
    is_rgb = pixels.shape[2] == 3
    if is_rgb and (encoding := encoding_of(profile) if profile else SRGB):
        return pixels, encoding
    if pixels.dtype.kind == "f":
        return pixels, SRGB
    coarse = cv2.convertScaleAbs(pixels, alpha=255 / np.iinfo(pixels.dtype).max)
    converted = _through_tables(coarse, profile)
    if is_rgb and pixels.dtype == np.uint16:  # carry the finer part of each code across
        change = converted.astype(np.int32) - coarse
        return np.clip(pixels + 257 * change, 0, 65535).astype(np.uint16), SRGB
    return converted, SRGB

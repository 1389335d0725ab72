"""Telling what a file is. Its first bytes decide, not its name."""

import re
from contextlib import suppress
from pathlib import Path

from ..errors import PanoError

HEAD_BYTES = 64
HEIF_BRANDS = rb"heic|heix|heim|heis|hevc|hevx|mif1|msf1"

# The first that matches names the format. Targa, and some rare formats, have no signature.
SIGNATURES = {
    "raw": rb"II\*\0....CR|....ftypcrx |FUJIFILM|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb|II....HEAPCCDR",
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
    "bmp": rb"BM....\0\0\0\0",
    "avif": rb"....ftyp(....)*?avi[fs]",
    "heif": rb"....ftyp(" + HEIF_BRANDS + rb")",
    "openexr": rb"v/1\x01",
    "fspy": rb"fspy",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "hdr": rb"#\?R",
    "dpx": rb"SDPX|XPDS",
    "cineon": rb"\x80\x2a\x5f\xd7|\xd7\x5f\x2a\x80",
    "jpeg2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "jpegxl": rb"\0\0\0\x0cJXL |\xff\x0a",
    "psd": rb"8BPS",
    "dds": rb"DDS \x7c",
    "sgi": rb"\x01\xda[\0\1][\1\2]",
}

# By FFmpeg's name for the container. Some stills share the first, so they are looked for before.
MOVIE_SIGNATURES = {
    "mov": rb"....(ftyp|moov|mdat|wide|free)",
    "matroska": rb"\x1aE\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "mxf": rb"\x06\x0e\x2b\x34",
    "mpegts": rb"(....)?G@[\0\x11]",
}

# Most raw files are TIFFs by their first bytes, and hold a small preview that would be read.
RAW_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in """3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf
    raw rw2 rwl sr2 srf srw x3f""".split()  # noqa: SIM905
)
SUFFIXES = RAW_SUFFIXES | frozenset(
    f".{suffix}"
    for suffix in """avif bmp bw cin dds dib dpx exr fspy gif hdr heic heif hif j2c j2k jfif jp2 jpe
    jpeg jpg jxl mpo pbm pdd pfm pgm pic png pnm ppm psb psd rgb rgba sgi tga tif tiff tx
    webp""".split()  # noqa: SIM905
)


def raw_refusal() -> PanoError:
    return PanoError("it is a camera raw file: develop it first, and save it as TIFF, EXR or JPEG")


def _first_match(path: Path, signatures: dict[str, bytes]) -> str | None:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    matches = (name for name, start in signatures.items() if re.match(start, head, re.DOTALL))
    return next(matches, None)


def container_of(path: Path) -> str | None:
    """A key of `MOVIE_SIGNATURES`, or None if it is no movie that can be opened."""
    with suppress(OSError):
        return None if format_of(path) else _first_match(path, MOVIE_SIGNATURES)
    return None


def format_of(path: Path) -> str | None:
    """A key of `SIGNATURES`, or None."""
    name = _first_match(path, SIGNATURES)
    return "raw" if name in ("tiff", None) and path.suffix.lower() in RAW_SUFFIXES else name


def is_picture(path: Path) -> bool:
    """By its name or its content, whether or not it can be read: a folder must not pass it by."""
    with suppress(OSError):
        return path.suffix.lower() in SUFFIXES or format_of(path) is not None
    return False

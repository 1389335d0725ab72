"""The deep and the film formats, through the library that Blender itself opens them with."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import PanoError
from ..imaging.encoding import LINEAR, Encoding
from ..imaging.standards import cineon_curve, kodak_log_curve
from .formats import raw_refusal
from .stored import Stored, check_size, split_alpha

OPTIONS = {"oiio:UnassociatedAlpha": 1}  # a photo's alpha must not darken its colours
TIFF_CMYK = 5  # photometric interpretations
TIFF_LAB = (8, 9, 10)
TIFF_SENSOR_DATA = (32803, 34892)
TIFF_IS_PREVIEW = 1  # a bit of the subfile type
DPX_ENCODINGS = {
    "Linear": LINEAR,
    "Printing density": Encoding.of(kodak_log_curve),
    "Logarithmic": Encoding.of(kodak_log_curve),
}
CINEON = Encoding.of(cineon_curve)


@cache
def library() -> ModuleType:
    """Blender's own copy, as a second one in its process would clash with it.

    Blender's Python has it on its path. The bpy package holds it too, and can lend it without
    being imported, which would take seconds.
    """
    if not find_spec("OpenImageIO") and (bpy := find_spec("bpy")) and bpy.origin:
        # Once Blender has started, the name leads to a folder of scripts inside the package.
        for package in (folder for folder in Path(bpy.origin).parents if folder.name == "bpy"):
            sys.path += map(str, package.glob("*/python/lib/**/site-packages"))
            if sys.platform == "win32":
                os.add_dll_directory(str(package))
    try:
        return import_module("OpenImageIO")
    except ImportError as error:
        raise PanoError(
            f"this format needs OpenImageIO, which did not load ({error}): "
            "save it as an 8-bit PNG or an EXR, or use a Blender from blender.org"
        ) from error


@contextmanager
def _opened(path: Path, kind: str | None, options: dict[str, int]) -> Iterator[Any]:
    oiio = library()
    config = oiio.ImageSpec()
    for name, value in options.items():
        config.attribute(name, value)
    if (reader := oiio.ImageInput.open(str(path), config)) is None:
        oiio.geterror()  # or it would be printed at exit
        if kind == "jpegxl":
            raise PanoError("JPEG XL is not supported: save it as PNG, TIFF or JPEG")
        raise PanoError("not a picture in a known format, or damaged at its start")
    try:
        yield reader
    finally:
        reader.close()


def _pass_previews(reader: Any) -> None:
    """A TIFF whose pictures are all previews or sensor data is a raw file under another name."""
    while reader.spec().get("tiff:subfiletype", 0) & TIFF_IS_PREVIEW:
        if not reader.seek_subimage(reader.current_subimage() + 1, 0):
            raise raw_refusal()
    if reader.spec().get("tiff:PhotometricInterpretation") in TIFF_SENSOR_DATA:
        raise raw_refusal()


def _pixels(reader: Any, channels: int) -> Any:
    oiio = library()
    depth = {oiio.UINT8: "uint8", oiio.UINT16: "uint16"}.get(reader.spec().format.basetype, "float")
    pixels = reader.read_image(reader.current_subimage(), 0, 0, channels, depth)
    if pixels is None or reader.has_error:  # a truncated TIFF comes back half filled
        raise OSError(reader.geterror())
    return pixels


def decode_with_openimageio(path: Path, kind: str | None) -> Stored:
    with _opened(path, kind, OPTIONS) as reader:
        _pass_previews(reader)
        spec = reader.spec()
        check_size(spec.width, spec.height)
        colour_model = spec.get("tiff:PhotometricInterpretation")
        if colour_model in TIFF_LAB:  # OpenImageIO's conversion is visibly wrong
            raise PanoError("its colours are Lab: save it as RGB")
        if colour_model == TIFF_CMYK:  # for the profile to convert
            with _opened(path, kind, OPTIONS | {"oiio:RawColor": 1}) as inks:
                pixels = _pixels(inks, 4)
            alpha = None
        else:
            pixels, alpha = split_alpha(_pixels(reader, min(spec.nchannels, 4)))
    profile = spec.get("ICCProfile")
    return Stored(
        pixels,
        CINEON if kind == "cineon" else DPX_ENCODINGS.get(spec.get("dpx:Transfer")),
        None if profile is None else np.asarray(profile, np.uint8).tobytes(),
        spec.get("Orientation", 1),
        spec.get("PixelAspectRatio", 1.0),
        alpha=alpha,
    )

"""From a file to a plate."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import PanoError
from ..imaging.colour import is_well_exposed
from ..imaging.encoding import LINEAR, SRGB
from ..imaging.picture import Picture
from . import decoders
from .bars import Bars, find_bars
from .clip import Clip
from .exif import hfov_from_exif
from .failures import causes_named
from .formats import container_of, format_of, raw_refusal
from .fspy import parse_project
from .openimageio import decode_with_openimageio
from .plate import Plate
from .sequence import NumberedPictures, is_sequence
from .solar import sun_from_exif
from .stored import Stored
from .transparency import as_matte

# A photo that was saved in an HDR format has nothing above white but its codec's ringing.
RINGING_PEAK = 1.5
ABOVE_WHITE = 1.05
RINGING_SHARE = 0.02

Decoder = Callable[[Path], Stored]
DECODERS: dict[str | None, Decoder] = {
    **dict.fromkeys(("jpeg", "webp", "gif", "bmp"), decoders.decode_photo),
    "png": decoders.decode_png,
    "tiff": decoders.decode_tiff,
    "avif": decoders.decode_avif,
    "heif": decoders.decode_heif,
    "openexr": decoders.decode_openexr,
}


def _has_range_of_a_photo(picture: Picture) -> bool:
    light = picture.sample()
    if (light > ABOVE_WHITE).mean() > RINGING_SHARE or not is_well_exposed(light):
        return False
    return all(band.max() <= RINGING_PEAK for _, band in picture.bands())


def _working_pixels(picture: Picture) -> NDArray[Any]:
    """Linear light if it holds more than a photo does; else sRGB, whose white counts as clipped."""
    pixels, encoding = picture.pixels, picture.encoding
    if not picture.is_hdr:
        return pixels if encoding.is_srgb else picture.converted(SRGB, pixels.dtype).pixels
    if _has_range_of_a_photo(picture):
        return picture.converted(SRGB, np.uint16).pixels
    if pixels.dtype.kind == "f" and encoding.has_rec_709_primaries and pixels.min() >= 0:
        return pixels
    return picture.converted(LINEAR, np.float32, lambda _, light: np.maximum(light, 0)).pixels


def _read_fspy(path: Path, inside_bars: bool) -> Plate:
    project = parse_project(path.read_bytes())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "picture").write_bytes(project.picture)
        plate = _as_plate(_decode(Path(folder, "picture")), inside_bars)
    height, width = plate.frame.pixels.shape[:2]
    camera = project.camera and plate.bars.inside(project.camera.resized(width, height))
    return replace(plate, camera=camera, camera_height=project.camera_height, notes=project.notes)


def _decode(path: Path) -> Stored:
    if not path.stat().st_size:
        raise PanoError("the file is empty")
    kind = format_of(path)
    if kind == "raw":
        raise raw_refusal()
    return DECODERS[kind](path) if kind in DECODERS else decode_with_openimageio(path, kind)


def _decode_matte(path: Path) -> Stored:
    return as_matte(_decode(path))


def _as_plate(stored: Stored, inside_bars: bool) -> Plate:
    original = stored.picture()
    pixels = _working_pixels(original)
    bars = find_bars(pixels) if inside_bars else Bars()
    pixels = np.ascontiguousarray(pixels[bars.window(pixels)])
    hfov = hfov_from_exif(stored.tags.exif, pixels.shape[1], pixels.shape[0])
    sun = sun_from_exif(stored.tags.exif, stored.tags.gps)
    return Plate(pixels, hfov, exif_sun=sun, original=original, bars=bars)


def open_clip(
    path: Path, frames: Sequence[float] | None = None, decode: Decoder = _decode
) -> Clip | None:
    """A movie, or a sequence named with #. None for a still."""
    with causes_named(path):
        if is_sequence(path):
            return NumberedPictures.open(path, frames, decode)
        if container := container_of(path):
            from .movie import Movie  # FFmpeg is slow to load, and stills do without it

            return Movie.open(path, frames, container)
    return None


def read_plate(
    path: Path,
    inside_bars: bool = False,
    frames: Sequence[float] | None = None,
    is_matte: bool = False,
) -> Plate:
    """Raises `PanoError`, naming the file and the cause, if it cannot be read whole.

    `inside_bars` sets a letterbox aside. It is for photos: in a mask or a panorama, black is data.
    A clip gives its first frame. `frames` are the first and the last to use of it.
    `is_matte` reads its transparency too, which a photo's colours are taken without.
    """
    decode = _decode_matte if is_matte else _decode
    with causes_named(path):
        if clip := open_clip(path, frames, decode):
            plate = _as_plate(next(clip.stored(clip.numbers[:1])), inside_bars)
            return replace(plate, clip=clip) if len(clip.numbers) > 1 else plate
        if format_of(path) == "fspy":
            return _read_fspy(path, inside_bars)
        return _as_plate(decode(path), inside_bars)

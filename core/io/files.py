"""Writing files atomically, and OpenEXR."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenEXR
from PIL import Image

from ..arrays import Array
from ..errors import PanoError
from ..imaging.colour import LUMINANCE, to_bytes

OpenEXR.set_global_thread_count(min(os.cpu_count() or 1, 8))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only once it is whole."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise PanoError(f"{path} could not be written: {cause}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def digest(path: Path) -> str:
    """A name for a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> tuple[int, int] | None:
    """A file's size and time, which tell quickly whether it has changed."""
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def unused_path(wanted: Path) -> Path:
    """`wanted`, or else `wanted-2` and so on, so that nothing is replaced."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    return next(path for path in chain([wanted], numbered) if not path.exists()).absolute()


def _refuse_constant(name: str) -> float:
    raise ValueError(f"{name} is no finite number")


def read_json(path: Path) -> dict[str, Any]:
    """An object that someone may have typed."""
    try:
        record = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
    except ValueError as error:
        raise PanoError(f"{path} cannot be read as JSON: {error}") from error
    if not isinstance(record, dict):
        raise PanoError(f"{path} must hold a JSON object, in braces")
    return record


def write_json(path: Path, content: object) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def write_halves(path: Path, array: Array) -> None:
    """Write a .npy file in half precision."""
    with atomic(path) as draft:
        np.save(draft, array.astype(np.float16))


def write_picture(path: Path, linear: Array) -> None:
    """Write 8-bit sRGB, with no tags, in the format that the suffix names."""
    with atomic(path) as draft:
        Image.fromarray(to_bytes(linear)).save(draft, quality=92)


def write_exr(
    path: Path, pixels: Array, compress: bool = True, tags: Mapping[str, object] | None = None
) -> None:
    """Write (H, W, 3) as RGB, (H, W, 4) as RGBA, or (H, W) as one channel."""
    compression = OpenEXR.ZIP_COMPRESSION if compress else OpenEXR.NO_COMPRESSION
    header = {"compression": compression, "type": OpenEXR.scanlineimage, **(tags or {})}
    names = "RGBA"[: pixels.shape[2]] if pixels.ndim == 3 else "Y"
    channels = {names: np.ascontiguousarray(pixels)}
    with atomic(path) as draft:
        OpenEXR.File(header, channels).write(str(draft))


def read_exr_layers(path: Path) -> dict[str, Array]:
    """Each layer or lone channel of every part, by name."""
    with redirect_stdout(None), OpenEXR.File(str(path)) as file:  # it prints its failures
        channels = [channel for part in file.parts for channel in part.channels.items()]
        return {name: channel.pixels.astype(np.float32) for name, channel in channels}


def _from_luminance_chroma(layers: dict[str, Array]) -> Array:
    grey = layers["Y"]
    red, blue = ((cv2.resize(layers[name], grey.shape[::-1]) + 1) * grey for name in ("RY", "BY"))
    return np.dstack([red, (grey - red * LUMINANCE[0] - blue * LUMINANCE[2]) / LUMINANCE[1], blue])


def read_exr_with_alpha(path: Path) -> Array:
    """The main colour layer, RGB or RGBA; or, of a file that has none, its one map as (H, W)."""
    layers = read_exr_layers(path)
    if not layers:  # OpenEXR drops the parts that it cannot read
        raise OSError("its pixels cannot be decoded")
    if layers.keys() >= {"Y", "RY", "BY"}:
        return _from_luminance_chroma(layers)
    colours = [name for name, layer in layers.items() if layer.ndim == 3]
    main = [name for name in colours if name in ("RGB", "RGBA") or name.endswith("Combined")]
    candidates = main[:1] or colours or [name for name in layers if name != "A"] or ["A"]
    if len(candidates) != 1:
        raise PanoError(f"no RGB layer stands out among its channels: {', '.join(layers)}")
    return layers[candidates[0]]


def read_exr(path: Path) -> Array:
    """As `read_exr_with_alpha`, but a colour layer is always (H, W, 3)."""
    pixels = read_exr_with_alpha(path)
    return pixels[..., :3] if pixels.ndim == 3 else pixels

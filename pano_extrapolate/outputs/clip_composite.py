"""A clip's composite: a picture for each frame, and a movie of them."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..core.io.movie_file import write_movie
from ..core.plate import Plate, read_plate
from ..core.plate.composite import Layers, lay_over, save_composite
from ..core.plate.movie import Movie
from .ledger import FRAMES

DEFAULT_RATE = Fraction(24)  # Blender's, for a sequence

Renderer = Callable[[int], Layers]  # of the frame with this number


def _as_bytes(paths: Sequence[Path]) -> Iterator[NDArray[np.uint8]]:
    for path in tqdm(paths, "Encoding", unit="frame", leave=False):
        pixels = read_plate(path).pixels  # in sRGB, whatever the file's own encoding
        yield cv2.convertScaleAbs(pixels, alpha=255 / np.iinfo(pixels.dtype).max)


def write_frames(plate: Plate, render: Renderer | None, folder: Path) -> None:
    """Frames that are in the folder already are kept. With no `render`, they are the clip's own."""
    clip = plate.clip
    assert clip
    paths = {number: folder / FRAMES / f"{number:04}.png" for number in clip.numbers}
    missing = [number for number, path in paths.items() if not path.exists()]
    frames = zip(missing, clip.pictures(missing), strict=True) if missing else ()
    done = len(paths) - len(missing)
    for number, picture in tqdm(frames, "Compositing", len(paths), unit="frame", initial=done):
        if render:
            picture = lay_over(replace(plate, original=picture), render(number))
        elif picture.is_hdr:
            picture = picture.converted(picture.encoding, np.float32)
        save_composite(picture, plate, paths[number].parent, paths[number].stem)
    shutil.copy(paths[clip.numbers[0]], folder / "composite.png")
    is_tagged = not isinstance(clip, Movie) or clip.has_matrix
    frames_written = _as_bytes(list(paths.values()))
    write_movie(folder / "composite.mp4", frames_written, clip.rate or DEFAULT_RATE, is_tagged)

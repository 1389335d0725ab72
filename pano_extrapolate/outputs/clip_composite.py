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

from ..core.imaging.picture import Picture
from ..core.io.movie_file import write_movie
from ..core.plate import Plate, read_plate
from ..core.plate.composite import Layers, lay_over, save_composite
from ..core.plate.matte import as_mask
from ..core.plate.movie import Movie
from .ledger import FRAMES

DEFAULT_RATE = Fraction(24)  # Blender's, for a sequence

Renderer = Callable[[int], Layers]  # of the frame with this number


def _as_bytes(paths: Sequence[Path]) -> Iterator[NDArray[np.uint8]]:
    for path in tqdm(paths, "Encoding", unit="frame", leave=False):
        pixels = read_plate(path).pixels  # in sRGB, whatever the file's own encoding
        yield cv2.convertScaleAbs(pixels, alpha=255 / np.iinfo(pixels.dtype).max)


def _moving_holdouts(
    matte: Plate | None, plate: Plate, indices: Sequence[int]
) -> Iterator[NDArray[np.uint8]] | None:
    if not (matte and matte.clip):
        return None
    pictures = matte.clip.pictures([matte.clip.numbers[index] for index in indices])
    return (as_mask(picture, plate) for picture in pictures)


def _composites(
    plate: Plate, numbers: Sequence[int], render: Renderer | None, holdout: Plate | None
) -> Iterator[Picture]:
    assert plate.clip
    indices = [plate.clip.numbers.index(number) for number in numbers]
    holdouts = _moving_holdouts(holdout, plate, indices)
    for number, picture in zip(numbers, plate.clip.pictures(numbers), strict=True):
        if render:
            layers = render(number)
            if holdouts:
                layers = replace(layers, holdout=next(holdouts))
            yield lay_over(replace(plate, original=picture), layers)
        else:
            yield picture.converted(picture.encoding, np.float32) if picture.is_hdr else picture


def write_frames(
    plate: Plate, render: Renderer | None, folder: Path, holdout: Plate | None = None
) -> None:
    """Frames that are in the folder already are kept. With no `render`, they are the clip's own."""
    clip = plate.clip
    assert clip
    paths = {number: folder / FRAMES / f"{number:04}.png" for number in clip.numbers}
    missing = [number for number, path in paths.items() if not path.exists()]
    composites = _composites(plate, missing, render, holdout)
    done = len(paths) - len(missing)
    for number in tqdm(missing, "Compositing", len(paths), unit="frame", initial=done):
        save_composite(next(composites), plate, folder / FRAMES, paths[number].stem)
    shutil.copy(paths[clip.numbers[0]], folder / "composite.png")
    is_tagged = not isinstance(clip, Movie) or clip.has_matrix
    frames = _as_bytes(list(paths.values()))
    write_movie(folder / "composite.mp4", frames, clip.rate or DEFAULT_RATE, is_tagged)

"""The Python API: the command line's stages, as calls."""

from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .core.arrays import Array
from .core.errors import PanoError
from .core.gan.inpaint import fill_mask
from .core.inference.runtime import Runtime
from .core.options import Options
from .core.pipeline import Shot
from .core.plate import read_plate
from .core.stages import stages_up_to
from .outputs.ledger import Ledger
from .outputs.writers import write_stages

__all__ = ["Options", "PanoError", "Shot", "inpaint", "open_shot", "write"]

runtime = Runtime()  # shared, so that each model is loaded once


def open_shot(plate: str | PathLike[str], options: Options | None = None) -> Shot:
    """Read a plate. Its `camera`, `panorama`, `geometry` and `mesh` are made when first used."""
    options = options or Options()
    return Shot(read_plate(Path(plate), inside_bars=True, frames=options.frames), options, runtime)


def write(
    shot: Shot,
    folder: str | PathLike[str],
    stage: str = "reconstruct",
    subject: str | None = None,
    samples: int | None = None,
) -> None:
    """Write the files of a stage and of those before it.

    `subject` is what a composite shows: "probes", "none", or the path of a model. It and
    `samples`, if given, stand in for the shot's options `object` and `samples`.
    """
    stages = stages_up_to(stage)
    own = shot.options
    options = replace(
        own, object=subject or own.object, samples=own.samples if samples is None else samples
    )
    shot.look_ahead(stages)
    for each in stages:
        shot.run(each)
    to_render = copy(shot)  # it shares all that has just been made
    to_render.options = options
    with Ledger.locked(Path(folder)) as ledger:
        write_stages(to_render, ledger, dict.fromkeys(stages), stages[-1])


def inpaint(
    picture: str | PathLike[str],
    mask: str | PathLike[str],
    guide: ArrayLike,
    model: str | PathLike[str],
    seed: int = 0,
) -> Array:
    """Fill in where the mask is black, with a model trained on masked pictures. Linear light."""
    plates = read_plate(Path(picture)), read_plate(Path(mask))
    return fill_mask(*plates, np.asarray(guide, np.float32), seed, Path(model), runtime)

"""A trainer's whole state in one file, from which a run resumes."""

import logging
import pickle
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

from ..errors import PanoError
from ..io.files import atomic, digest
from ..io.model_file import read_model
from .trainer import Trainer

FORMAT_VERSION = 1
log = logging.getLogger(__name__)


@dataclass
class Spent:
    """How far a run has come, over all its resumes."""

    steps: int = 0
    seconds: float = 0.0


def checkpoint_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.checkpoint"


def write_checkpoint(trainer: Trainer, folder: Path, spent: Spent) -> None:
    """And then the model, so that a model of this run's is never without its checkpoint."""
    header = {"format_version": FORMAT_VERSION, **asdict(spent)}
    parts = {name: part.state_dict() for name, part in trainer.state.items()}
    with atomic(checkpoint_path(folder, trainer.name)) as draft, draft.open("wb") as file:
        torch.save(header | parts, file)
    trainer.save(folder)


def _keep_foreign_model(trainer: Trainer, folder: Path) -> None:
    """Copy the model to `outdated/` if someone has put it in place of the checkpoint's own."""
    path = folder / f"{trainer.name}.safetensors"
    if not path.exists():
        return
    found, _ = read_model(path)
    own = trainer.average.module.state_dict()
    if all(np.array_equal(found.get(key, ()), x.cpu().half().numpy()) for key, x in own.items()):
        return
    kept = folder / "outdated" / digest(path)[:8] / path.name
    with atomic(kept) as draft:
        shutil.copyfile(path, draft)
    log.warning("%s is not the model that this run made, so it is kept as %s", path, kept)


def resume(trainer: Trainer, folder: Path) -> Spent:
    """Load the folder's checkpoint into the trainer, if there is one."""
    path = checkpoint_path(folder, trainer.name)
    if not path.exists():
        return Spent()
    try:
        saved = torch.load(path, map_location=trainer.device, weights_only=True)
        if saved["format_version"] > FORMAT_VERSION:
            raise PanoError(f"{path} was made by a later release: update Pano Extrapolate")
        for name, part in trainer.state.items():
            part.load_state_dict(saved[name])
        spent = Spent(saved["steps"], saved["seconds"])
    except (KeyError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise PanoError(f"{path} is damaged, or is from a run with other options") from error
    trainer.average.n_averaged.fill_(spent.steps)
    _keep_foreign_model(trainer, folder)
    return spent

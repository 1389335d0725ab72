"""Model files: half-precision safetensors, with a format version and settings as metadata."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..arrays import Array
from ..errors import PanoError
from .files import atomic

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"


def has_network(folder: Path, name: str) -> bool:
    return (folder / f"{name}.safetensors").exists()


def write_model(path: Path, tensors: Mapping[str, Array], settings: Mapping[str, Any]) -> None:
    halves = {name: np.array(tensor, np.float16, order="C") for name, tensor in tensors.items()}
    metadata = {"format_version": str(FORMAT_VERSION), "settings": json.dumps(settings)}
    with atomic(path) as draft:
        draft.write_bytes(save(halves, metadata))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if int(metadata["format_version"]) > FORMAT_VERSION:
                raise PanoError(f"{path} was made by a later release: update Pano Extrapolate")
            yield file, dict(json.loads(metadata["settings"]))
    except FileNotFoundError as error:
        raise PanoError(f"{path.parent} is not a model folder: it has no {path.name}") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise PanoError(f"{path} is damaged, or is not one of our models: {error}") from error


def read_settings(path: Path) -> dict[str, Any]:
    with _opened(path) as (_, settings):
        return settings


def read_model(path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    """The tensors in single precision, and the settings."""
    with _opened(path) as (file, settings):
        names = file.keys()
        return {name: file.get_tensor(name).astype(np.float32) for name in names}, settings

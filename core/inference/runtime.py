"""The one interface between the stages and the networks: NumPy arrays in, NumPy arrays out.

PyTorch runs the networks in the Python package. The extension carries exported copies as well,
which ONNX Runtime runs.
"""

from collections.abc import Callable
from pathlib import Path
from threading import Lock

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from ..io.model_file import SHIPPED, has_network
from ..networks.spec import Forward

__all__ = ["Runtime", "has_network", "load_onnx", "load_torch"]

Loader = Callable[[Path, str], Forward]


def load_onnx(folder: Path, name: str) -> Forward:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows' tracing, which has no other switch
    path = folder / f"{name}.onnx"
    if not path.exists():
        raise PanoError(f"{path} is missing: run `pano-extrapolate export` on the model's folder")
    settings = onnxruntime.SessionOptions()
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's exceptions share no base class
        raise PanoError(f"{path} is damaged: {error}") from error
    names = [each.name for each in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def load_torch(folder: Path, name: str) -> Forward:
    from ..networks.loading import load_forward

    return load_forward(folder, name)


class Runtime:
    """Loads each network when it is first used, and keeps it. Threads may share it."""

    def __init__(self, loader: Loader | None = None, shipped: Path = SHIPPED) -> None:
        self.loader = loader or (load_onnx if (shipped / "backbone.onnx").exists() else load_torch)
        self.shipped = shipped
        self._loaded: dict[tuple[Path, str, int], Forward] = {}
        self._loading = Lock()

    @property
    def has_torch(self) -> bool:
        return self.loader is load_torch

    def folder_with(self, name: str, preferred: Path | None) -> Path:
        """A user's folder need not hold every network; the shipped ones fill its gaps."""
        return preferred if preferred and has_network(preferred, name) else self.shipped

    def run(self, name: str, *inputs: Array, folder: Path | None = None) -> list[Array]:
        """Run a network on one example. Pictures are (H, W, C), going in and coming out."""
        folder = folder or self.shipped
        stamp = max((path.stat().st_mtime_ns for path in folder.glob(f"{name}.*")), default=0)
        with self._loading:
            if (key := (folder, name, stamp)) not in self._loaded:
                self._loaded[key] = self.loader(folder, name)
        batch = [(x.transpose(2, 0, 1) if x.ndim == 3 else x)[None] for x in inputs]
        outputs = self._loaded[key]([x.astype(np.float32, copy=False) for x in batch])
        return [y[0].transpose(1, 2, 0) if y.ndim == 4 else y[0] for y in outputs]

"""Exports of the shipped networks, made on first use, so that later runs need not import PyTorch.

That import takes longer than all the work on a photo.
"""

import hashlib
import logging
import os
import platform
import shutil
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from ..errors import PanoError
from ..io.files import digest
from ..io.model_file import SHIPPED
from ..networks.spec import Forward
from .runtime import Runtime, load_onnx, load_torch

TORCH_VARIABLE = "PANO_EXTRAPOLATE_TORCH"
CODE_FOLDERS = ("networks", "ops")  # an export holds the code's graph as well as the weights
LONGEST_UNUSED_SECONDS = 30 * 24 * 3600
log = logging.getLogger(__name__)


def _may_use_gpu() -> bool:
    """Without importing PyTorch. A wrong yes costs only that import."""
    build = version("torch").partition("+")[2]  # such as cpu, cu130, rocm7.0 or xpu; often empty
    if build.startswith(("cpu", "rocm", "xpu")):
        return not build.startswith("cpu")
    is_apple_silicon = sys.platform == "darwin" and platform.machine() == "arm64"
    return is_apple_silicon or bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def prefers_exports() -> bool:
    """Whether ONNX Runtime is there, and would do as well as PyTorch."""
    if os.environ.get(TORCH_VARIABLE) or not (find_spec("onnxruntime") and find_spec("torch")):
        return False
    return not _may_use_gpu()


class ExportCache(Runtime):
    """A user's own networks, and any that cannot be exported, are left to PyTorch."""

    def __init__(self, cache: Path, shipped: Path = SHIPPED) -> None:
        super().__init__(self._load, shipped)
        self.cache = cache

    @property
    def has_torch(self) -> bool:
        return True

    def entry(self, name: str) -> Path:
        """The folder for the export of these very weights, by this very code."""
        engine = Path(__file__).parents[1]
        code = [path for each in CODE_FOLDERS for path in sorted((engine / each).glob("*.py"))]
        digests = map(digest, [*code, *self.shipped.glob(f"{name}.safetensors")])
        key = hashlib.sha256("".join(digests).encode()).hexdigest()[:24]
        return self.cache / f"{name}-{key}"

    def _load(self, folder: Path, name: str) -> Forward:
        if folder != self.shipped:
            return load_torch(folder, name)
        entry = self.entry(name)
        with suppress(OSError):  # a cache that can only be read still serves
            os.utime(entry)
        with suppress(PanoError):  # it is missing, or damaged
            return load_onnx(entry, name)
        return load_onnx(entry, name) if self._export(name, entry) else load_torch(folder, name)

    def _export(self, name: str, entry: Path) -> bool:
        from ..networks.export import write_onnx
        from ..networks.loading import load_network

        network = load_network(self.shipped, name)
        try:
            entry.mkdir(parents=True, exist_ok=True)
            with FileLock(entry / "lock"):
                with suppress(PanoError):  # another run may have made it while this one waited
                    load_onnx(entry, name)
                    return True
                log.info("Exporting the %s network, once, so that later runs start quickly", name)
                write_onnx(network, name, entry)
        except (OSError, PanoError, RuntimeError) as error:
            cause = str(error).strip().partition("\n")[0]
            log.warning("Using PyTorch, as the %s network was not exported: %s", name, cause)
            return False
        self._delete_unused(name)
        return True

    def _delete_unused(self, name: str) -> None:
        """Not every other export: two installed releases may share the cache."""
        for entry in self.cache.glob(f"{name}-*"):
            with suppress(OSError):
                if time.time() - entry.stat().st_mtime > LONGEST_UNUSED_SECONDS:
                    shutil.rmtree(entry)

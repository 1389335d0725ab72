"""Importing Blender's Python module, with a useful message when that fails."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from .core.errors import UsageError

DEBIAN_PACKAGES = "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libgl1"
FEDORA_PACKAGES = "libX11 libXrender libXfixes libXi libxkbcommon libSM mesa-libGL"


def require_bpy() -> None:
    try:
        import_module("bpy")
    except ModuleNotFoundError as error:
        raise UsageError(
            "this needs Blender's module bpy, which is built for Python 3.11 and 3.13 only.\n"
            "  In a clone of Pano Extrapolate, `make install` finds one and installs into .venv.\n"
            "  Or, with the add-on installed: blender -c pano_extrapolate ..."
        ) from error
    except ImportError as error:
        raise UsageError(
            f"Blender needs a system library that is missing ({error}).\n"
            f"  Debian, Ubuntu: sudo apt-get install {DEBIAN_PACKAGES}\n"
            f"  Fedora: sudo dnf install {FEDORA_PACKAGES}"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the line that Blender's C code prints for every sample. Errors still show."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 1)
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def avoid_hanging_at_exit(status: int) -> None:
    """End the process now if bpy 4 is loaded, whose shutdown can hang, as after a glTF export."""
    if "bpy" in sys.modules and sys.modules["bpy"].app.version < (5, 0):
        with suppress(OSError):
            Path(sys.modules["bpy"].app.tempdir).rmdir()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

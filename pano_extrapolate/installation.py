"""What the add-on needs in order to start, and the cause and the cure when it cannot."""

import platform
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from .core.errors import UsageError

IMPORT_ROOT = Path(__file__).resolve().parent.parent
# The preferences' Python runs the extension's files too, but as a plain package.
IS_EXTENSION = __name__.startswith("bl_ext.") and any(IMPORT_ROOT.glob("wheels/*.whl"))
OLDEST_MACOS = 13
# The extension's wheels, and what each is imported as. Blender brings NumPy, and ONNX Runtime's
# other dependencies serve only its tools.
BUNDLED = {
    "astral": "astral",
    "av": "av",
    "colorama": "colorama",
    "filelock": "filelock",
    "imageio": "imageio",
    "onnxruntime": "onnxruntime",
    "opencv-python-headless": "cv2",
    "OpenEXR": "OpenEXR",
    "packaging": "packaging",
    "pi-heif": "pi_heif",
    "pillow": "PIL",
    "safetensors": "safetensors",
    "scipy": "scipy",
    "tqdm": "tqdm",
    "tzdata": "tzdata",
}

# Windows' exit statuses for a process that it ended.
ACCESS_VIOLATION = 0xC0000005
NO_MEMORY = 0xC0000017
ILLEGAL_INSTRUCTION = 0xC000001D
BAD_DLL = (0xC0000135, 0xC0000139, 0xC0000142)  # missing; lacking a function; failing to start
INTERRUPTED = (0xC000013A, -signal.SIGINT)
KILLED = -9  # on other systems: by the signal that ends a process when memory runs out

REINSTALL = (
    "reinstall Pano Extrapolate: uninstall it, restart Blender, and install its zip again. "
    "Removing another extension can delete a library that the two share"
)
UPDATE_VISUAL_CPP = (
    "install the latest Microsoft Visual C++ Redistributable (14.38 or later) from "
    "https://aka.ms/vs/17/release/vc_redist.x64.exe, then restart Blender"
)
OTHER_PYTHON = "in the add-on's preferences, pick Python 3.11 or later with PyTorch, or none"


def _repair(python: str | None) -> str:
    if IS_EXTENSION and not python:
        return REINSTALL
    return f"run `pip install .` in a clone of Pano Extrapolate, with {python or sys.executable}"


def _is_old_macos() -> bool:
    major = platform.mac_ver()[0].partition(".")[0]
    return major.isdecimal() and int(major) < OLDEST_MACOS


def explain_import(error: str, python: str | None = None) -> str:
    """From the text of an `ImportError`. `python` is the preferences' one, if it failed there."""
    if missing := re.search(r"No module named '([\w.]+)'", error):
        return f"the library {missing[1]} is missing: {_repair(python)}"
    if "DLL load failed" in error or "WinError 1114" in error or "WinError 126" in error:
        return f"Windows' Visual C++ runtime is missing or too old: {UPDATE_VISUAL_CPP}"
    if _is_old_macos():
        return f"its libraries need macOS {OLDEST_MACOS} or later: update macOS"
    return f"a library could not be loaded ({error.strip().splitlines()[-1]}): {_repair(python)}"


def explain_exit(status: int, log: str, python: str | None) -> str:
    """Why a process of ours ended, from its exit status and what it printed."""
    if "Unknown option: -P" in log:
        return f"{python} is older than Python 3.11: {OTHER_PYTHON}"
    if status in (KILLED, NO_MEMORY):
        return "it was killed, perhaps for lack of memory: close other programs, or lower the size"
    if status in (-signal.SIGILL, ILLEGAL_INSTRUCTION):
        return "this processor lacks instructions that the networks need: use a newer computer"
    if status == ACCESS_VIOLATION or status in BAD_DLL:
        return f"it crashed, as it does with an old Visual C++ runtime: {UPDATE_VISUAL_CPP}"
    if status < 0:
        return f"it was ended by the system ({signal.strsignal(-status)}): try again"
    last_traceback = log.rpartition("Traceback (most recent call last)")[2].strip()
    if re.search(r"^(ImportError|ModuleNotFoundError|OSError: \[WinError)", last_traceback, re.M):
        return explain_import(last_traceback, python)
    last_line = last_traceback.rpartition("\n")[2] or f"exit status {status}"
    if python and "Traceback" not in log:
        return f"{python} does not run as Python does ({last_line}): {OTHER_PYTHON}"
    return last_line


@contextmanager
def libraries_explained() -> Iterator[None]:
    """Wrap code that imports our libraries, to have a `UsageError` say how to mend them."""
    try:
        for name in BUNDLED.values() if IS_EXTENSION else ():
            spec = find_spec(name)
            if spec is None or spec.origin is None:  # a gutted folder would still import
                raise ModuleNotFoundError(f"No module named '{name}'")
        yield
    except ImportError as error:
        raise UsageError(explain_import(str(error) or repr(error))) from error

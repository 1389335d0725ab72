"""Run mypy on the source in its installed shape, as the root's __init__.py would mislead it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

with tempfile.TemporaryDirectory() as scratch:
    for name in ("pano_extrapolate", "scripts"):
        shutil.copytree(ROOT / name, Path(scratch, name))
    for name in ("core", "operators", "panels"):
        shutil.copytree(ROOT / name, Path(scratch, "pano_extrapolate", name))
    settings = [f"--config-file={ROOT / 'pyproject.toml'}", f"--cache-dir={ROOT / '.mypy_cache'}"]
    command = [sys.executable, "-m", "mypy", *settings, "pano_extrapolate", "scripts"]
    sys.exit(subprocess.call(command, cwd=scratch))

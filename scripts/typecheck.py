"""Run mypy on the source."""

import subprocess
import sys

from installed_shape import ROOT, installed_shape

with installed_shape() as folder:
    settings = [f"--config-file={ROOT / 'pyproject.toml'}", f"--cache-dir={ROOT / '.mypy_cache'}"]
    command = [sys.executable, "-m", "mypy", *settings, "pano_extrapolate", "scripts"]
    sys.exit(subprocess.call(command, cwd=folder))

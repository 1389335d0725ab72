"""Hold the source to the layers in pyproject.toml, with import-linter."""

import sys
from contextlib import chdir

from importlinter.cli import lint_imports
from installed_shape import ROOT, installed_shape

with installed_shape() as folder, chdir(folder):
    sys.exit(lint_imports(str(ROOT / "pyproject.toml"), no_cache=True, no_logo=True))

"""Composite probes into every photo of a folder. Run it again to resume.

blender -b --python examples/batch.py -- PHOTOS OUT [any option of `composite`]
"""

import sys

from bl_ext.user_default.pano_extrapolate.pano_extrapolate.addon import run_command

photos, out, *options = sys.argv[sys.argv.index("--") + 1 :]
sys.exit(run_command(["composite", photos, "-o", out, *options]))

"""Fine-tune the panorama model on a folder of HDRIs, in a Python that has PyTorch.

blender -b --python examples/train.py -- PYTHON HDRIS MODEL [any option of `train`]
"""

import sys

import bpy
from bl_ext.user_default.pano_extrapolate.pano_extrapolate.addon import run_command

python, hdris, model, *options = sys.argv[sys.argv.index("--") + 1 :]
addon = bpy.context.preferences.addons["bl_ext.user_default.pano_extrapolate"]
addon.preferences.python = python
sys.exit(run_command(["train", hdris, "-o", model, *options]))

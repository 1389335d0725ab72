"""Check that Blender's module loads, and fetch the backbone so that later runs work offline."""

import sys

from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.io.model_file import SHIPPED
from pano_extrapolate.core.networks.loading import load_network

from pano_extrapolate.blender import require_bpy

try:
    require_bpy()
    load_network(SHIPPED, "backbone")
except PanoError as error:
    sys.exit(str(error))

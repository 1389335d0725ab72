"""Cut a plate from a CC0 HDRI that Blender bundles. No shipped model was trained on it."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
from pano_extrapolate.core.arrays import Array
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import auto_exposure
from pano_extrapolate.core.io.files import read_exr, write_picture

DEMO_CAMERA = Camera(768, 512, hfov_deg=85, pitch_deg=-10, yaw_deg=215)


def _blenders_data() -> Path:
    """Blender's own variable can name it, for a Python that has no bpy."""
    if named := os.environ.get("BLENDER_SYSTEM_DATAFILES"):
        return Path(named)
    import bpy

    return Path(bpy.utils.system_resource("DATAFILES"))


def bundled_panorama(name: str) -> Array:
    return np.maximum(read_exr(_blenders_data() / f"studiolights/world/{name}.exr"), 0)


def bundled_view(name: str = "sunset", camera: Camera = DEMO_CAMERA) -> Array:
    logarithm = np.log(bundled_panorama(name) + 1e-3)  # so that the sun does not ring
    view = np.exp(
        camera.view(cv2.resize(logarithm, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC))
    )
    return view * auto_exposure(view)


if __name__ == "__main__":
    write_picture(Path(sys.argv[1]), bundled_view())

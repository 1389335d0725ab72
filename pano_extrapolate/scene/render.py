"""Rendering to arrays."""

import tempfile
from contextlib import nullcontext
from pathlib import Path

import bpy

from ..core.arrays import Array
from ..core.io.files import read_exr_layers
from ..interrupts import interrupt_afterwards


def render_passes(scene: bpy.types.Scene) -> dict[str, Array]:
    """Render a scratch scene and return its passes by name, such as `Combined` and `Depth.Z`."""
    settings = scene.render.image_settings
    if bpy.app.version >= (5, 0):
        settings.media_type = "MULTI_LAYER_IMAGE"
    settings.file_format = "OPEN_EXR_MULTILAYER"
    settings.color_mode = "RGBA"
    settings.color_depth = "32"
    settings.exr_codec = "NONE"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "render.exr")
        scene.render.filepath = str(path)
        # The Blender program has a Ctrl-C handler of its own, which cancels the render.
        with interrupt_afterwards() if bpy.app.module else nullcontext():
            bpy.ops.render.render(write_still=True, scene=scene.name)
        if not path.exists():
            raise KeyboardInterrupt
        return {name.partition(".")[2]: layer for name, layer in read_exr_layers(path).items()}


def use_draft_quality(scene: bpy.types.Scene, samples: int) -> None:
    """Few samples and the quick denoiser: for renders that are read as data."""
    scene.render.engine = "CYCLES"
    cycles = scene.cycles
    cycles.samples = samples
    cycles.use_adaptive_sampling = False
    cycles.use_denoising = True
    cycles.denoising_quality = cycles.denoising_prefilter = "FAST"
    cycles.caustics_reflective = cycles.caustics_refractive = False

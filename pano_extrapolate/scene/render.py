"""Rendering to arrays."""

import tempfile
from pathlib import Path

import bpy

from ..core.arrays import Array
from ..core.io.files import read_exr_layers


def _render_exr(scene: bpy.types.Scene, multilayer: bool) -> dict[str, Array]:
    settings = scene.render.image_settings
    if bpy.app.version >= (5, 0):
        settings.media_type = "MULTI_LAYER_IMAGE" if multilayer else "IMAGE"
    settings.file_format = "OPEN_EXR_MULTILAYER" if multilayer else "OPEN_EXR"
    settings.color_mode, settings.color_depth, settings.exr_codec = "RGBA", "32", "NONE"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "render.exr")
        scene.render.filepath = str(path)
        bpy.ops.render.render(write_still=True, scene=scene.name)
        return read_exr_layers(path)


def render_picture(scene: bpy.types.Scene) -> Array:
    """Render a scratch scene and return the compositor's output as linear RGBA."""
    return _render_exr(scene, multilayer=False)["RGBA"]


def render_passes(scene: bpy.types.Scene) -> dict[str, Array]:
    """Render a scratch scene and return its passes by name, such as `Combined` and `Depth.Z`."""
    return {name.partition(".")[2]: layer for name, layer in _render_exr(scene, True).items()}


def use_draft_quality(scene: bpy.types.Scene, samples: int) -> None:
    """Few samples and the quick denoiser: for renders that are read as data."""
    scene.render.engine = "CYCLES"
    cycles = scene.cycles
    cycles.samples, cycles.use_adaptive_sampling, cycles.use_denoising = samples, False, True
    cycles.denoising_quality = cycles.denoising_prefilter = "FAST"
    cycles.caustics_reflective = cycles.caustics_refractive = False

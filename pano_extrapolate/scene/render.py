"""Rendering to arrays."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import bpy

from ..core.arrays import Array
from ..core.io.files import read_exr_layers
from ..interrupts import interrupt_afterwards

# In this order: each setting limits the choices of the next.
PASSES_FORMAT = {
    **({"media_type": "MULTI_LAYER_IMAGE"} if bpy.app.version >= (5, 0) else {}),
    "file_format": "OPEN_EXR_MULTILAYER",
    "color_mode": "RGBA",
    "color_depth": "32",
    "exr_codec": "NONE",
}


@contextmanager
def temporarily(owners: Iterable[Any], **settings: Any) -> Iterator[None]:
    before = [(owner, name, getattr(owner, name)) for owner in owners for name in settings]
    try:
        for owner, name, _ in before:
            setattr(owner, name, settings[name])
        yield
    finally:
        for owner, name, value in before:
            setattr(owner, name, value)


def render_passes(scene: bpy.types.Scene) -> dict[str, Array]:
    """Render a scene and return its passes by name, such as `Combined` and `Depth.Z`."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "render.exr")
        with (
            temporarily([scene.render.image_settings], **PASSES_FORMAT),
            temporarily([scene.render], filepath=str(path)),
            # The Blender program has a Ctrl-C handler of its own, which cancels the render.
            interrupt_afterwards() if bpy.app.module else nullcontext(),
        ):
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

"""The last stage: a Blender scene of its own, saved and rendered."""

import tempfile
from pathlib import Path

import bpy
from mathutils import Matrix

from ..blender import quiet
from ..core.environment.assembly import write_environment
from ..core.environment.description import Environment
from ..core.errors import PanoError
from ..core.io.files import atomic
from ..core.pipeline import Shot
from ..core.plate.composite import lay_over, save_composite
from ..core.plate.measure import measure_finish
from ..scene.models import add_model
from ..scene.probes import add_probes
from ..scene.quick_render import render_layers
from ..scene.rig import build_rig
from .export import export_scene

SIDES = range(4, 65537)  # that Blender can render


def write_composite(shot: Shot, folder: Path, *_: object) -> None:
    """Write scene.blend and the composite. This replaces whatever file Blender has open."""
    if not bpy.app.background:
        raise PanoError("a composite would close the open file: use the button, or `blender -b`")
    subject = shot.options.object
    width, height = shot.plate.size
    if width not in SIDES or height not in SIDES:
        raise PanoError(f"a composite's sides are 4 to 65536 pixels, not {width}x{height}")
    with tempfile.TemporaryDirectory() as scratch, quiet():
        write_environment(shot, Path(scratch))
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scene = bpy.context.scene
        build_rig(
            scene, bpy.context.view_layer, Environment.load(Path(scratch)), Matrix.Identity(4)
        )
        if subject == "probes":
            add_probes(scene, shot.options.at)
        elif subject != "none":
            add_model(scene, Path(subject), shot.options.at, shot.options.size)
        _set_output(scene, shot.options.samples, deep=shot.plate.pixels.itemsize > 1)
        export_scene(scene, bpy.context.view_layer, folder.resolve(), shot.options.export)
        _save_and_render(scene, shot, folder.resolve())


def _set_output(scene: bpy.types.Scene, samples: int, deep: bool) -> None:
    scene.cycles.samples = samples
    scene.cycles.use_adaptive_sampling = False
    scene.cycles.denoising_quality = "BALANCED"
    scene.cycles.denoising_prefilter = "FAST"
    scene.render.filepath = "//render.png"
    picture = scene.render.image_settings
    picture.file_format = "PNG"
    picture.color_mode = "RGB"
    picture.color_depth = "16" if deep else "8"
    for name in dir(scene.render):
        if name.startswith("use_stamp"):  # or the picture would carry the user's paths
            setattr(scene.render, name, False)


def _save_and_render(scene: bpy.types.Scene, shot: Shot, folder: Path) -> None:
    try:
        bpy.ops.file.pack_all()
        with atomic(folder / "scene.blend") as draft:
            bpy.ops.wm.save_as_mainfile(
                filepath=str(draft), copy=True, compress=True, relative_remap=False
            )
        layers = render_layers(scene, shot.camera, measure_finish(shot.plate))
    except RuntimeError as error:
        raise PanoError(str(error).strip()) from error
    save_composite(lay_over(shot.plate, layers), shot.plate, folder)

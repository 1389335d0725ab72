"""The last stage: a Blender scene of its own, saved and rendered."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy
from mathutils import Matrix

from ..blender import quiet
from ..core.environment.assembly import write_environment
from ..core.environment.description import Environment
from ..core.errors import PanoError
from ..core.io.files import atomic
from ..core.options import Options
from ..core.pipeline import Shot
from ..core.plate.composite import Layers, lay_over, save_composite
from ..scene.compositor import Grade, apply_grade
from ..scene.footage import link_from
from ..scene.models import add_model
from ..scene.probes import add_probes
from ..scene.quick_render import render_layers
from ..scene.rig import build_rig
from .export import export_scene

SIDES = range(4, 65537)  # that Blender can render


def write_composite(shot: Shot, folder: Path) -> None:
    """Write scene.blend and the composite. This replaces whatever file Blender has open."""
    if not bpy.app.background:
        raise PanoError("a composite would close the open file: use the button, or `blender -b`")
    plate = shot.plate
    height, width = plate.frame.pixels.shape[:2]
    if any(side not in SIDES for side in (width, height, *plate.size)):
        raise PanoError(f"a composite's sides are 4 to 65536 pixels, not {width}x{height}")
    folder = folder.resolve()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, quiet():
        write_environment(shot, Path(scratch))
        environment = Environment.load(Path(scratch))
        scene = _build_scene(environment, shot.options)
        _set_output(scene, shot.options.samples, deep=plate.frame.pixels.itemsize > 1)
        export_scene(scene, bpy.context.view_layer, folder, shot.options.export)
        link_from(scene, folder.parent)  # `folder` holds drafts, which move to its parent
        try:
            _save_scene(folder / "scene.blend")
            render = partial(_render_frame, scene, shot, environment)
            if plate.clip:
                from .clip_composite import write_frames  # FFmpeg is slow to load

                has_objects = shot.options.object != "none"
                write_frames(plate, render if has_objects else None, folder, shot.holdout_matte)
                return
            layers = render(scene.frame_current)
        except RuntimeError as error:
            raise PanoError(str(error).strip()) from error
    save_composite(lay_over(plate, layers), plate, folder)


def _render_frame(
    scene: bpy.types.Scene, shot: Shot, environment: Environment, number: int
) -> Layers:
    camera = shot.camera
    if clip := shot.plate.clip:
        scene.frame_set(number)
        camera = shot.plate.bars.inside(environment.frames[number - clip.numbers[0]].camera)
    layers = render_layers(scene, camera, environment.finish, shot.options.view)
    return replace(layers, holdout=shot.holdout)


def _build_scene(environment: Environment, options: Options) -> bpy.types.Scene:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    build_rig(scene, bpy.context.view_layer, environment, Matrix.Identity(4))
    apply_grade(scene, Grade(view=options.view))
    if options.object == "probes":
        add_probes(scene, options.at)
    elif options.object != "none":
        add_model(scene, Path(options.object), options.at, options.size)
    return scene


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


def _save_scene(path: Path) -> None:
    bpy.ops.file.pack_all()
    with atomic(path) as draft:
        bpy.ops.wm.save_as_mainfile(
            filepath=str(draft), copy=True, compress=True, relative_remap=False
        )

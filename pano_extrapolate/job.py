"""One press of a button: from the scene's settings, through the worker, back to the scene."""

import math
import tempfile
from pathlib import Path

import bpy
from mathutils import Matrix

from .client import worker
from .core.environment import Environment
from .core.errors import PanoError
from .scene.inputs import image_file, with_scene_camera
from .scene.rig import build_rig
from .settings import absolute, preference


class Job:
    """The scene is untouched until `build`, so a failed or cancelled job leaves it as it was.

    It keeps no reference to Blender data, which an undo would invalidate.
    """

    def __init__(
        self, scene: bpy.types.Scene, filepath: str, export_to: Path | None = None
    ) -> None:
        settings = scene.pano_extrapolate
        self.scene_id, self.filepath = scene.session_uid, filepath or settings.filepath
        options, self.anchor = settings.options(), Matrix.Identity(4)
        if settings.use_scene_camera:
            options, self.anchor = with_scene_camera(options, scene)
        if not (self.filepath or settings.image):
            raise PanoError("pick a photo first")
        self.scratch = tempfile.TemporaryDirectory(prefix="pano_extrapolate_")
        self.folder = Path(self.scratch.name)
        plate = Path(absolute(self.filepath) or image_file(settings.image, self.folder))
        python, export = absolute(preference("python")), export_to is not None
        worker.start(
            plate, options, export_to or self.folder, export, python, bpy.app.online_access
        )

    def build(self, layer_name: str) -> None:
        scene = next((each for each in bpy.data.scenes if each.session_uid == self.scene_id), None)
        if scene is None:
            raise PanoError("the scene was deleted during the job")
        source = Environment.load(self.folder)
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        build_rig(
            scene, scene.view_layers.get(layer_name, scene.view_layers[0]), source, self.anchor
        )
        settings = scene.pano_extrapolate
        settings.filepath, settings.camera_height = self.filepath, source.camera_height
        for name in ("hfov", "pitch", "roll"):
            setattr(settings, name, math.radians(getattr(source.camera, f"{name}_deg")))

    def close(self) -> None:
        if worker.activity:
            worker.stop()
        self.scratch.cleanup()

"""One request: from the scene's settings, through the worker, back to the scene."""

import tempfile
from pathlib import Path

import bpy
from mathutils import Matrix

from ..core.environment.description import Environment
from ..core.errors import PanoError
from ..scene.animation import blend_by_frame, steps_for
from ..scene.compositor import apply_grade
from ..scene.inputs import image_file, with_scene_camera
from ..scene.owned import Owned, plate_id
from ..scene.rig import build_rig
from ..scene.surroundings import show_preview
from ..worker.client import worker
from ..worker.request import Request, Task
from .preferences import absolute, preference


class Job:
    """The scene is untouched until `apply`, so a failed or cancelled job leaves it as it was.

    It keeps no reference to Blender data, which an undo would invalidate.
    """

    def __init__(
        self,
        scene: bpy.types.Scene,
        task: Task = "environment",
        filepath: str = "",
        export_to: Path | None = None,
        bake: bool = False,
    ) -> None:
        settings, self.task = scene.pano_extrapolate, task
        self.scene_id, self.filepath = scene.session_uid, filepath or settings.filepath
        options, self.anchor = settings.options(), Matrix.Identity(4)
        self.asked = options
        if settings.use_scene_camera:
            options, self.anchor = with_scene_camera(options, scene)
        if not (self.filepath or settings.image):
            raise PanoError("pick a photo first")
        self.frames = blend_by_frame(scene) if bake else {}
        self.scratch = tempfile.TemporaryDirectory(prefix="pano_extrapolate_")
        self.folder = Path(self.scratch.name)
        plate = absolute(self.filepath) or str(image_file(settings.image, self.folder))
        folder, blends = str(export_to or self.folder), steps_for(self.frames)
        request = Request(task, plate, folder, options, plate_id(scene), blends)
        worker.start(request, absolute(preference("python")), bpy.app.online_access)

    def apply(self, layer_name: str, keep_render_settings: bool = True) -> None:
        scene = find_scene(self.scene_id)
        if scene is None:
            raise PanoError("the scene was deleted during the job")
        if self.task == "preview":
            show_preview(Owned(scene), self.folder)
            return
        settings, source = scene.pano_extrapolate, Environment.load(self.folder)
        layer = scene.view_layers.get(layer_name, scene.view_layers[0])
        choices = settings.fast_outdoor, self.frames, keep_render_settings
        build_rig(scene, layer, source, self.anchor, *choices)
        apply_grade(scene, settings.grade())
        settings.show_result(self.filepath, source.camera, source.camera_height)

    def close(self) -> None:
        if worker.activity:
            worker.stop()
        self.scratch.cleanup()


def find_scene(session_uid: int) -> bpy.types.Scene | None:
    return next((scene for scene in bpy.data.scenes if scene.session_uid == session_uid), None)

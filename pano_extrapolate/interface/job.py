"""One request: from the scene's settings, through the worker, back to the scene."""

import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from ..core.environment.description import Environment
from ..core.errors import PanoError
from ..core.options import LENS_OPTIONS, Options
from ..scene.animation import blend_by_frame, steps_for
from ..scene.compositor import apply_grade
from ..scene.footage import LINKED
from ..scene.footage_inputs import footage_file, frame_shift, with_scene_track
from ..scene.inputs import image_file, matched_camera, painted_file
from ..scene.key_light import lamp_edits, note_lamp_edits
from ..scene.masks import MASKS
from ..scene.owned import calibration_of, has_rig, plate_id
from ..scene.rig import build_rig, preview_surroundings
from ..worker.client import worker
from ..worker.request import Request, Task
from .errand import start_worker
from .photo import PhotoFiles, is_other_photo
from .preferences import absolute


class Job:
    """The scene is untouched until `apply`, so a failed or cancelled job leaves it as it was.

    It keeps no reference to Blender data, which an undo would invalidate. `rebuild` has the roles
    of edited parts that are to be set aside and built anew.
    """

    def __init__(
        self,
        scene: bpy.types.Scene,
        task: Task = "environment",
        filepath: str = "",
        export_to: Path | None = None,
        bake: bool = False,
        rebuild: Collection[str] = (),
    ) -> None:
        settings = scene.pano_extrapolate
        self.task = task
        self.scene_id = scene.session_uid
        self.given_filepath = filepath
        self.filepath = filepath or settings.filepath
        self.rebuild = rebuild
        if not (self.filepath or settings.movie_clip or settings.image):
            raise PanoError("pick a photo first")
        # A photo that is picked in the panel has started afresh already.
        is_unpicked = absolute(self.filepath) != absolute(settings.filepath)
        self.starts_afresh = is_unpicked and is_other_photo(scene, self.filepath)
        self.asked = settings.options(afresh=self.starts_afresh)
        self.state = self.asked, settings.paintings
        self.frames = blend_by_frame(scene) if bake else {}
        self.frame_shift = frame_shift(None if self.filepath else settings.movie_clip)
        self.anchor = Matrix.Identity(4)
        self.lamp_edits = lamp_edits(scene)
        self.uses_scene_camera = settings.use_scene_camera
        # A virus scanner may still hold one of its files when the job ends.
        self.scratch = tempfile.TemporaryDirectory(
            "", "pano_extrapolate_", ignore_cleanup_errors=True
        )
        self.folder = Path(self.scratch.name)
        try:
            start_worker(self._request(scene, export_to or self.folder))
        except BaseException:
            self.scratch.cleanup()
            raise

    def _request(self, scene: bpy.types.Scene, folder: Path) -> Request:
        plate = absolute(self.filepath) or str(self._plate_in_file(scene.pano_extrapolate))
        self.photo_files = PhotoFiles.of(Path(plate))  # before the worker reads them
        options = self.asked
        if has_rig(scene) and not is_other_photo(scene, plate):
            options = self._with_rigs_readings(scene, options)
        if self.uses_scene_camera:
            options, self.anchor = with_scene_track(options, scene, Path(plate), self.frame_shift)
        return Request(
            self.task,
            plate,
            str(folder),
            options,
            rig_plate_id=plate_id(scene),
            blends=steps_for(self.frames),
            lamp_edits=self.lamp_edits,
        )

    def _plate_in_file(self, settings: bpy.types.PropertyGroup) -> Path:
        if settings.movie_clip or settings.image.source in LINKED:
            return footage_file(settings.movie_clip or settings.image)
        return image_file(settings.image, self.folder)

    def _with_rigs_readings(self, scene: bpy.types.Scene, options: Options) -> Options:
        """What the rig knows of its own photo, and the settings do not."""
        if None not in (options.hfov, options.pitch, options.roll):  # so nothing will be solved
            found = calibration_of(scene)
            free = (name for name in LENS_OPTIONS if getattr(options, name) is None)
            lens: dict[str, Any] = {name: found.get(name) for name in free}
            options = replace(options, **lens)
        for role, mask in MASKS.items():
            is_used = role not in self.rebuild and not (mask.is_panorama and options.hdri)
            if is_used and (path := painted_file(scene, role, self.folder)):
                painted = scene.pano_extrapolate.mask_options(mask.option, str(path))
                options = replace(options, **painted)
        return options

    def apply(self, layer_name: str, keep_render_settings: bool = True) -> None:
        scene = find_scene(self.scene_id)
        if scene is None:
            raise PanoError("the scene was deleted during the job")
        if self.task == "preview":
            preview_surroundings(scene, self.folder)
            return
        settings = scene.pano_extrapolate
        source = Environment.load(self.folder)
        is_same_photo = source.plate_id == plate_id(scene)
        build_rig(
            scene,
            scene.view_layers.get(layer_name, scene.view_layers[0]),
            source,
            self.anchor,
            settings.fast_outdoor,
            self.frames,
            keep_render_settings,
            self.rebuild,
            matched_camera(scene) if self.uses_scene_camera else None,
            self.frame_shift,
        )
        self.photo_files.store(scene)
        note_lamp_edits(scene, self.lamp_edits if is_same_photo else {})
        apply_grade(scene, settings.grade())
        if self.starts_afresh:
            settings.start_afresh()
        settings.show_result(self.given_filepath, source)

    def close(self) -> None:
        worker.abandon()
        self.scratch.cleanup()


def find_scene(session_uid: int) -> bpy.types.Scene | None:
    return next((scene for scene in bpy.data.scenes if scene.session_uid == session_uid), None)

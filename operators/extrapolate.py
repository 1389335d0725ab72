"""The buttons that run the engine on the photo."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Event

from ..core.errors import PanoError
from ..interface.live import follower
from ..interface.photo import is_other_photo
from ..scene.key_light import lamp_is_ahead
from ..scene.owned import has_rig, held_roles, is_baked
from .working import WorkerOperator

if TYPE_CHECKING:
    from ..interface.job import Job


def _apply(context: Context, job: "Job", keep_render_settings: bool = True) -> None:
    """And then follow whatever was edited while the job ran."""
    job.apply(context.view_layer.name, keep_render_settings)
    scene = context.scene
    is_edited = scene.pano_extrapolate.state() != job.state or lamp_is_ahead(scene)
    if is_edited and scene.session_uid == job.scene_id:
        follower.nudge(scene)


def _has_rig_of_photo(scene: bpy.types.Scene) -> bool:
    return has_rig(scene) and not is_other_photo(scene, scene.pano_extrapolate.filepath)


class ExtrapolateEnvironment(WorkerOperator, bpy.types.Operator):
    """Match the camera to the photo, invent the 360° around it, and set up Cycles to composite"""

    bl_idname = "pano_extrapolate.extrapolate_environment"
    bl_label = "Extrapolate Environment"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="Photo", subtype="FILE_PATH", options={"SKIP_SAVE"})

    def start(self, context: Context) -> "Job":
        from ..interface.job import Job

        return Job(context.scene, filepath=self.filepath, bake=is_baked(context.scene))

    def finish(self, context: Context, job: "Job") -> None:
        _apply(context, job, keep_render_settings=False)
        if context.space_data and context.space_data.type == "VIEW_3D":
            context.space_data.region_3d.view_perspective = "CAMERA"
            shading = context.space_data.shading  # Material Preview has lights of its own
            shading.use_scene_world = shading.use_scene_lights = True


class RebuildPart(WorkerOperator, bpy.types.Operator):
    """Let this part follow the settings again. Your edited one is kept in the file"""

    bl_idname = "pano_extrapolate.rebuild_part"
    bl_label = "Rebuild"
    bl_options = {"UNDO"}

    role: StringProperty(
        description="Of the part. Empty rebuilds all that are held back",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and has_rig(context.scene)

    def start(self, context: Context) -> "Job":
        from ..interface.job import Job

        held = held_roles(context.scene)
        if self.role and self.role not in held:
            raise PanoError(f"{self.role} is not held back")
        rebuild = [self.role] if self.role else held
        return Job(context.scene, bake=is_baked(context.scene), rebuild=rebuild)

    def finish(self, context: Context, job: "Job") -> None:
        _apply(context, job)


class BakeBlend(WorkerOperator, bpy.types.Operator):
    """Make the panoramas that the blend's keyframes pass through, for rendering an animation"""

    bl_idname = "pano_extrapolate.bake_blend"
    bl_label = "Bake Blend"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and has_rig(context.scene)

    def start(self, context: Context) -> "Job":
        from ..interface.job import Job
        from ..scene.animation import blend_by_frame

        if not blend_by_frame(context.scene):
            raise PanoError("pick a label to blend to, and set keyframes on the blend")
        return Job(context.scene, bake=True)

    def finish(self, context: Context, job: "Job") -> None:
        _apply(context, job)


class ExportFiles(WorkerOperator, bpy.types.Operator):
    """Save the camera, the HDR panorama, the depth, the mesh and the scene in a new folder"""

    bl_idname = "pano_extrapolate.export_files"
    bl_label = "Export Panorama, Mesh and Camera"
    bl_options = {"UNDO"}

    directory: StringProperty(name="Folder", subtype="DIR_PATH")
    formats: EnumProperty(
        name="Scene",
        description="Also write the rig and your objects, for other programs",
        items=[("usd", "USD", "scene.usdz"), ("glb", "glTF", "scene.glb")],
        options={"ENUM_FLAG"},
        default={"usd", "glb"},
    )

    has_updated = False

    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def start(self, context: Context) -> "Job":
        """The scene's files are made from the rig, so one that is behind is updated first."""
        from ..core.io.files import unused_path
        from ..core.plate.sequence import plain_stem
        from ..interface.job import Job

        scene = context.scene
        is_behind = scene.pano_extrapolate.is_behind or lamp_is_ahead(scene)
        if is_behind and self.formats and not self.has_updated and _has_rig_of_photo(scene):
            return Job(scene, bake=is_baked(scene))
        name = plain_stem(Path(scene.pano_extrapolate.filepath or "environment"))
        self.folder = unused_path(Path(bpy.path.abspath(self.directory), name))
        return Job(scene, "export", export_to=self.folder)

    def finish(self, context: Context, job: "Job") -> bool:
        from ..outputs.export import export_scene

        if context.scene.session_uid != job.scene_id:
            raise PanoError("the scene was switched during the export: export again")
        if job.task != "export":
            _apply(context, job)
            self.has_updated = True
            return True
        if _has_rig_of_photo(context.scene):
            export_scene(context.scene, context.view_layer, self.folder, sorted(self.formats))
            self.report({"INFO"}, f"Exported to {self.folder}")
        else:
            self.report({"WARNING"}, f"Exported to {self.folder}, but this photo has no rig yet")
        return False

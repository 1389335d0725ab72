"""The buttons that need the worker."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event

from ..client import worker
from ..core.errors import PanoError

if TYPE_CHECKING:
    from ..job import Job

POLL_SECONDS = 0.05


class WorkerOperator:
    """Clicked, it runs in the background until it ends or Esc is pressed. In a script it waits."""

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return not worker.activity

    def start(self, context: Context) -> "Job":
        raise NotImplementedError

    def finish(self, context: Context) -> None:
        raise NotImplementedError

    def run(self: bpy.types.Operator, context: Context, background: bool) -> set[str]:
        self.timer = None
        try:
            self.job = self.start(context)
        except (PanoError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if not background or bpy.app.background:
            return self.advance(context, wait=True)
        self.timer = context.window_manager.event_timer_add(POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def advance(self: bpy.types.Operator, context: Context, wait: bool) -> set[str]:
        outcome = "CANCELLED"
        try:
            if worker.finished(wait):
                self.finish(context)
                outcome = "FINISHED"
            else:
                outcome = "PASS_THROUGH"
        except (PanoError, OSError) as error:
            self.report({"ERROR"}, str(error))
        finally:
            if outcome != "PASS_THROUGH":
                self.cancel(context)
        return {outcome}

    def modal(self: bpy.types.Operator, context: Context, event: Event) -> set[str]:
        if event.type not in ("ESC", "TIMER"):
            return {"PASS_THROUGH"}
        for area in context.screen.areas:
            area.tag_redraw()
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        return self.advance(context, wait=False)

    def cancel(self: bpy.types.Operator, context: Context) -> None:
        """Blender also calls this when a file is loaded or the window closes."""
        if self.timer:
            context.window_manager.event_timer_remove(self.timer)
        self.job.close()


class ExtrapolateEnvironment(WorkerOperator, bpy.types.Operator):
    """Match the camera to the photo, invent the 360° around it, and set up Cycles to composite"""

    bl_idname = "pano_extrapolate.extrapolate_environment"
    bl_label = "Extrapolate Environment"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="Photo", subtype="FILE_PATH", options={"SKIP_SAVE"})

    def invoke(self, context: Context, _event: Event) -> set[str]:
        return self.run(context, background=True)

    def execute(self, context: Context) -> set[str]:
        return self.run(context, background=False)

    def start(self, context: Context) -> "Job":
        from ..job import Job

        return Job(context.scene, self.filepath)

    def finish(self, context: Context) -> None:
        self.job.build(context.view_layer.name)
        if context.space_data and context.space_data.type == "VIEW_3D":
            context.space_data.region_3d.view_perspective = "CAMERA"


class ExportFiles(WorkerOperator, bpy.types.Operator):
    """Save the camera, the HDR panorama, the depth and the mesh in a new folder"""

    bl_idname = "pano_extrapolate.export_files"
    bl_label = "Export Panorama, Mesh and Camera"

    directory: StringProperty(name="Folder", subtype="DIR_PATH")

    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        return self.run(context, background=self.options.is_invoke)

    def start(self, context: Context) -> "Job":
        from ..core.files import unused_path
        from ..job import Job

        name = Path(context.scene.pano_extrapolate.filepath or "environment").stem
        self.folder = unused_path(Path(bpy.path.abspath(self.directory), name))
        return Job(context.scene, "", export_to=self.folder)

    def finish(self, _context: Context) -> None:
        self.report({"INFO"}, f"Exported to {self.folder}")

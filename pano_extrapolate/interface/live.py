"""Following the settings as they change: quick previews, then the whole rig once they rest."""

import time
from typing import TYPE_CHECKING

import bpy

from ..core.errors import PanoError
from ..core.options import Options
from ..scene.owned import has_rig, is_baked, part_ids
from ..worker.client import POLL_SECONDS, worker

if TYPE_CHECKING:
    from .job import Job

REST_SECONDS = 0.6


class Follower:
    def __init__(self) -> None:
        self.job: Job | None = None
        self.scene_id: int | None = None  # whose rig is behind its settings
        self.changed_at, self.started_at, self.wants_preview = 0.0, 0.0, False
        self.error = ""
        self.shown: tuple[int, Options | None] = 0, None  # the last scene updated, and to what
        self._timer = self.tick  # Blender tells timers apart by identity

    def nudge(self, scene: bpy.types.Scene, is_blend: bool = False) -> None:
        """Note that a setting has changed. A baked rig is baked anew, unless it is the blend."""
        if has_rig(scene) and scene.pano_extrapolate.live:
            self.scene_id, self.error = scene.session_uid, ""
            self.changed_at = time.monotonic()
            self.wants_preview = is_blend or not is_baked(scene)
            scene.pano_extrapolate.is_behind = True
            if not bpy.app.timers.is_registered(self._timer):
                bpy.app.timers.register(self._timer, persistent=True)

    def give_way(self) -> None:
        """Drop the job in hand, as a button wants the worker. It is tried again if still needed."""
        if self.job:
            self.job.close()
        self.job = None

    def stop(self) -> None:
        self.give_way()
        self.scene_id = None

    def tick(self) -> float | None:
        """Do the next thing, without waiting. Returns when to call again, as timers do."""
        try:
            if not bpy.app.is_job_running("RENDER"):
                self._advance()
        except (PanoError, OSError) as error:
            self.error = str(error)
            self.stop()
        for window in bpy.context.window_manager.windows:
            for area in (area for area in window.screen.areas if area.type == "VIEW_3D"):
                area.tag_redraw()
        return None if self.scene_id is None else POLL_SECONDS

    def _apply(self, job: "Job", scene: bpy.types.Scene) -> None:
        """The edit was the undo step. Another is needed only if data-blocks come or go."""
        before = part_ids(scene)
        job.apply(bpy.context.view_layer.name)
        self.shown = scene.session_uid, scene.pano_extrapolate.options()
        if part_ids(scene) != before and not bpy.app.background:
            bpy.ops.ed.undo_push(message="Update Rig")

    def start_over(self, scene: bpy.types.Scene) -> None:
        """After an undo or a load. An undo takes back an edit, but not what followed from it."""
        self.stop()
        settings, (scene_id, options) = scene.pano_extrapolate, self.shown
        is_ahead = scene.session_uid == scene_id and settings.options() != options
        if settings.is_behind or (is_ahead and not is_baked(scene)):
            self.nudge(scene)

    def _advance(self) -> None:
        from .job import Job, find_scene

        scene = None if self.scene_id is None else find_scene(self.scene_id)
        if scene is None or not (has_rig(scene) and scene.pano_extrapolate.is_behind):
            self.stop()
            return
        if self.job and worker.finished(wait=False):
            if self.job.task == "preview" or self.changed_at < self.started_at:  # else it is stale
                self._apply(self.job, scene)
            self.give_way()
        if worker.activity or not scene.pano_extrapolate.is_behind:
            return
        if self.wants_preview:
            self.job, self.wants_preview = Job(scene, "preview"), False
        elif time.monotonic() > self.changed_at + REST_SECONDS:
            self.job, self.started_at = Job(scene, bake=is_baked(scene)), time.monotonic()


follower = Follower()


@bpy.app.handlers.persistent
def _start_over(*_: object) -> None:
    follower.start_over(bpy.context.scene)


HANDLERS = (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post, bpy.app.handlers.load_post)


def register() -> None:
    for handlers in HANDLERS:
        handlers.append(_start_over)


def unregister() -> None:
    follower.stop()
    for handlers in HANDLERS:
        handlers.remove(_start_over)

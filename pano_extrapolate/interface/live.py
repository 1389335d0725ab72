"""Following the settings as they change: quick previews, then the whole rig once they rest."""

import time
from typing import TYPE_CHECKING

import bpy

from ..core.errors import PanoError
from ..installation import libraries_explained
from ..scene.copies import separate_scenes
from ..scene.key_light import lamp_is_ahead, lamp_was_updated
from ..scene.owned import has_rig, is_baked, part_ids
from ..worker.client import POLL_SECONDS, worker

if TYPE_CHECKING:
    from .job import Job

REST_SECONDS = 0.6


class Follower:
    def __init__(self) -> None:
        self.job: Job | None = None
        self.scene_id: int | None = None  # whose rig is behind its settings
        self.changed_at = 0.0
        self.started_at = 0.0
        self.wants_preview = False
        self.error = ""
        self.failed_id: int | None = None  # of the scene that the error is about
        self.shown: tuple[int, object] = 0, None  # the last scene updated, and to what
        self._timer = self.tick  # Blender tells timers apart by identity

    def nudge(self, scene: bpy.types.Scene, is_blend: bool = False) -> None:
        """Note that a setting has changed. A baked rig is baked anew, unless it is the blend."""
        if not has_rig(scene):
            return
        scene.pano_extrapolate.is_behind = True
        if scene.pano_extrapolate.live:
            self._follow(scene, is_blend)
        elif self.scene_id == scene.session_uid:
            self.stop()  # or the update in hand would be taken to include this change

    def _follow(self, scene: bpy.types.Scene, is_blend: bool = False) -> None:
        if self.scene_id != scene.session_uid:
            self.give_way()  # that scene stays behind, and catches up when it is next shown
        self.scene_id = scene.session_uid
        self.error = ""
        self.failed_id = None
        self.changed_at = time.monotonic()
        self.wants_preview = is_blend or not is_baked(scene)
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

    def shut_down(self) -> None:
        """A timer that is left behind keeps Python from exiting."""
        self.stop()
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def tick(self) -> float | None:
        """Do the next thing, without waiting. Returns when to call again, as timers do."""
        try:
            if not bpy.app.is_job_running("RENDER"):
                with libraries_explained():
                    self._advance()
        except (PanoError, OSError) as error:
            self.error = str(error)
            self.failed_id = self.scene_id
            self.stop()
        for window in bpy.context.window_manager.windows:
            for area in (area for area in window.screen.areas if area.type == "VIEW_3D"):
                area.tag_redraw()
        return None if self.scene_id is None else POLL_SECONDS

    def _apply(self, job: "Job", scene: bpy.types.Scene) -> None:
        """The edit was the undo step. Another is needed only if data-blocks come or go."""
        before = part_ids(scene)
        job.apply(bpy.context.view_layer.name)
        self.shown = scene.session_uid, scene.pano_extrapolate.state()
        if part_ids(scene) != before and not bpy.app.background:
            bpy.ops.ed.undo_push(message="Update Rig")

    def start_over(self, scene: bpy.types.Scene) -> None:
        """After an undo or a load. An undo takes back an edit, but not what followed from it."""
        self.stop()
        settings = scene.pano_extrapolate
        scene_id, state = self.shown
        is_ahead = scene.session_uid == scene_id and settings.state() != state
        if settings.is_behind or lamp_is_ahead(scene) or (is_ahead and not is_baked(scene)):
            self.nudge(scene)

    def resume(self, scene: bpy.types.Scene) -> None:
        """Take up an update that gave way to another scene's, or that waited for Live."""
        settings = scene.pano_extrapolate
        has_failed = self.failed_id == scene.session_uid
        if settings.live and settings.is_behind and self.scene_id is None and not has_failed:
            self._follow(scene)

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
            self.job = Job(scene, "preview")
            self.wants_preview = False
        elif time.monotonic() > self.changed_at + REST_SECONDS:
            self.job = Job(scene, bake=is_baked(scene))
            self.started_at = time.monotonic()


follower = Follower()


@bpy.app.handlers.persistent
def _start_over(*_: object) -> None:
    follower.start_over(bpy.context.scene)


@bpy.app.handlers.persistent
def _watch(scene: bpy.types.Scene, graph: bpy.types.Depsgraph) -> None:
    """Follow what has no setting of ours to announce it."""
    if not has_rig(scene) or graph.mode == "RENDER" or bpy.app.is_job_running("RENDER"):
        return
    if lamp_was_updated(scene, graph) and lamp_is_ahead(scene):
        follower.nudge(scene)
    follower.resume(scene)
    separate_scenes()  # a copy gets a rig of its own at once, before either can be edited


HANDLERS = (
    (bpy.app.handlers.undo_post, _start_over),
    (bpy.app.handlers.redo_post, _start_over),
    (bpy.app.handlers.load_post, _start_over),
    (bpy.app.handlers.depsgraph_update_post, _watch),
    (bpy.app.handlers.frame_change_post, _watch),  # it alone runs when another scene is shown
)


def register() -> None:
    for handlers, handler in HANDLERS:
        handlers.append(handler)


def unregister() -> None:
    follower.shut_down()
    for handlers, handler in HANDLERS:
        handlers.remove(handler)

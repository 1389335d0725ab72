"""The base of the buttons that need the worker."""

from typing import Any

import bpy
from bpy.types import Context, Event

from ..core.errors import PanoError
from ..installation import libraries_explained
from ..interface.live import follower
from ..interface.messages import without_flags
from ..worker.client import POLL_SECONDS, worker


class WorkerOperator:
    """Clicked, it runs in the background until it ends or Esc is pressed. In a script it waits."""

    # Blender also cancels one that has not started, when its file browser is closed.
    job = None
    timer = None

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return not worker.activity or follower.job is not None

    def start(self, context: Context) -> Any:
        """Returns a `Job` or an `Errand`."""
        raise NotImplementedError

    def finish(self, context: Context, job: Any) -> bool | None:
        """Returns True if that job only made way for another, which `start` is then asked for."""
        raise NotImplementedError

    def invoke(self: bpy.types.Operator, context: Context, _event: Event) -> set[str]:
        return self.execute(context)

    def execute(self: bpy.types.Operator, context: Context) -> set[str]:
        follower.give_way()
        try:
            with libraries_explained():
                self.job = self.start(context)
        except (PanoError, OSError) as error:
            self.report({"ERROR"}, without_flags(error))
            return {"CANCELLED"}
        if not self.options.is_invoke or bpy.app.background:
            return self.advance(context, wait=True)
        self.timer = context.window_manager.event_timer_add(POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def advance(self: bpy.types.Operator, context: Context, wait: bool) -> set[str]:
        outcome = "CANCELLED"
        try:
            outcome = "FINISHED" if self._is_done(context, wait) else "PASS_THROUGH"
        except (PanoError, OSError) as error:
            self.report({"ERROR"}, without_flags(error))
        finally:
            if outcome != "PASS_THROUGH":
                self.cancel(context)
        return {outcome}

    def _is_done(self: bpy.types.Operator, context: Context, wait: bool) -> bool:
        while worker.finished(wait):
            if not self.finish(context, self.job):
                return True
            self.job.close()
            self.job = self.start(context)
        return False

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
        if self.job:
            self.job.close()
        self.timer = None
        self.job = None

"""Blender's side of the worker process."""

import json
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from ..core.errors import PanoError
from .process import Process, launch_environment
from .request import REPLY_MARK, ErrandRequest, Request

__all__ = ["POLL_SECONDS", "Worker", "launch_environment", "worker"]

POLL_SECONDS = 0.02
Replies = SimpleQueue[dict[str, Any] | None]  # None once the process has ended


def _listen(output: IO[bytes], replies: Replies) -> None:
    with output:
        for line in output:
            _, is_ours, reply = line.partition(REPLY_MARK)  # a Python may print as it starts
            if is_ours and line.endswith(b"\n"):
                replies.put(json.loads(reply))
    replies.put(None)


class Worker:
    """Runs one job at a time."""

    def __init__(self) -> None:
        self.process: Process | None = None
        self.progress = 0.0
        self.activity = ""  # what it is doing; empty when it is idle
        self.notice = ""  # for the artist: that the preferences' Python uses no GPU, and why
        self.result: Any = None  # of the last errand
        self._replies = Replies()

    def start(self, request: Request | ErrandRequest, python: str | None, online: bool) -> None:
        process = self.process
        is_alive = process is not None and process.child.poll() is None
        if not (process and is_alive and (process.python, process.online) == (python, online)):
            process = self._launch(python, online)
        self.progress = 0.0
        self.activity = "Reading the photo" if isinstance(request, Request) else "Starting"
        process.send(request.to_line())

    def _launch(self, python: str | None, online: bool) -> Process:
        self.stop()
        self.notice = ""
        flags = ["--torch"] if python else []
        self.process = Process(["pano_extrapolate.worker.server", *flags], python, online)
        self._replies = Replies()
        Thread(target=_listen, args=(self.process.output, self._replies), daemon=True).start()
        return self.process

    def finished(self, wait: bool) -> bool:
        """Take in the worker's news. Raises `PanoError` if the job failed."""
        if self.process is None:
            raise PanoError("the job was stopped")
        try:
            while reply := self._replies.get(block=wait):
                if "notice" in reply:
                    self.notice = reply["notice"]
                    continue
                self.progress = reply.get("progress", 0)
                self.activity = reply.get("activity", "")
                if "error" in reply:
                    raise PanoError(reply["error"])
                if "done" in reply:
                    self.result = reply["done"]
                    return True
        except Empty:
            return False
        failure = self.process.failure()
        self.stop()
        raise failure

    def abandon(self) -> None:
        """Stop it if it is still at work. An idle one stays, with its networks loaded."""
        if self.activity:
            self.stop()

    def stop(self) -> None:
        if self.process:
            self.process.kill()
        self.process = None
        self.progress = 0.0
        self.activity = ""


worker = Worker()

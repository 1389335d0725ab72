"""Blender's side of the worker process."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from ..core.errors import PanoError
from .request import Request

IMPORT_ROOT = Path(__file__).resolve().parents[2]
POLL_SECONDS = 0.02


def launch_environment(python: str | None, online: bool) -> dict[str, str]:
    """For a process that runs this package: in another Python, or in Blender's own."""
    paths = [str(IMPORT_ROOT), *([] if python else sys.path)]  # ours holds the bundled wheels
    offline = {} if online else {"HF_HUB_OFFLINE": "1"}
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | offline


class _Process:
    def __init__(self, python: str | None, online: bool) -> None:
        self.launch = python, online
        flags = ["--torch"] if python else []
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `kill`
        self.child = subprocess.Popen(
            [python or sys.executable, "-P", "-m", "pano_extrapolate.worker.server", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=launch_environment(python, online),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.replies: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.child.stdout
        with self.child.stdout as lines:
            for line in lines:
                self.replies.put(line)
        self.replies.put(b"")

    def send(self, request: Request) -> None:
        assert self.child.stdin
        with suppress(OSError):  # if it has died, `last_words` will say why
            os.write(self.child.stdin.fileno(), request.to_line())

    def last_words(self) -> str:
        status = self.child.wait()
        self.log.seek(0)
        lines = self.log.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines and status > 0 else "it was killed, perhaps for lack of memory"

    def kill(self) -> None:
        assert self.child.stdin
        self.child.kill()
        self.child.wait()
        self.child.stdin.close()
        self.log.close()


class Worker:
    """Runs one job at a time. `activity` says what it is doing, and is empty when it is idle."""

    def __init__(self) -> None:
        self.process: _Process | None = None
        self.progress, self.activity = 0.0, ""

    def start(self, request: Request, python: str | None, online: bool) -> None:
        running = self.process
        if not running or running.launch != (python, online) or running.child.poll() is not None:
            self.stop()
            self.process = running = _Process(python, online)
        self.progress, self.activity = 0.0, "Reading the photo"
        running.send(request)

    def finished(self, wait: bool) -> bool:
        """Take in the worker's news. Raises `PanoError` if the job failed."""
        if self.process is None:
            raise PanoError("the job was stopped")
        try:
            while line := self.process.replies.get(block=wait):
                reply = json.loads(line)
                self.progress, self.activity = reply.get("progress", 0), reply.get("activity", "")
                if "error" in reply:
                    raise PanoError(reply["error"])
                if "done" in reply:
                    return True
        except Empty:
            return False
        cause = self.process.last_words()
        self.stop()
        raise PanoError(f"the worker process stopped: {cause}")

    def stop(self) -> None:
        if self.process:
            self.process.kill()
        self.process, self.progress, self.activity = None, 0.0, ""


worker = Worker()

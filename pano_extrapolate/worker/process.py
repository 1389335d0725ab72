"""Starting one of our modules as a process of its own, and saying why if it stops."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO, BinaryIO

from ..core.errors import PanoError
from ..installation import IMPORT_ROOT, OTHER_PYTHON, explain_exit


def launch_environment(python: str | None, online: bool) -> dict[str, str]:
    """For a process that runs this package: in another Python, or in Blender's own."""
    paths = [str(IMPORT_ROOT), *([] if python else sys.path)]  # ours holds the bundled wheels
    offline = {} if online else {"HF_HUB_OFFLINE": "1"}
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | offline


class Process:
    """`python` is the preferences' one, or None for the one that is running now."""

    def __init__(self, arguments: list[str], python: str | None, online: bool) -> None:
        self.python = python
        self.online = online
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `kill`
        try:
            self.child = subprocess.Popen(
                [python or sys.executable, "-P", "-m", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=launch_environment(python, online) | {"PYTHONIOENCODING": "utf-8"},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            self._log.close()
            cure = OTHER_PYTHON if python else "check that no virus scanner blocks it"
            raise PanoError(
                f"{python or sys.executable} could not be started ({error.strerror}): {cure}"
            ) from error
        assert self.child.stdin and self.child.stdout
        self._input: IO[bytes] = self.child.stdin
        self.output: IO[bytes] = self.child.stdout

    def send(self, message: bytes) -> None:
        with suppress(OSError):  # if it has died, `failure` will say why
            self._input.write(message)
            self._input.flush()

    def failure(self) -> PanoError:
        """Call it once the output has ended."""
        status = self.child.wait()
        self._log.seek(0)
        cause = explain_exit(status, self._log.read().decode(errors="replace"), self.python)
        return PanoError(f"the worker process stopped: {cause}")

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()
        with suppress(OSError):  # it may hold a message that could not be sent
            self._input.close()
        self._log.close()


def take_output() -> BinaryIO:
    """In the process: the way to its parent. What a library prints now goes to the log instead."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return output

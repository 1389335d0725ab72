"""ONNX Runtime in a process of its own, for the command line inside Blender.

On Windows, Blender loads a Visual C++ runtime of its own, which can be too old for ONNX Runtime.
Only another process gets the system's. A crash there also leaves Blender able to say why.
"""

import pickle
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from threading import RLock

from ..core.arrays import Array
from ..core.errors import PanoError
from ..core.inference.runtime import load_onnx
from ..core.networks.spec import Forward
from ..installation import INTERRUPTED
from .process import Process, take_output
from .request import REPLY_MARK


class RemoteNetworks:
    """`load` is a loader for `Runtime`. The process starts when a network is first run."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._turn = RLock()  # threads share the one pipe

    def load(self, folder: Path, name: str) -> Forward:
        def forward(inputs: Sequence[Array]) -> Sequence[Array]:
            with self._turn:
                return self._run(folder, name, inputs)

        return forward

    def _run(self, folder: Path, name: str, inputs: Sequence[Array]) -> Sequence[Array]:
        if self._process is None:
            self._process = Process(["pano_extrapolate.worker.networks"], None, online=False)
        process = self._process
        process.send(pickle.dumps((str(folder), name, inputs)))
        try:
            while not (line := process.output.readline()).endswith(REPLY_MARK + b"\n"):
                if not line:
                    raise EOFError
            error, outputs = pickle.load(process.output)
        except (EOFError, pickle.UnpicklingError):
            failure = process.failure()
            self.close()
            if process.child.returncode in INTERRUPTED:
                raise KeyboardInterrupt from None
            raise failure from None
        if error:
            raise PanoError(error)
        return outputs

    def close(self) -> None:
        with self._turn:
            if self._process:
                self._process.kill()
                self._process.output.close()
            self._process = None


def main() -> None:
    output = take_output()
    load = cache(load_onnx)
    while True:
        try:
            folder, name, inputs = pickle.load(sys.stdin.buffer)
        except EOFError:  # Blender has ended
            return
        try:
            reply = "", load(Path(folder), name)(inputs)
        except PanoError as error:
            reply = str(error), []
        output.write(REPLY_MARK + b"\n" + pickle.dumps(reply))
        output.flush()


if __name__ == "__main__":
    main()

"""Each failure to start names its cause and its cure."""

import os
import signal
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper
from pano_extrapolate.core.errors import PanoError, UsageError
from pano_extrapolate.core.inference.runtime import Runtime
from pano_extrapolate.core.networks import cpu_notice
from pano_extrapolate.core.options import Options

from pano_extrapolate import installation
from pano_extrapolate.installation import explain_exit, libraries_explained
from pano_extrapolate.worker.client import Worker
from pano_extrapolate.worker.networks import RemoteNetworks
from pano_extrapolate.worker.request import Request

posix = pytest.mark.skipif(os.name != "posix", reason="it writes a shell script or sends a signal")
TRACEBACK = 'Traceback (most recent call last):\n  File "server.py", line 9\n    import cv2\n'
NO_DLL = TRACEBACK + (
    "ImportError: DLL load failed while importing onnxruntime_pybind11_state: Module not found."
)


@pytest.fixture
def ask(tmp_path):
    """Ask a worker in some Python for a photo that is not there. Gives its complaint."""
    worker = Worker()

    def ask(python):
        request = Request("preview", str(tmp_path / "none.jpg"), str(tmp_path), Options())
        with pytest.raises(PanoError) as caught:
            worker.start(request, python and str(python), online=False)
            worker.finished(wait=True)
        assert not worker.activity
        return str(caught.value)

    ask.worker = worker
    yield ask
    worker.stop()


def script(folder, text):
    path = folder / "python"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("status", "log"), [(1, NO_DLL), (0xC0000005, ""), (0xC0000135, ""), (0xC0000005, "a warning")]
)
def test_a_missing_or_old_visual_cpp_runtime_is_not_blamed_on_memory(status, log):
    said = explain_exit(status, log, python=None)
    assert "Visual C++" in said and "vc_redist.x64.exe" in said and "memory" not in said


@pytest.mark.parametrize(
    ("status", "said"),
    [(-9, "memory"), (0xC0000017, "memory"), (-4, "processor"), (0xC000001D, "processor")],
)
def test_a_process_that_the_system_ended_says_why(status, said):
    assert said in explain_exit(status, "", python=None)


def test_an_old_macos_is_named(monkeypatch):
    log = TRACEBACK + "ImportError: dlopen(cv2.abi3.so): Symbol not found"
    monkeypatch.setattr("platform.mac_ver", lambda: ("12.7.6", (), "arm64"))
    assert "need macOS 13" in explain_exit(1, log, python=None)
    monkeypatch.setattr("platform.mac_ver", lambda: ("15.1", (), "arm64"))
    assert "Symbol not found" in explain_exit(1, log, python=None)


@pytest.mark.parametrize("leftover", ["nothing", "an empty folder"])
def test_a_deleted_library_of_the_extension_says_to_reinstall(tmp_path, monkeypatch, leftover):
    monkeypatch.setattr(installation, "IS_EXTENSION", True)
    monkeypatch.setattr(installation, "BUNDLED", {"a-wheel": "deleted_library"})
    if leftover != "nothing":
        (tmp_path / "deleted_library").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    said = "deleted_library is missing: reinstall"
    with pytest.raises(UsageError, match=said), libraries_explained():
        pass


def test_a_library_that_the_worker_lacks_says_to_reinstall(ask, tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("raise ModuleNotFoundError(\"No module named 'cv2'\")")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(installation, "IS_EXTENSION", True)
    assert "cv2 is missing: reinstall" in ask(None)


@pytest.mark.parametrize("name", ["nowhere", "."])
def test_a_python_that_is_not_there_points_to_the_preferences(ask, tmp_path, name):
    said = ask(tmp_path / name)
    assert "could not be started" in said and "preferences" in said


@posix
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("echo 'Unknown option: -P' >&2; echo 'usage: python' >&2; exit 2", "older than Python"),
        ("echo 'Blender 4.5'; echo 'Blender quit'", "does not run as Python does"),
        (f'exec "{sys.executable}" -S "$@"', "is missing: run `pip install .`"),
    ],
)
def test_a_wrong_python_is_named_with_its_cure(ask, tmp_path, text, said):
    complaint = ask(script(tmp_path, text))
    assert said in complaint and str(tmp_path) in complaint


@posix
@pytest.mark.slow
@pytest.mark.skipif(torch.accelerator.is_available(), reason="there is a GPU")
def test_a_python_that_greets_works_and_says_that_it_has_no_gpu(ask, tmp_path):
    python = script(tmp_path, f'printf "Welcome\\n> "; exec "{sys.executable}" "$@"')
    assert "none.jpg" in ask(python)
    assert "Running on the CPU" in ask.worker.notice


@pytest.mark.parametrize(
    ("device", "cuda", "said"),
    [("cpu", None, "without CUDA"), ("cpu", "13.0", "driver"), ("cuda", "13.0", "")],
)
def test_pytorch_says_why_it_uses_no_gpu(monkeypatch, device, cuda, said):
    monkeypatch.setattr(cpu_notice, "best_device", lambda: torch.device(device))
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(sys, "platform", "win32")
    notice = cpu_notice.cpu_notice()
    assert said in notice and bool(said) == bool(notice)


@pytest.fixture
def remote(tmp_path):
    """A runtime in another process, with a network that negates."""
    pytest.importorskip("onnxruntime")
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    onnx.save(model, tmp_path / "negate.onnx")
    with closing(RemoteNetworks()) as networks:
        yield networks, Runtime(networks.load, tmp_path)


def test_networks_in_another_process_give_results_and_errors(remote):
    _, runtime = remote
    picture = np.random.default_rng(0).random((300, 400, 3), np.float32)
    with pytest.raises(PanoError, match=r"absent\.onnx is missing"):
        runtime.run("absent", picture, folder=Path())
    assert np.array_equal(runtime.run("negate", picture)[0], -picture)


@posix
def test_networks_start_again_after_their_process_is_killed(remote):
    networks, runtime = remote
    ones = np.ones(3, np.float32)
    runtime.run("negate", ones)
    networks._process.child.send_signal(signal.SIGKILL)
    with pytest.raises(PanoError, match="killed"):
        runtime.run("negate", ones)
    assert np.array_equal(runtime.run("negate", ones)[0], -ones)

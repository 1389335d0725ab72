"""The command's cache of exported networks, tried on the smallest one."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from pano_extrapolate.core.inference import export_cache
from pano_extrapolate.core.inference.export_cache import ExportCache, prefers_exports
from pano_extrapolate.core.inference.runtime import Runtime, load_torch
from pano_extrapolate.core.io.model_file import SHIPPED, read_model, write_model
from pano_extrapolate.core.networks import export
from pano_extrapolate.core.networks.loading import load_network

pytest.importorskip("onnxruntime")

NAME = "ambient"
LOAD = """
import pathlib, sys
from pano_extrapolate.core.inference.export_cache import SHIPPED, ExportCache
ExportCache(pathlib.Path(sys.argv[1])).loader(SHIPPED, sys.argv[2])
assert "torch" not in sys.modules
"""


@pytest.fixture(scope="module")
def run():
    examples = export._examples(NAME, load_network(SHIPPED, NAME))
    inputs = [tensor[0].numpy() for tensor, _ in examples]
    inputs = [x.transpose(1, 2, 0) if x.ndim == 3 else x for x in inputs]
    return lambda runtime, **where: runtime.run(NAME, *inputs, **where)[0]


@pytest.fixture(scope="module")
def filled(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("exports")
    run(ExportCache(folder))
    return folder


@pytest.fixture
def cache(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "cache")


@pytest.fixture
def retrained(tmp_path):
    tensors, settings = read_model(SHIPPED / f"{NAME}.safetensors")
    halved = {name: tensor / 2 for name, tensor in tensors.items()}
    write_model(tmp_path / "weights" / f"{NAME}.safetensors", halved, settings)
    return tmp_path / "weights"


def agree(first, second):
    return np.allclose(first, second, atol=1e-3)


def test_a_later_run_has_the_same_result_without_pytorch(cache, run):
    subprocess.run([sys.executable, "-c", LOAD, cache, NAME], check=True)
    assert agree(run(ExportCache(cache)), run(Runtime(load_torch)))


def test_new_weights_are_exported_anew_and_only_old_exports_go(cache, retrained, run):
    (recent,) = cache.iterdir()
    old = shutil.copytree(recent, cache / f"{NAME}-old")
    os.utime(old, (0, 0))
    result = run(ExportCache(cache, retrained))
    assert agree(result, run(Runtime(load_torch, retrained)))
    assert not agree(result, run(ExportCache(cache)))
    assert recent.exists() and not old.exists()


def test_a_damaged_export_is_made_again(cache, run):
    (path,) = cache.rglob("*.onnx")
    path.write_bytes(path.read_bytes()[:100])
    assert agree(run(ExportCache(cache)), run(Runtime(load_torch))) and path.stat().st_size > 100


def test_a_cache_that_cannot_be_written_leaves_the_work_to_pytorch(tmp_path, run, caplog):
    (tmp_path / "file").touch()
    assert agree(run(ExportCache(tmp_path / "file/cache")), run(Runtime(load_torch)))
    assert "Using PyTorch" in caplog.text


def test_the_users_own_networks_are_not_cached(tmp_path, retrained, run):
    result = run(ExportCache(tmp_path / "cache"), folder=retrained)
    assert agree(result, run(Runtime(load_torch, retrained))) and not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("build", "variable", "expected"),
    [("+cpu", "", True), ("+cpu", "1", False), ("", "", False), ("+rocm7.0", "", False)],
)
def test_pytorch_stays_where_it_can_use_the_gpu_or_is_asked_for(
    monkeypatch, build, variable, expected
):
    monkeypatch.setenv(export_cache.TORCH_VARIABLE, variable)
    monkeypatch.setattr(export_cache, "version", lambda _: f"2.13.0{build}")
    monkeypatch.setattr(shutil, "which", lambda name: f"/usr/bin/{name}")
    assert prefers_exports() == expected

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import build_extension
import numpy as np
import pytest
import torch
from helpers import codes
from pano_extrapolate.core.imaging.colour import to_srgb
from pano_extrapolate.core.inference.runtime import Runtime, load_onnx, load_torch
from pano_extrapolate.core.io.model_file import SHIPPED
from pano_extrapolate.core.networks import loading
from pano_extrapolate.core.networks.resnet import ResNet

from pano_extrapolate.api import Shot

ROOT = Path(__file__).resolve().parent.parent
INSTALLED = """
import importlib.util, os, runpy, sys, bpy
sys.executable = sys._base_executable  # for the worker: no virtual environment
archive, plate, examples, python, library = sys.argv[1:]
bpy.ops.extensions.package_install_files(
    filepath=archive, repo="user_default", enable_on_install=True
)
assert not {"cv2", "scipy", "onnxruntime"} & set(sys.modules), "registration is not light"
assert importlib.util.find_spec("torch") is None
assert bpy.ops.pano_extrapolate.extrapolate_environment(filepath=plate) == {"FINISHED"}
assert bpy.ops.pano_extrapolate.add_probes() == {"FINISHED"}
assert not {"scipy", "onnxruntime"} & set(sys.modules), "the interface waited for them"
print("rig:", bpy.context.scene.camera.name)


def example(name, *arguments):
    sys.argv = ["blender", "-b", "--python", name, "--", *arguments]
    try:
        runpy.run_path(os.path.join(examples, name))
    except SystemExit as stop:
        print(name, "ended with", stop.code)


example("batch.py", os.path.dirname(plate), "out", "--samples", "1")
example("train.py", python, library, "model", "--minutes", "0.01")
preferences = bpy.context.preferences.addons["bl_ext.user_default.pano_extrapolate"].preferences
preferences.python, preferences.model = "", os.path.abspath("model")
bpy.context.scene.pano_extrapolate.label = "deep woods"
print("own model:", bpy.ops.pano_extrapolate.extrapolate_environment(filepath=plate), flush=True)
os._exit(0)
"""


def test_the_manifest_and_the_package_have_one_version():
    manifest, project = (
        tomllib.loads((ROOT / name).read_text(encoding="utf-8"))
        for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def test_the_add_on_imports_no_heavy_library_as_blender_starts():
    pytest.importorskip("bpy")
    program = "import os, sys, pano_extrapolate.addon; print(*sys.modules, flush=True); os._exit(0)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert "bpy" in loaded and not {"av", "cv2", "onnxruntime", "scipy", "torch"} & set(loaded)


def test_the_shipped_weights_fit_their_budget():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*.safetensors")) < 60e6


@pytest.mark.parametrize(("precision", "slack"), [("single", 1), ("the processor's best", 4)])
@pytest.mark.slow
def test_both_runtimes_give_the_same_result(shot, exported_models, monkeypatch, precision, slack):
    if precision == "single":
        monkeypatch.setattr(loading, "working_type", lambda _: torch.float32)
    runtimes = Runtime(load_torch), Runtime(load_onnx, exported_models)
    ours, other = (Shot(shot.plate, shot.options, runtime) for runtime in runtimes)
    for angle in ("hfov_deg", "pitch_deg", "roll_deg"):
        assert getattr(other.camera, angle) == pytest.approx(getattr(ours.camera, angle), abs=0.1)
    other.calibration = ours.calibration
    pictures = [to_srgb(each.panorama.radiance()) for each in (ours, other)]
    assert np.abs(pictures[0] - pictures[1]).mean() < slack / 255
    nearness = [1 / each.geometry.distance for each in (ours, other)]
    assert np.abs(nearness[0] - nearness[1]).mean() < 0.002 * slack


@pytest.mark.slow
def test_a_wheel_composites_from_another_folder(tmp_path, street):
    pytest.importorskip("bpy")
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "demo", "runs", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
    subprocess.run([*pip, "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    sources = [
        path
        for name in ("pano_extrapolate", "core", "operators", "panels")
        for path in (source / name).rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    ]
    packed = [path for path in (tmp_path / "site/pano_extrapolate").rglob("*") if path.is_file()]
    assert sorted(path.name for path in packed) == sorted(path.name for path in sources)
    shutil.rmtree(source)
    command = [sys.executable, "-m", "pano_extrapolate", "composite", street, "-o", tmp_path]
    subprocess.run([*command, "--samples", "1"], cwd=tmp_path / "site", check=True)
    assert codes(tmp_path / "street/composite.png").shape == codes(street).shape


@pytest.fixture(scope="module")
def installed(tmp_path_factory, street, library, exported_models):
    """Where a Blender without torch used the zip, and what it printed."""
    pytest.importorskip("bpy")
    tmp_path = tmp_path_factory.mktemp("installed")
    ResNet.frozen()  # fetched here, as Blender is offline
    python = "{}.{}".format(*sys.version_info)
    platform = build_extension.HOSTS[sys.platform]
    archive = build_extension.build(platform, python, exported_models, tmp_path, tmp_path)
    site, bare = Path(np.__file__).parent.parent, tmp_path / "bare"
    bare.mkdir()
    for name in ("bpy", "numpy", "requests", "urllib3", "idna", "certifi", "charset_normalizer"):
        for path in site.glob(f"{name}*"):
            (bare / path.name).symlink_to(path)
    environment = os.environ | {"PYTHONPATH": str(bare), "BLENDER_USER_RESOURCES": str(bare)}
    arguments = archive, street, ROOT / "examples", sys.executable, library
    command = [sys.executable, "-S", "-c", INSTALLED, *arguments]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    return tmp_path, done.stdout + done.stderr


@pytest.mark.slow
def test_the_extension_works_offline_without_torch(installed):
    assert "rig: Pano Camera" in installed[1]


@pytest.mark.slow
def test_the_batch_example_composites_a_folder(installed, street):
    folder, said = installed
    assert "batch.py ended with 0" in said
    assert codes(folder / "out/street/composite.png").shape == codes(street).shape


@pytest.mark.slow
def test_the_training_example_makes_a_model_that_the_extension_loads(installed):
    _, said = installed
    assert "train.py ended with 0" in said and "square.jpg" in said
    assert "own model: {'FINISHED'}" in said


@pytest.mark.slow
@pytest.mark.parametrize("platform", build_extension.PLATFORM_TAGS)
def test_each_systems_manifest_is_one_that_blender_accepts(tmp_path, platform):
    text = build_extension.manifest(platform, "3.11", [Path("a-1-py3-none-any.whl")])
    (tmp_path / "blender_manifest.toml").write_text(text, encoding="utf-8")
    (tmp_path / "__init__.py").touch()
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels/a-1-py3-none-any.whl").touch()
    build_extension.run_blenders_tool("validate", tmp_path)
    manifest = tomllib.loads(text)
    assert manifest["platforms"] == [platform] and manifest["copyright"]


def test_the_manual_names_each_zip_and_the_oldest_macos():
    manual = (ROOT / "docs/systems.md").read_text(encoding="utf-8")
    assert all(f"`{name.replace('-', '_')}`" in manual for name in build_extension.PLATFORM_TAGS)
    assert f"macOS {build_extension.OLDEST_MACOS} or later" in manual

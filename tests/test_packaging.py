import ast
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import build_extension
import numpy as np
from helpers import codes
from pano_extrapolate.core.colour import to_srgb
from pano_extrapolate.core.model_file import SHIPPED
from pano_extrapolate.core.runtime import Runtime, load_onnx

from pano_extrapolate.api import Shot

ROOT = Path(__file__).resolve().parent.parent
PRESS_WITHOUT_TORCH = """
import sys, bpy, importlib.util
sys.executable = sys._base_executable  # for the worker: no virtual environment
bpy.ops.extensions.package_install_files(
    filepath=sys.argv[1], repo="user_default", enable_on_install=True
)
assert not {"cv2", "scipy", "onnxruntime"} & set(sys.modules), "registration is not light"
assert importlib.util.find_spec("torch") is None
assert bpy.ops.pano_extrapolate.extrapolate_environment(filepath=sys.argv[2]) == {"FINISHED"}
assert bpy.ops.pano_extrapolate.add_probes() == {"FINISHED"}
print("rig:", bpy.context.scene.camera.name)
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.pano_extrapolate")
"""


def imports(folder):
    """Every module that the folder's code imports, by its installed name."""
    for path in (ROOT / folder).rglob("*.py"):
        package = path.relative_to(ROOT).parent.parts
        package = package if folder == "pano_extrapolate" else ("pano_extrapolate", *package)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                for alias in node.names:
                    yield path.name, ".".join(filter(None, (*base, node.module, alias.name)))


def test_imports_point_one_way():
    for _, name in imports("core"):
        assert not name.startswith(("bpy", "bmesh", "mathutils"))
        assert name.startswith("pano_extrapolate.core") or not name.startswith("pano_extrapolate")
    interface = ("pano_extrapolate.operators", "pano_extrapolate.panels")
    assert {file for file, name in imports("pano_extrapolate") if name.startswith(interface)} == {
        "addon.py"
    }


def test_the_manifest_and_the_package_have_one_version():
    manifest, project = (
        tomllib.loads((ROOT / name).read_text(encoding="utf-8"))
        for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def test_the_shipped_weights_fit_their_budget():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*.safetensors")) < 60e6


def test_both_runtimes_give_the_same_result(shot, exported_models):
    other = Shot(shot.plate, shot.options, Runtime(load_onnx, exported_models))
    for name, output in vars(shot.survey).items():
        assert np.allclose(getattr(other.survey, name), output, atol=0.02)
    other.calibration = shot.calibration
    assert (
        np.abs(to_srgb(other.panorama.radiance()) - to_srgb(shot.panorama.radiance())).mean()
        < 1 / 255
    )
    assert np.abs(1 / other.geometry.distance - 1 / shot.geometry.distance).mean() < 0.002


def test_a_wheel_composites_from_another_folder(tmp_path, street):
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "demo", "runs", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
    subprocess.run([*pip, "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    modules = [
        path
        for name in ("pano_extrapolate", "core", "operators", "panels")
        for path in (source / name).rglob("*.py")
    ]
    assert len(list((tmp_path / "site").rglob("*.py"))) == len(modules)
    shutil.rmtree(source)
    command = [sys.executable, "-m", "pano_extrapolate", "composite", street, "-o", tmp_path]
    subprocess.run([*command, "--samples", "1"], cwd=tmp_path / "site", check=True)
    assert codes(tmp_path / "street/composite.png").shape == codes(street).shape


def test_the_extension_works_offline_without_torch(tmp_path, street, exported_models):
    python = "{}.{}".format(*sys.version_info)
    platform = build_extension.HOSTS[sys.platform]
    archive = build_extension.build(platform, python, exported_models, tmp_path, tmp_path)
    assert archive.stat().st_size < 250e6
    site, bare = Path(np.__file__).parent.parent, tmp_path / "bare"
    bare.mkdir()
    for name in ("bpy", "numpy", "requests", "urllib3", "idna", "certifi", "charset_normalizer"):
        for path in site.glob(f"{name}*"):
            (bare / path.name).symlink_to(path)
    environment = os.environ | {"PYTHONPATH": str(bare), "BLENDER_USER_RESOURCES": str(bare)}
    command = [sys.executable, "-S", "-c", PRESS_WITHOUT_TORCH, archive, street]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert "rig: Pano Camera" in done.stdout, done.stdout + done.stderr

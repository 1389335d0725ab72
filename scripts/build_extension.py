"""Build dist/pano_extrapolate-VERSION-PLATFORM-PYTHON.zip: code, wheels and exported networks."""

import argparse
import importlib
import json
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from platform import machine

from pano_extrapolate.core.io.model_file import SHIPPED, has_network
from pano_extrapolate.core.networks.export import export_network
from pano_extrapolate.core.networks.loading import NETWORKS

from pano_extrapolate.installation import BUNDLED, OLDEST_MACOS

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ("__init__.py", "LICENSE", "pano_extrapolate", "core", "operators", "panels")
MOST_BYTES = 250_000_000
PLATFORM_TAGS = {
    "linux-x64": [f"manylinux_2_{minor}_x86_64" for minor in (28, 27, 24, 17)],
    "windows-x64": ["win_amd64"],
    "macos-arm64": [f"macosx_{OLDEST_MACOS}_0_arm64"],
    "macos-x64": [f"macosx_{OLDEST_MACOS}_0_x86_64"],
}
NO_SUCH_BLENDER = {("macos-x64", "3.13")}  # 4.5 is the last for Intel Macs
HOSTS = {
    "linux": "linux-x64",
    "win32": "windows-x64",
    "darwin": "macos-arm64" if machine() == "arm64" else "macos-x64",
}
# Python: the Blender versions that have it, and limits that their NumPy sets
PYTHONS = {
    "3.11": ("4.5.0", "5.1.0", ["opencv-python-headless<4.12"]),
    "3.13": ("5.1.0", None, []),
}


def export_models(target: Path) -> None:
    """The shipped models, for both runtimes."""
    shutil.copytree(SHIPPED, target, dirs_exist_ok=True)
    for name in ("backbone", *(name for name in NETWORKS if has_network(SHIPPED, name))):
        export_network(SHIPPED, name, target)


def fetch_wheels(platform: str, python: str, target: Path) -> None:
    tags = [f"--platform={tag}" for tag in PLATFORM_TAGS[platform]]
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    wanted = ["--only-binary=:all:", f"--python-version={python}", *tags, *BUNDLED]
    subprocess.run([*download, f"--dest={target}", *wanted, *PYTHONS[python][2]], check=True)


def manifest(platform: str, python: str, wheels: Iterable[Path]) -> str:
    oldest, too_new, _ = PYTHONS[python]
    lines = [
        f'blender_version_min = "{oldest}"',
        *([f'blender_version_max = "{too_new}"'] if too_new else []),
        f'platforms = ["{platform}"]',
        f"wheels = {json.dumps([f'./wheels/{wheel.name}' for wheel in sorted(wheels)])}",
    ]
    common = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    return common.replace('blender_version_min = "4.5.0"', "\n".join(lines))


def run_blenders_tool(*arguments: str | Path) -> None:
    """As `blender -c extension` would."""
    importlib.import_module("bpy")
    tool = Path(importlib.import_module("bl_pkg").__path__[0], "cli", "blender_ext.py")
    subprocess.run([sys.executable, tool, *arguments], check=True)


def build(platform: str, python: str, models: Path, work: Path, dist: Path) -> Path:
    tree = work / "extension"
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    unwanted = shutil.ignore_patterns("__pycache__", "weights")
    for source in (ROOT / name for name in SOURCES):
        if source.is_dir():
            shutil.copytree(source, tree / source.name, ignore=unwanted)
        else:
            shutil.copy(source, tree)
    shutil.copytree(models, tree / "core" / "weights")
    fetch_wheels(platform, python, tree / "wheels")
    text = manifest(platform, python, (tree / "wheels").glob("*.whl"))
    (tree / "blender_manifest.toml").write_text(text, encoding="utf-8")

    label = f"{platform.replace('-', '_')}-py{python.replace('.', '')}"
    archive = dist / f"pano_extrapolate-{tomllib.loads(text)['version']}-{label}.zip"
    dist.mkdir(exist_ok=True)
    run_blenders_tool("build", "--source-dir", tree, "--output-filepath", archive)
    run_blenders_tool("validate", archive)
    if (size := archive.stat().st_size) > MOST_BYTES:
        raise SystemExit(f"{archive} has {size:,} bytes, past the limit of {MOST_BYTES:,}")
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platform", choices=["this", "all", *PLATFORM_TAGS])
    choice = parser.parse_args().platform
    platforms = {"this": [HOSTS[sys.platform]], "all": [*PLATFORM_TAGS]}.get(choice, [choice])
    work = ROOT / "build"
    export_models(work / "models")
    for platform, python in product(platforms, PYTHONS):
        if (platform, python) not in NO_SUCH_BLENDER:
            build(platform, python, work / "models", work, ROOT / "dist")


if __name__ == "__main__":
    main()

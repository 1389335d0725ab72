"""Time the pipeline through each interface, beside a stock SegFormer measured in the same run."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import bpy
import torch
from build_extension import export_models
from demo_plate import DEMO_CAMERA, bundled_view
from pano_extrapolate.core.colour import to_bytes
from pano_extrapolate.core.plate import read_plate
from pano_extrapolate.core.runtime import Runtime, load_onnx, load_torch
from PIL import Image
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from pano_extrapolate import addon, api

REPEATS = 3


def warm_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(1 + REPEATS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def stock_segformer() -> float:
    """SegFormer-B0 in fp32 on twelve 512 px views, one at a time."""
    network = SegformerForSemanticSegmentation(SegformerConfig(num_labels=1)).eval()
    with torch.inference_mode():
        return warm_seconds(lambda: [network(torch.rand(1, 3, 512, 512)) for _ in range(12)])


def make_plate(folder: Path, megapixels: int) -> Path:
    camera = DEMO_CAMERA.resized(round((megapixels * 1.5e6) ** 0.5))
    path = folder / f"{megapixels}.jpg"
    Image.fromarray(to_bytes(bundled_view())).resize((camera.width, camera.height)).save(path)
    return path


def reconstruct(plate: Path, runtime: Runtime) -> None:
    api.write(api.Shot(read_plate(plate), api.Options(), runtime), plate.with_suffix(""))


def relabel(shot: api.Shot) -> object:
    return shot.edited(replace(shot.options, label="forest", width=512)).panorama


def measure(folder: Path) -> dict[str, float]:
    small, large, rows = make_plate(folder, 8), make_plate(folder, 48), {}
    export_models(folder / "onnx")
    runtimes = {"PyTorch": Runtime(load_torch), "ONNX": Runtime(load_onnx, folder / "onnx")}
    for name, runtime in runtimes.items():
        for plate in (small, large):
            work = partial(reconstruct, plate, runtime)
            rows[f"API, {name}: warm reconstruct, {plate.stem} MP"] = warm_seconds(work)
        shot = api.Shot(read_plate(small), api.Options(), runtime)
        assert shot.panorama
        rows[f"API, {name}: a new label, 512 px"] = warm_seconds(partial(relabel, shot))

    command = [sys.executable, "-m", "pano_extrapolate", "reconstruct", small, "-o", folder]
    run = partial(subprocess.run, list(map(str, command)), check=True, capture_output=True)
    rows["Command, PyTorch: cold reconstruct, 8 MP"] = warm_seconds(run)

    seeds = count()

    def press() -> None:
        bpy.context.scene.pano_extrapolate.seed = next(seeds)
        bpy.ops.pano_extrapolate.extrapolate_environment(filepath=str(small))

    addon.register()
    rows["Button, PyTorch: a new seed, 8 MP"] = warm_seconds(press)
    addon.unregister()
    return rows


if __name__ == "__main__":
    baseline = stock_segformer()
    with tempfile.TemporaryDirectory() as scratch:
        results = {"Stock SegFormer-B0, 12 views": baseline, **measure(Path(scratch))}
    print("| Work | Seconds | Of the baseline |\n|---|---|---|")
    for label, seconds in results.items():
        print(f"| {label} | {seconds:.2f} | {seconds / baseline:.2f}x |")

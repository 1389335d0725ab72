"""Time each interface, beside baselines measured in the same run, and print one table."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import build_extension
import torch
from bench_generator import generator_rows
from bench_render import render_rows
from bench_tools import peak_gibibytes, warm_seconds
from demo_plate import DEMO_CAMERA, bundled_view
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.inference.runtime import Runtime, load_onnx, load_torch
from pano_extrapolate.core.plate import read_plate
from PIL import Image
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from pano_extrapolate import api

Row = tuple[str, str, str, str]  # the work, what it took, the baseline, and their ratio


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


def timed(work: str, ours: float, baseline: float, against: str = "stock SegFormer") -> Row:
    return work, f"{ours:.3g} s", f"{against}, {baseline:.3g} s", f"{ours / baseline:.2f}"


def memory(work: str, gibibytes: float) -> Row:
    return f"Peak memory: {work}", f"{gibibytes:.2f} GiB", "", ""


def reconstruct(plate: Path, runtime: Runtime) -> None:
    api.write(
        api.Shot(read_plate(plate, inside_bars=True), api.Options(), runtime), plate.with_suffix("")
    )


def api_rows(plate: Path, models: Path, stock: float) -> Iterator[Row]:
    large = make_plate(plate.parent, 48)
    for name, runtime in (("PyTorch", Runtime(load_torch)), ("ONNX", Runtime(load_onnx, models))):
        times = [warm_seconds(partial(reconstruct, each, runtime)) for each in (plate, large)]
        yield timed(f"API, {name}: warm reconstruct", times[0], stock)
        yield timed(f"API, {name}: 48 MP", times[1], times[0], "8 MP")


def run_batch(plate: Path, size: int) -> tuple[float, float]:
    """The command's seconds and peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        plates = [shutil.copy(plate, f"{folder}/{index}.jpg") for index in range(size)]
        command = [sys.executable, "-m", "pano_extrapolate", "reconstruct", *plates, "-o", folder]
        began = time.perf_counter()
        peak = 0.0
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
            while child.poll() is None:
                peak = max(peak, peak_gibibytes(child.pid))
                time.sleep(0.05)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        return time.perf_counter() - began, peak


def command_rows(plate: Path, stock: float) -> Iterator[Row]:
    results = {size: run_batch(plate, size) for size in (1, 10, 100)}
    yield timed("Command, PyTorch: cold reconstruct", results[1][0], stock)
    yield timed("Command, PyTorch: a batch of 100", results[100][0], results[10][0], "10")
    for size, (_, peak) in results.items():
        yield memory(f"command, PyTorch, a batch of {size}", peak)


def blender_rows(plate: Path, stock: float, *archive: Path) -> Iterator[Row]:
    name = "zip" if archive else "PyTorch"
    script = Path(__file__).with_name("bench_blender.py")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *map(str, (script, plate, folder, *archive))]
        said = subprocess.check_output(command, env=os.environ | {"BLENDER_USER_RESOURCES": folder})
    results = json.loads(said.splitlines()[-1])
    for work in ("first press", "a new seed", "slider step"):
        yield timed(f"Button, {name}: {work}", results[work], stock)
    if archive:
        yield timed("Command, zip: cold reconstruct", results["command"], stock)
    yield memory(f"worker, {name}", results["memory"])


def rows(folder: Path) -> Iterator[Row]:
    models = folder / "models"
    python = "{}.{}".format(*sys.version_info)
    build_extension.export_models(models)
    archive = build_extension.build(
        build_extension.HOSTS[sys.platform], python, models, folder, folder
    )
    plate = make_plate(folder, 8)
    stock = stock_segformer()
    yield from api_rows(plate, models, stock)
    yield from blender_rows(plate, stock)
    yield from blender_rows(plate, stock, archive)
    yield from command_rows(plate, stock)
    yield from (timed(*row, against="plain F12") for row in render_rows(folder))
    yield from (timed(*row, against="textbook") for row in generator_rows(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table = [("Work", "Ours", "Baseline", "Ratio"), ("---",) * 4, *rows(Path(scratch))]
    print("\n".join(f"| {' | '.join(row)} |" for row in table))

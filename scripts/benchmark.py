"""Time each interface, beside baselines measured in the same run, and print one table."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import build_extension
import torch
from bench_generator import generator_rows
from bench_render import PLACES, Still, camera_with
from bench_tools import (
    COMMAND,
    Cost,
    Row,
    compared,
    peak_gibibytes,
    run_afresh,
    run_quietly,
    warm_cost,
)
from demo_plate import bundled_view
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.inference.export_cache import TORCH_VARIABLE, ExportCache
from pano_extrapolate.core.inference.runtime import Runtime, load_onnx, load_torch
from pano_extrapolate.core.io.model_file import SHIPPED, has_network
from pano_extrapolate.core.library.cache import cache_folder
from pano_extrapolate.core.networks.loading import NETWORKS
from pano_extrapolate.core.plate import read_plate
from PIL import Image
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from pano_extrapolate import api

BLENDER = (sys.executable, str(Path(__file__).with_name("bench_blender.py")))
HEADINGS = Row("Work", "Ours", "Baseline", "Ratio", "Ratio of CPU time")
STOCK = "stock SegFormer"
SMALL, LARGE, HUGE = 0.7, 8, 48  # megapixels
BATCH_SIZES = (1, 10, 100)


def memory(work: str, gibibytes: float) -> Row:
    return Row(f"Peak memory: {work}", f"{gibibytes:.2f} GiB")


def reconstruct(plate: Path, runtime: Runtime) -> None:
    shot = api.Shot(read_plate(plate, inside_bars=True), api.Options(), runtime)
    api.write(shot, plate.with_suffix(""))


def run_batch(plate: Path, size: int) -> tuple[Cost, float]:
    """The command's cost and peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        plates = [shutil.copy(plate, f"{folder}/{index}.jpg") for index in range(size)]
        command = [*COMMAND, "reconstruct", *plates, "-o", folder]
        began = time.perf_counter()
        peak = 0.0
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
            while child.poll() is None:
                peak = max(peak, peak_gibibytes(child.pid))
                time.sleep(0.05)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        return Cost(time.perf_counter() - began), peak


class Bench:
    """What the rows share is made when one first needs it. A row for one place uses the last."""

    def __init__(self, folder: Path, places: Sequence[str]) -> None:
        self.folder = folder
        self.places = places
        self.small = [Still(folder, where, SMALL) for where in places]
        self.large = [Still(folder, where, LARGE) for where in places]
        self.models = self._export_models()

    def _export_models(self) -> Path:
        """Through the command's cache, so that no command that is timed has to fill it."""
        cache = ExportCache(cache_folder() / "networks")
        models = shutil.copytree(SHIPPED, self.folder / "models")
        for name in ("backbone", *(name for name in NETWORKS if has_network(SHIPPED, name))):
            cache.loader(SHIPPED, name)
            shutil.copy(cache.entry(name) / f"{name}.onnx", models)
        return models

    def plate(self, where: str, megapixels: float = LARGE) -> Path:
        path = self.folder / f"{where}_{megapixels}MP.jpg"
        if not path.exists():
            camera = camera_with(megapixels)
            picture = Image.fromarray(to_bytes(bundled_view(PLACES[where])))
            picture.resize((camera.width, camera.height)).save(path)
        return path

    @cached_property
    def stock(self) -> Cost:
        """SegFormer-B0 in fp32 on twelve 512 px views, one at a time."""
        network = SegformerForSemanticSegmentation(SegformerConfig(num_labels=1)).eval()
        with torch.inference_mode():
            return warm_cost(lambda: [network(torch.rand(1, 3, 512, 512)) for _ in range(12)])

    @cached_property
    def zip_command(self) -> tuple[str, ...]:
        """Asking for it builds and installs the zip."""
        platform = build_extension.HOSTS[sys.platform]
        python = "{}.{}".format(*sys.version_info)
        archive = build_extension.build(platform, python, self.models, self.folder, self.folder)
        run_quietly(*BLENDER, "install", archive)
        return (*BLENDER, "command")

    def f12(self) -> Iterator[Row]:
        return (still.f12_row() for still in self.small)

    def composite(self) -> Iterator[Row]:
        return (still.composite_row() for still in self.small)

    def large_composite(self) -> Iterator[Row]:
        return (still.composite_row() for still in self.large)

    def clip(self) -> Iterator[Row]:
        return (still.clip_row() for still in self.small)

    def _warm_reconstruct(self, name: str, runtime: Runtime) -> Iterator[Row]:
        for where in self.places:
            ours = warm_cost(partial(reconstruct, self.plate(where), runtime))
            yield compared(f"API, {name}: warm reconstruct, {where}", ours, STOCK, self.stock)

    def reconstruct(self) -> Iterator[Row]:
        return self._warm_reconstruct("ONNX", Runtime(load_onnx, self.models))

    def reconstruct_torch(self) -> Iterator[Row]:
        return self._warm_reconstruct("PyTorch", Runtime(load_torch))

    def huge_reconstruct(self) -> Iterator[Row]:
        runtime = Runtime(load_onnx, self.models)
        plates = (self.plate(self.places[-1], size) for size in (HUGE, LARGE))
        huge, large = (warm_cost(partial(reconstruct, plate, runtime)) for plate in plates)
        yield compared(f"API, ONNX: {HUGE} MP", huge, f"{LARGE} MP", large)

    def calibrate(self) -> Iterator[Row]:
        """Each is a whole process, so the zip's has to start Blender."""
        for where in self.places:
            by_pip, by_zip = (
                warm_cost(partial(run_afresh, *command, "calibrate", self.plate(where)))
                for command in (COMMAND, self.zip_command)
            )
            yield compared(f"Command, pip: cold calibrate, {where}", by_pip, "the zip", by_zip)

    def _button(self, name: str, interface: str) -> Iterator[Row]:
        command = [*BLENDER, "button", interface, str(self.plate(self.places[-1]))]
        results = json.loads(subprocess.check_output(command).splitlines()[-1])
        for work in ("first press", "a new seed", "slider step"):
            yield compared(f"Button, {name}: {work}", Cost(results[work]), STOCK, self.stock)
        yield memory(f"worker, {name}", results["memory"])

    def button(self) -> Iterator[Row]:
        command = (*self.zip_command, "reconstruct", str(self.plate(self.places[-1])))
        yield from self._button("zip", "zip")
        ours = warm_cost(partial(run_afresh, *command), repeats=1)
        yield compared("Command, zip: cold reconstruct", ours, STOCK, self.stock)

    def button_torch(self) -> Iterator[Row]:
        return self._button("PyTorch", "package")

    def batch(self) -> Iterator[Row]:
        results = {size: run_batch(self.plate(self.places[-1]), size) for size in BATCH_SIZES}
        one, ten, hundred = (spent for spent, _ in results.values())
        yield compared("Command, pip: cold reconstruct", one, STOCK, self.stock)
        yield compared("Command, pip: a batch of 100", hundred, "10", ten)
        for size, (_, peak) in results.items():
            yield memory(f"command, pip, a batch of {size}", peak)

    def generator(self) -> Iterator[Row]:
        for work, ours, textbook in generator_rows(self.folder):
            yield compared(work, Cost(ours), "textbook", Cost(textbook))


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "f12": Bench.f12,
    "composite": Bench.composite,
    "composite-8mp": Bench.large_composite,
    "clip": Bench.clip,
    "reconstruct": Bench.reconstruct,
    "reconstruct-torch": Bench.reconstruct_torch,
    "reconstruct-48mp": Bench.huge_reconstruct,
    "calibrate": Bench.calibrate,
    "button": Bench.button,
    "button-torch": Bench.button_torch,
    "batch": Bench.batch,
    "generator": Bench.generator,
}


def as_line(row: Sequence[str]) -> str:
    return f"| {' | '.join(row)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--place", choices=PLACES, help="both by default")
    args = parser.parse_args()
    if unknown := set(args.rows) - ROWS.keys():
        parser.error(f"{', '.join(sorted(unknown))}: the rows are {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BLENDER_USER_RESOURCES"] = str(Path(scratch, "blender"))
        Path(scratch, "blender").mkdir()
        for name in (TORCH_VARIABLE, "PYTHONDONTWRITEBYTECODE"):  # commands start as a user's do
            os.environ.pop(name, None)
        bench = Bench(Path(scratch), [args.place] if args.place else list(PLACES))
        table = [as_line(HEADINGS), as_line(["---"] * len(HEADINGS))]
        for name in args.rows or ROWS:
            for row in ROWS[name](bench):
                table.append(as_line(row))
                print(table[-1], file=sys.stderr)  # as it goes, since the whole takes long
    print("\n".join(table))


if __name__ == "__main__":
    main()

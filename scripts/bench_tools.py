"""Measuring time and memory, and the rows of the benchmark's table."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

COMMAND = (sys.executable, "-m", "pano_extrapolate")


class Cost(NamedTuple):
    """In seconds. Other programs on the machine disturb `cpu` less than `wall`."""

    wall: float
    cpu: float | None = None  # of this process, and of the children that it has waited for


class Row(NamedTuple):
    work: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    cpu_ratio: str = ""


def compared(work: str, ours: Cost, against: str, baseline: Cost) -> Row:
    return Row(
        work,
        ours=f"{ours.wall:.3g} s",
        baseline=f"{against}, {baseline.wall:.3g} s",
        ratio=f"{ours.wall / baseline.wall:.2f}",
        cpu_ratio=f"{ours.cpu / baseline.cpu:.2f}" if ours.cpu and baseline.cpu else "",
    )


def _cpu_seconds() -> float:
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system


def cost(work: Callable[[], object]) -> Cost:
    cpu_before = _cpu_seconds()
    began = time.perf_counter()
    work()
    return Cost(time.perf_counter() - began, _cpu_seconds() - cpu_before)


def warm_cost(work: Callable[[], object], repeats: int = 3) -> Cost:
    """The median, after one run that is not counted."""
    work()
    costs = [cost(work) for _ in range(repeats)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def warm_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return warm_cost(work, repeats).wall


def run_quietly(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def run_afresh(*command: str | Path) -> None:
    """Into an empty folder, where nothing is up to date."""
    with tempfile.TemporaryDirectory() as folder:
        run_quietly(*command, "-o", folder)


def peak_gibibytes(pid: int) -> float:
    """Of a running process, on Linux. 0 once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 2**20 if found else 0.0

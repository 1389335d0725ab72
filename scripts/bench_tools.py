"""Measuring time and memory."""

import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def warm_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


def peak_gibibytes(pid: int) -> float:
    """Of a running process, on Linux. 0 once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 2**20 if found else 0.0

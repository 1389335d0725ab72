"""The `library` command: fill a folder from Poly Haven, and index it."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from ..core.errors import UsageError
from ..core.inference.runtime import Runtime
from ..core.library import poly_haven
from ..core.library.index import index_library, open_library
from ..core.library.poly_haven_names import CREDIT
from ..installation import IS_EXTENSION


def show_progress(steps: Iterator[tuple[float, str]]) -> None:
    """Run them, under a bar if there are any."""
    if (first := next(steps, None)) is None:
        return
    with tqdm(desc=first[1], total=1, bar_format="{l_bar}{bar}| {remaining}") as bar:
        for share, activity in steps:
            bar.set_description(activity, refresh=False)
            bar.update(share - bar.n)
        bar.update(1 - bar.n)


def _check_online_access() -> None:
    if IS_EXTENSION:
        import bpy

        if not bpy.app.online_access:
            raise UsageError("Blender's online access is off: start it with --online-mode")


def _is_agreed() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise UsageError("nothing was downloaded: add --yes to agree to that size")
    print("Download them? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def run_library(args: Namespace, runtime: Runtime, report: Callable[[str], None]) -> int:
    folder = Path(args.folder)
    if not args.index_only:
        _check_online_access()
        report(f"{CREDIT}. Asking for the list of its CC0 HDRIs")
        downloads = poly_haven.plan_downloads(folder, args.size, args.only, args.most)
        report(poly_haven.describe_plan(downloads))
        if downloads and not (args.yes or _is_agreed()):
            return 0
        show_progress(poly_haven.download(downloads, folder))
    show_progress(index_library(folder, runtime))
    library = open_library(folder, runtime)
    report(f"{folder} holds {len(library.places)} places, with {len(library.members)} labels")
    return 0

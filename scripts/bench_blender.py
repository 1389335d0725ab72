"""Run the add-on in a Blender of its own, whose folder BLENDER_USER_RESOURCES names.

bench_blender.py install ZIP
bench_blender.py button zip|package PLATE    prints the button's times, as JSON
bench_blender.py command ARGUMENT ...        as `blender -c pano_extrapolate ARGUMENT ...`
"""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from itertools import count, cycle

import bpy
from bench_tools import cost, peak_gibibytes, warm_seconds

EXTENSION = "bl_ext.user_default.pano_extrapolate.pano_extrapolate"


def install(archive: str) -> int:
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    bpy.ops.wm.save_userpref()
    return 0


def _enable(interface: str) -> str:
    """Returns the package's name."""
    if interface == "zip":
        bpy.ops.wm.read_userpref()
        return EXTENSION
    import_module("pano_extrapolate.addon").register()
    return "pano_extrapolate"


def button(interface: str, plate: str) -> int:
    package = _enable(interface)
    live = import_module(f"{package}.interface.live")
    vars(live)["REST_SECONDS"] = math.inf  # or a slow preview would run on into the full update
    follower = live.follower
    worker = import_module(f"{package}.worker.client").worker
    settings = bpy.context.scene.pano_extrapolate
    seeds = count()
    blends = cycle((0.2, 0.7))

    def press() -> None:
        settings.seed = next(seeds)
        bpy.ops.pano_extrapolate.extrapolate_environment(filepath=plate)

    def slide() -> None:
        settings.blend = next(blends)
        while (pause := follower.tick()) and follower.job:
            time.sleep(pause)

    rows = {"first press": cost(press).wall, "a new seed": warm_seconds(press)}
    settings.to_label = "forest"
    rows["slider step"] = warm_seconds(slide, 9)
    rows["memory"] = peak_gibibytes(worker.process.child.pid)
    worker.stop()
    print(json.dumps(rows))
    return 0


def command(*arguments: str) -> int:
    return import_module(f"{_enable('zip')}.addon").run_command(arguments)


TASKS: dict[str, Callable[..., int]] = {"install": install, "button": button, "command": command}

if __name__ == "__main__":
    status = TASKS[sys.argv[1]](*sys.argv[2:])
    sys.stdout.flush()
    os._exit(status)  # bpy 4 hangs at exit while an add-on is registered

"""Time the add-on in a Blender of its own: bench_blender.py PLATE OUT [ZIP]. Prints JSON."""

import json
import os
import sys
import time
from importlib import import_module
from itertools import count, cycle

import bpy
from bench_tools import peak_gibibytes, seconds, warm_seconds


def main(plate: str, out: str, archive: str = "") -> dict[str, float]:
    package = "pano_extrapolate"
    if archive:
        bpy.ops.extensions.package_install_files(
            filepath=archive, repo="user_default", enable_on_install=True
        )
        package = "bl_ext.user_default.pano_extrapolate.pano_extrapolate"
    else:
        import_module(f"{package}.addon").register()
    follower = import_module(f"{package}.interface.live").follower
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

    rows = {"first press": seconds(press), "a new seed": warm_seconds(press)}
    settings.to_label = "forest"
    rows |= {
        "slider step": warm_seconds(slide, 9),
        "memory": peak_gibibytes(worker.process.child.pid),
    }
    worker.stop()
    if archive:
        command = import_module(f"{package}.addon").run_command
        rows["command"] = seconds(lambda: command(["reconstruct", plate, "-o", out]))
    return rows


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])), flush=True)
    os._exit(0)  # bpy 4 hangs at exit while an add-on is registered

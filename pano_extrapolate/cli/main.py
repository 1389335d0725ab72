"""`pano-extrapolate`. Exit status: 0; 1 if a plate failed; 2 for a wrong call."""

import logging
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING

from ..blender import quiet, require_bpy
from ..core.errors import PanoError, UsageError
from ..core.options import SPECS, TRAINING_MINUTES, Options
from ..core.stages import COMPOSITE, STAGES
from ..installation import IS_EXTENSION, libraries_explained
from .arguments import build_parser

if TYPE_CHECKING:
    from ..core.inference.runtime import Runtime

NEED_TORCH = ("train", "evaluate", "export")


def _report(message: str) -> None:
    print(f"pano-extrapolate: {message}", file=sys.stderr)


@contextmanager
def _runtime() -> Iterator["Runtime"]:
    from .. import api
    from ..core.inference.export_cache import ExportCache, prefers_exports
    from ..core.inference.runtime import Runtime
    from ..core.library.cache import cache_folder
    from ..worker.networks import RemoteNetworks

    if IS_EXTENSION:
        with closing(RemoteNetworks()) as remote:
            yield Runtime(remote.load)
    elif api.runtime.has_torch and prefers_exports():
        yield ExportCache(cache_folder() / "networks")
    else:
        yield api.runtime


def _run_stage(args: Namespace) -> int:
    options = Options(**{name: value for name, value in vars(args).items() if name in SPECS})
    if args.command == COMPOSITE.name:
        require_bpy()
    from .batch import Batch
    from .plates import Folders, find_plates

    plates = find_plates(args.plates, args.output, _report)
    folders = Folders(plates, args.output)
    folders.check_spares([*plates, *chain(*options.paths().values())])
    with _runtime() as runtime:
        outcomes = Batch(options, args.command, runtime, _report).run(folders)
    done, kept, failed = (outcomes[name] for name in ("done", "up to date", "failed"))
    if len(plates) > 1 or not failed:
        where = args.output if len(plates) > 1 else folders.of[plates[0]]
        already = f" ({kept} already)" if kept else ""
        _report(f"{done + kept} done{already}, {failed} failed; results are in {where}")
    return 1 if failed else 0


def _labels(args: Namespace) -> int:
    from ..core.library.labels import known_labels

    for label in known_labels(args.model, args.library):
        print(label)
    return 0


def _library(args: Namespace) -> int:
    from .library import run_library

    with _runtime() as runtime:
        return run_library(args, runtime, _report)


def _train(args: Namespace) -> int:
    from ..core.networks.cpu_notice import cpu_notice
    from ..core.training.job import TrainingJob
    from ..core.training.recipes import run_job

    if shutil.which("nvidia-smi") and (notice := cpu_notice()):
        _report(notice)
    minutes = TRAINING_MINUTES[args.network] if args.minutes is None else args.minutes
    choices = args.from_scratch, args.preset, args.guide, args.batch_size
    run_job(TrainingJob(args.network, args.panoramas, args.scenes, args.output, minutes, *choices))
    return 0


def _evaluate(args: Namespace) -> int:
    from ..core.evaluation.report import write_report
    from ..core.evaluation.study import Study

    study = Study(args.panoramas, args.training, args.model, args.unguided, args.headings)
    _report(f"the report is {write_report(study, args.output)}")
    return 0


def _synthesise(args: Namespace) -> int:
    require_bpy()
    from tqdm import trange

    from ..synthetic.shoot import shoot

    with quiet():
        seeds = trange(args.seed, args.seed + args.count, unit="scene")
        shoot(seeds, args.furniture, args.textures, args.skies, args.output, args.views)
    return 0


def _export(args: Namespace) -> int:
    from ..core.networks.export import export_model

    _report(f"the extension can now load {export_model(args.model, args.output)}")
    return 0


COMMANDS = {
    **{stage.name: _run_stage for stage in STAGES},
    "labels": _labels,
    "library": _library,
    "train": _train,
    "evaluate": _evaluate,
    "synthesise": _synthesise,
    "export": _export,
}


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        args = build_parser().parse_args(arguments)
    except SystemExit as stop:  # inside Blender, exiting is not ours to do
        return int(stop.code or 0)
    log = logging.getLogger(__name__.rsplit(".", 2)[0])
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        if IS_EXTENSION and args.command in NEED_TORCH and not find_spec("torch"):
            raise UsageError(
                f"`{args.command}` needs PyTorch: name a Python that has it in the preferences"
            )
        with libraries_explained():
            return COMMANDS[args.command](args)
    except (PanoError, OSError) as error:
        _report(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        _report("interrupted; the files already written are whole")
        return 130

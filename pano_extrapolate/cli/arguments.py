"""The command line's grammar. It imports nothing heavy, so that help and mistakes are instant."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from ..core.library.poly_haven_names import SIZES
from ..core.options import PRESET_NAMES, SPECS, TRAINING_MINUTES, Options
from ..core.stages import CALIBRATE, STAGES, Stage, stages_up_to


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 2**24:
        raise ArgumentTypeError(f"expected a whole number from 1 to {2**24}, not {text!r}")
    return int(text)


class _Shift(Action):
    """One flag for two options."""

    def __call__(self, parser: ArgumentParser, args: Namespace, values: Any, _: Any = None) -> None:
        args.shift_x, args.shift_y = values


def _add_output(parser: ArgumentParser, help_text: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help=help_text)


def _add_option(parser: Any, name: str) -> None:
    """The flag of a field of `Options`, which does the checking."""
    spec = SPECS[name]
    default = getattr(Options, name)
    parser.add_argument(
        f"--{spec.flag or name.replace('_', '-')}",
        dest=name,
        type=spec.parse,
        nargs=len(spec.parts) or None,
        action="append" if spec.repeats else "store",
        default=[] if spec.repeats else default,
        metavar=spec.metavar,
        help=spec.help if default in (None, ()) else f"{spec.help} ({default})",
    )


def _stage(parser: ArgumentParser, last: Stage) -> None:
    plate_help = "a photo, a folder of photos, a movie, or a numbered sequence as name_####.ext"
    parser.add_argument("plates", nargs="+", type=Path, metavar="PLATE", help=plate_help)
    _add_output(parser, "results go to DIR/<plate's stem>/")
    for stage in stages_up_to(last.name):
        group = parser.add_argument_group(stage.heading)
        for name in stage.options:
            if SPECS[name].metavar:
                _add_option(group, name)
        if stage is CALIBRATE:
            shift_help = "the picture's centre from the lens's axis, right and up, in its widths"
            group.add_argument(
                "--shift", type=float, nargs=2, action=_Shift, metavar=("X", "Y"), help=shift_help
            )


def _library(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="run again to resume")
    add("--size", choices=SIZES, default=SIZES[0], help=f"of each HDRI ({SIZES[0]})")
    only_help = "take only this HDRI, or those with this label; may be repeated"
    add("--only", action="append", default=[], metavar="NAME_OR_LABEL", help=only_help)
    add("--most", type=_positive, metavar="N", help="take only the N most popular")
    add("--yes", action="store_true", help="agree to the stated size without being asked")
    add("--index-only", action="store_true", help="download nothing")


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("panoramas", nargs="*", type=Path, metavar="PANORAMAS", help="folders of panoramas")
    _add_output(parser, "the model's folder; run again to resume")
    add(
        "--network", choices=TRAINING_MINUTES, default="generator", help="what to train (generator)"
    )
    add("--minutes", type=float, help="training time in all, over any resumes (60; ambient 0.5)")
    scenes_help = "RGB-D pairs, or what `synthesise` made; for depth and survey; may be repeated"
    add("--scenes", type=Path, action="append", default=[], metavar="FOLDER", help=scenes_help)
    add("--from-scratch", action="store_true", help="do not start from the shipped weights")
    add("--preset", choices=PRESET_NAMES, help="the generator's size and losses (small-data)")
    add("--guide", metavar="dinov2|resnet18|none|FOLDER", help="FOLDER has a Places365 ResNet-18")
    add("--batch-size", type=_positive, metavar="N", help="for each process")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("panoramas", nargs="+", type=Path, metavar="PANORAMAS", help="folders to test on")
    _add_output(parser, "for index.html and its pictures")
    training_help = "what the model was trained on (the train rows of PANORAMAS' manifest.csv)"
    add("--training", type=Path, action="append", default=[], metavar="FOLDER", help=training_help)
    _add_option(parser, "model")
    add("--unguided", metavar="FOLDER", help="a model trained with `--guide none`, to compare with")
    add("--headings", type=_positive, default=2, metavar="N", help="plates from each panorama (2)")


def _synthesise(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_output(parser, "run again to resume")
    add("--furniture", type=Path, required=True, metavar="FOLDER", help="of .sh3f libraries")
    add("--textures", type=Path, required=True, metavar="FOLDER", help="of ambientCG .jpg tiles")
    add("--skies", type=Path, required=True, metavar="FOLDER", help="of .exr skies with no land")
    add("--count", type=_positive, default=100, metavar="N", help="scenes to render (100)")
    add("--seed", type=int, default=0, metavar="N", help="the first scene's seed (0)")
    add("--views", type=_positive, default=7, metavar="N", help="photos of each scene, at most (7)")


def build_parser() -> ArgumentParser:
    description = "One photo in; its camera, a 360° HDR panorama, a 3D set and a composite out."
    parser = ArgumentParser("pano-extrapolate", description=description)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    for stage in STAGES:
        _stage(command(stage.name, f"{stage.summary}: {', '.join(stage.files)}"), stage)
    labels = command("labels", "list the scene labels of the model, and of a library")
    for name in ("model", "library"):
        _add_option(labels, name)
    _library(command("library", "fill a folder with Poly Haven's CC0 HDRIs, and index it"))
    _train(command("train", "train or fine-tune a network"))
    _evaluate(command("evaluate", "measure a panorama model, into an HTML report"))
    _synthesise(command("synthesise", "render synthetic scenes with exact depth, to train on"))
    export = command("export", "make a model's folder one that the extension can load")
    export.add_argument(
        "model", metavar="MODEL", help="from `train`, or a transformers depth model"
    )
    output_help = "the new folder (MODEL itself, or the last part of a hub name)"
    export.add_argument("-o", "--output", type=Path, metavar="DIR", help=output_help)
    return parser

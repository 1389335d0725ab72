"""The command line's grammar. It imports nothing heavy, so that help and mistakes are instant."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from ..core.options import (
    DEFAULT_CAMERA_HEIGHT,
    DEFAULT_SAMPLES,
    MESH_FORMATS,
    PRESET_NAMES,
    TRAINING_MINUTES,
    Options,
)
from ..scene.importers import MODEL_SUFFIXES

STAGES = {
    "calibrate": "find the camera: camera.json",
    "extrapolate": "also invent the 360° HDR panorama: panorama.exr, panorama.jpg",
    "reconstruct": "also build the set: distance.exr, plate_depth.exr, mesh.ply",
    "composite": "also render objects into the photo: scene.blend, composite.png",
}


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 2**24:
        raise ArgumentTypeError(f"expected a whole number from 1 to {2**24}, not {text!r}")
    return int(text)


def _subject(text: str) -> str:
    if text not in ("probes", "none"):
        if not Path(text).is_file():
            raise ArgumentTypeError(f"expected probes, none or a file, and {text!r} is no file")
        if Path(text).suffix.lower() not in MODEL_SUFFIXES:
            raise ArgumentTypeError(f"expected a file of type {', '.join(MODEL_SUFFIXES)}")
    return text


def _add_output(parser: ArgumentParser, help_text: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help=help_text)


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="FOLDER", help="a panorama model that `train` made")


def _calibrate(parser: ArgumentParser) -> None:
    parser.add_argument("plates", nargs="+", type=Path, metavar="PLATE", help="a photo or a folder")
    _add_output(parser, "results go to DIR/<plate's stem>/")
    add = parser.add_argument_group("camera; a value that you give is held fixed").add_argument
    add("--hfov", type=float, metavar="DEGREES", help="field of view across the upright plate")
    add("--pitch", type=float, metavar="DEGREES", help="positive looks up")
    add("--roll", type=float, metavar="DEGREES", help="positive lowers the horizon on the right")


def _extrapolate(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("panorama").add_argument
    add("--label", metavar="NAME", help="steer the surroundings to a label; `labels` lists them")
    add("--to-label", metavar="NAME", help="a second label to blend to")
    add("--blend", type=float, metavar="0..1", help="how far (0.5 with --to-label, else 1)")
    add("--like", metavar="PHOTO", help="steer the surroundings to a reference photo")
    add("--seed", type=int, default=Options.seed, metavar="N", help="pick a variation (0)")
    add("--width", type=int, default=Options.width, metavar="PX", help="up to 8192 (2048)")
    add("--hdri", metavar="FILE", help="use your own 2:1 panorama, in place of an invented one")
    add("--hdri-turn", type=float, default=0.0, metavar="DEGREES", help="turn it to the right (0)")
    _add_model(parser)


def _reconstruct(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("depth").add_argument
    height_help = f"above the ground or the table ({DEFAULT_CAMERA_HEIGHT})"
    add("--camera-height", type=float, metavar="METRES", help=height_help)
    add("--depth-model", metavar="NAME_OR_FOLDER", help="from `train`, or any transformers one")
    add("--max-faces", type=int, metavar="N", help="simplify the mesh (needs the open3d extra)")
    add(
        "--mesh-format", choices=MESH_FORMATS, default="ply", help="also write mesh.glb or mesh.obj"
    )


def _composite(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("render").add_argument
    subjects = "probes|none|FILE"
    add("--object", type=_subject, default="probes", metavar=subjects, help="what to show (probes)")
    samples_help = f"Cycles samples ({DEFAULT_SAMPLES})"
    add("--samples", type=_positive, default=DEFAULT_SAMPLES, metavar="N", help=samples_help)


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
    _add_model(parser)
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

    groups = (_calibrate, _extrapolate, _reconstruct, _composite)
    for count, (name, summary) in enumerate(STAGES.items(), 1):
        stage = command(name, summary)
        for add_options in groups[:count]:
            add_options(stage)
    _add_model(command("labels", "list the model's scene labels"))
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

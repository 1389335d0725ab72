"""Many plates in one run: each gets a folder of its own, and a bad one stops no other."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from tqdm import tqdm

from .. import api
from ..api import STAGE_FILES
from ..core.depth.estimate import DepthModels
from ..core.errors import PanoError, UsageError
from ..core.gan.hdri import own_hdri
from ..core.gan.look import Look
from ..core.io.mesh_file import require_open3d
from ..core.options import MESH_FORMATS, Options
from ..core.plate import SUFFIXES
from ..outputs.ledger import Ledger, stage_keys

OUTPUT_NAMES = {name for names in STAGE_FILES.values() for name in names}
OUTPUT_NAMES |= {f"mesh.{suffix}" for suffix in MESH_FORMATS}


def find_plates(arguments: Iterable[Path]) -> list[Path]:
    """Files as given, and each folder's pictures, without hidden files or sidecars."""
    plates: dict[Path, Path] = {}
    for argument in arguments:
        found = [argument]
        if argument.is_dir():
            visible = (path for path in sorted(argument.glob("[!.]*")) if path.is_file())
            found = [path for path in visible if path.suffix.lower() in SUFFIXES]
            if not found:
                raise UsageError(f"{argument} holds no pictures")
        for path in found:
            plates.setdefault(path.resolve(), path)
    return list(plates.values())


def assign_folders(plates: list[Path], out: Path) -> dict[Path, Path]:
    """`out/stem`. Another plate with that stem, in this run or a later one, gets `stem-2`."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    stems, folders = {key(plate.stem) for plate in plates}, {}
    taken: set[str] = set()
    for plate in plates:
        name, number = plate.stem, 1
        while (
            key(name) in taken
            or (number > 1 and key(name) in stems)
            or not name.strip(".")
            or Ledger(out / name).is_anothers(plate)
        ):
            number += 1
            name = f"{plate.stem}-{number}"
        taken.add(key(name))
        folders[plate] = out / name
    return folders


def check_inputs_are_safe(inputs: Iterable[Path], folders: Iterable[Path]) -> None:
    targets = {folder.resolve() for folder in folders}
    for path in map(Path.resolve, inputs):
        if path.parent in targets and path.name.casefold() in OUTPUT_NAMES:
            raise UsageError(f"{path} is an input and would be overwritten: choose another folder")


class Batch:
    """Building it checks whatever the plates share, so that a wrong call fails before any work."""

    def __init__(self, options: Options, last_stage: str, subject: str, samples: int) -> None:
        self.options, self.subject, self.samples = options, subject, samples
        stages, keys = api.stages_up_to(last_stage), stage_keys(options, subject, samples)
        self.keys = {stage: keys[stage] for stage in stages}
        try:
            self.look = Look(options, api.runtime)
            self.depth_models = DepthModels.named(options.depth_model, api.runtime)
            if options.hdri:
                own_hdri(Path(options.hdri))
        except PanoError as error:
            raise UsageError(str(error)) from error
        if options.max_faces or options.mesh_format != "ply":
            require_open3d()

    def _bring_up_to_date(self, plate: Path, folder: Path) -> str:
        ledger = Ledger(folder)
        if not (needed := ledger.needs(plate, self.keys)):
            return "up to date"
        shot = api.open_shot(plate, self.options)
        shot.look, shot.depth_models = self.look, self.depth_models
        ledger.retire(needed, [stage for stage in STAGE_FILES if stage not in self.keys])
        api.write_stages(shot, ledger, needed, self.subject, self.samples)
        return "done"

    def run(self, folders: dict[Path, Path], report: Callable[[str], None]) -> Counter[str]:
        """How many plates were "done", were "up to date" and "failed"."""
        outcomes = Counter[str]()
        for plate, folder in tqdm(folders.items(), unit="plate", disable=len(folders) == 1):
            try:
                outcomes[self._bring_up_to_date(plate, folder)] += 1
            except Exception as error:  # whatever it is, the other plates are still done
                outcomes["failed"] += 1
                cause = str(error) if isinstance(error, PanoError) else repr(error)
                cause = getattr(error, "strerror", None) or cause
                with tqdm.external_write_mode():
                    report(cause if cause.startswith(str(plate)) else f"{plate}: {cause}")
        return outcomes

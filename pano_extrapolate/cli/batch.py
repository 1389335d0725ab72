"""Many plates in one run: each gets a folder of its own, and a bad one stops no other."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from .. import api
from ..core.depth.estimate import DepthModels
from ..core.errors import PanoError, UsageError
from ..core.gan.hdri import own_hdri
from ..core.gan.look import Look
from ..core.inference.runtime import Runtime
from ..core.io.mesh_file import require_open3d
from ..core.library.index import index_library
from ..core.options import Options
from ..core.plate import is_clip, read_plate
from ..core.stages import EXTRAPOLATE, Stage, stages_up_to
from ..core.surroundings.assembly import checked_library
from ..outputs import keys
from ..outputs.ledger import Ledger
from ..outputs.writers import write_stages
from ..scene.importers import MODEL_SUFFIXES
from .library import show_progress
from .plates import Folders

PICTURE_OPTIONS = ("sunlit", "holdout", "repaint", "also", "chrome_ball")


def _check_files(options: Options) -> None:
    files = options.files()
    if "hdri" in files:
        own_hdri(files["hdri"])
    for name in PICTURE_OPTIONS:
        for path in options.paths().get(name, ()):
            read_plate(path)
    if model := files.get("object"):
        if not model.is_file():
            raise UsageError(f"the object is probes, none or a file, and {model} is no file")
        if model.suffix.lower() not in MODEL_SUFFIXES:
            raise UsageError(f"the object must be a file of type {', '.join(MODEL_SUFFIXES)}")
    elif options.size:
        raise UsageError("size is that of a model: name its file with --object")


@contextmanager
def _progress_shown(shot: api.Shot) -> Iterator[None]:
    """Of tracking a clip."""
    clip = shot.plate.clip
    count = len(clip.numbers) if clip else 0
    with tqdm(desc="Tracking", total=count, unit="frame", leave=False, disable=not clip) as bar:

        def show(_activity: str, share: float) -> None:
            bar.update(round(share * count) - bar.n)

        shot.progress = show
        yield


class Batch:
    """Building it checks whatever the plates share, so that a wrong call fails before any work."""

    def __init__(
        self, options: Options, last_stage: str, runtime: Runtime, report: Callable[[str], None]
    ) -> None:
        self.options = options
        self.stages = stages_up_to(last_stage)
        self.runtime = runtime
        self.report = report
        try:
            _check_files(options)
            self.look = Look(options, runtime)
            if options.library and not options.hdri:
                show_progress(index_library(Path(options.library), runtime))
                checked_library(options, self.look, runtime)
            self.depth_models = DepthModels.named(options.depth_model, runtime)
        except PanoError as error:
            raise UsageError(str(error)) from error
        if options.max_faces or options.mesh_format != "ply":
            require_open3d()

    def _needed(self, ledger: Ledger, plate_digest: str) -> dict[Stage, str | None]:
        """The stages whose files are not as they would be made now, with their keys."""
        key = keys.stage_keys(self.options, plate_digest)
        return {stage: key[stage] for stage in self.stages if not ledger.holds(stage, key[stage])}

    def _bring_up_to_date(self, plate: Path, folders: Folders) -> str:
        identity = keys.identity(plate)
        _, plate_digest = identity
        if not self._needed(Ledger(folders.of[plate]), plate_digest):
            return "up to date"
        shot = api.open_shot(plate, self.options)
        shot.runtime = self.runtime
        shot.look = self.look
        shot.depth_models = self.depth_models
        with _progress_shown(shot):
            calibration = shot.calibration  # a bad plate fails here, before it has a folder
        for doubt in calibration.doubts:
            self._say(plate, f"warning: {doubt}")
        if self.options.frames and not is_clip(plate):
            self._say(plate, "warning: it is a still, so --frames has no effect")
        while True:
            with Ledger.locked(folders.of[plate]) as ledger:
                if not ledger.is_anothers(identity):
                    ledger.plate = identity
                    if needed := self._needed(ledger, plate_digest):
                        write_stages(shot, ledger, needed, self.stages[-1])
                    if EXTRAPOLATE in needed and shot.sources:
                        self._say(plate, shot.sources.summary())
                    return "done"
            folders.assign(plate)  # another run has taken that one since this one began

    def _say(self, plate: Path, message: str) -> None:
        with tqdm.external_write_mode():
            self.report(message if message.startswith(str(plate)) else f"{plate}: {message}")

    def run(self, folders: Folders) -> Counter[str]:
        """How many plates were "done", were "up to date" and "failed"."""
        outcomes = Counter[str]()
        for plate in tqdm(list(folders.of), unit="plate", disable=len(folders.of) == 1):
            try:
                outcomes[self._bring_up_to_date(plate, folders)] += 1
            except ImportError:  # no plate could be done
                raise
            except Exception as error:  # whatever else it is, the other plates are still done
                outcomes["failed"] += 1
                cause = str(error) if isinstance(error, PanoError) else repr(error)
                self._say(plate, getattr(error, "strerror", None) or cause)
        return outcomes

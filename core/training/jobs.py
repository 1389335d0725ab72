"""What `pano-extrapolate train` does for each network: prepare the data, train, export."""

import random
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from torch import nn

from ..errors import UsageError
from ..gan.guide import FILE_NAME, GuideSpace
from ..model_file import SHIPPED
from ..networks.export import export_network
from ..networks.generator import Generator
from ..networks.loading import NETWORKS, load_network
from . import depth, survey
from .distil import label_panoramas
from .gan.batches import Batches
from .gan.scenes import fit_guide_space, fit_whitening, prepare
from .gan.trainer import GanTrainer
from .library import find_panoramas
from .loop import Run, Trainer, train
from .photos import Photo, read_photos
from .shards import Example, Shards, write_shards
from .supervised import SupervisedTrainer

BATCH_SIZE = 16
VIEWS_PER_PANORAMA = 80


@dataclass(frozen=True)
class Job:
    name: str  # the network's
    panoramas: list[Path]
    scenes: Path | None  # laid out as `synthesise` writes them
    folder: Path
    minutes: float
    from_scratch: bool

    @property
    def cache(self) -> Path:
        return self.folder / f"{self.name}.cache"

    def network(self) -> nn.Module:
        network_type, config_type = NETWORKS[self.name]
        start = (
            network_type(config_type()) if self.from_scratch else load_network(SHIPPED, self.name)
        )
        return start.train()

    def photos(self) -> Iterable[Photo]:
        return read_photos([self.scenes / "views"] if self.scenes else [])

    def shards(self, examples: Iterable[Example]) -> Shards:
        """The cache, filled from `examples` unless an earlier run finished doing so."""
        if not self.cache.exists():
            draft = self.cache.with_suffix(".unfinished")
            shutil.rmtree(draft, ignore_errors=True)
            write_shards(examples, draft)
            draft.replace(self.cache)
        return Shards(self.cache)


def _generator(job: Job) -> Trainer:
    if not job.panoramas:
        raise UsageError("the generator needs a folder of panoramas to train on")
    generator = job.network()
    assert isinstance(generator, Generator)
    config = generator.config
    scenes = prepare(find_panoramas(job.panoramas), config.height, job.cache)
    if job.from_scratch and not (job.folder / FILE_NAME).exists():
        centre, whitening = fit_whitening(scenes, config.guide_size - 1)
    else:  # the generator has learned these axes
        known = GuideSpace.load(job.folder if (job.folder / FILE_NAME).exists() else SHIPPED)
        centre, whitening = known.centre, known.whitening
    space = fit_guide_space(scenes, centre, whitening)
    space.save(job.folder)
    return GanTrainer(generator, Batches(scenes, space, config.height))


def _survey(job: Job) -> Trainer:
    rng, entries = random.Random(0), find_panoramas(job.panoramas)
    real = survey.from_panoramas(entries, VIEWS_PER_PANORAMA * len(entries), rng)
    draw = partial(job.shards(chain(real, survey.from_photos(job.photos(), rng))).draw, BATCH_SIZE)
    return SupervisedTrainer(job.name, job.network(), draw, survey.survey_losses)


def _plate_depth(job: Job) -> Trainer:
    draw = partial(
        job.shards(depth.plate_examples(job.photos(), random.Random(0))).draw, BATCH_SIZE
    )
    return SupervisedTrainer(job.name, job.network(), draw, depth.depth_losses)


def _view_depth(job: Job) -> Trainer:
    teacher = job.folder if (job.folder / "plate_depth.safetensors").exists() else SHIPPED
    scenes = list(label_panoramas(find_panoramas(job.panoramas), teacher, job.cache))
    for path in sorted(job.scenes.glob("panoramas/*/[!.]*.exr")) if job.scenes else ():
        if (distance := path.parents[2] / "distances" / path.name).exists():
            scenes.append(depth.Surroundings.read(path, distance))
    if not scenes:
        raise UsageError("view_depth needs panoramas or --scenes to train on")
    draw = partial(depth.SphereViews(scenes).draw, BATCH_SIZE)
    return SupervisedTrainer(job.name, job.network(), draw, depth.depth_losses, rate=2e-3)


TRAINERS: dict[str, Callable[[Job], Trainer]] = {
    "generator": _generator,
    "survey": _survey,
    "plate_depth": _plate_depth,
    "view_depth": _view_depth,
}


def run_job(job: Job) -> None:
    if not job.minutes > 0:
        raise UsageError(f"minutes must be above 0, not {job.minutes}")
    trainer = TRAINERS[job.name](job)
    (job.folder / f"{job.name}.onnx").unlink(missing_ok=True)  # it is about to be out of date
    train(trainer, Run(job.folder, job.minutes))
    export_network(job.folder, job.name, job.folder)

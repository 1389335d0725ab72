"""What `pano-extrapolate train` does for each network: prepare the data, train, export."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import torch
from tqdm import tqdm

from ..depth.estimate import sphere_prior
from ..errors import UsageError
from ..inference.runtime import Runtime
from ..io.model_file import has_network
from ..networks.ambient import Ambient
from ..networks.export import export_network
from . import ambient, distributed, light_data, survey
from .depth_data import Surroundings, Views, plate_examples, sphere_examples
from .depth_loss import depth_losses
from .distil import label_panoramas
from .gan.batches import Plates
from .gan.guides import fit_guide_space, fit_whitening
from .gan.presets import generator_trainer
from .gan.scenes import prepare
from .job import TrainingJob
from .library import find_panoramas
from .light_loss import light_losses
from .loop import Run, train
from .photos import read_photos
from .supervised import SupervisedTrainer
from .trainer import Trainer

BATCH_SIZE = 16
AMBIENT_BATCH_SIZE = 24
VIEWS_PER_PANORAMA = 80
PRIORS_PER_SCENE = 5
AMBIENT_EXAMPLES = 24  # for each panorama
MOST_AMBIENT_EXAMPLES = 100_000


def _ambient(job: TrainingJob) -> Trainer:
    network = job.network()
    assert isinstance(network, Ambient)
    scenes = prepare(find_panoramas(job.panoramas), 256, job.folder / "generator.cache")
    centre, whitening = fit_whitening(scenes, network.config.guide_size)
    if not network.whitening.any():
        network.centre = torch.tensor(centre)
        network.whitening = torch.tensor(whitening)
    plates = Plates(scenes, fit_guide_space([], centre, whitening))  # it has no use for labels
    examples = ambient.Examples(plates, min(AMBIENT_EXAMPLES * len(scenes), MOST_AMBIENT_EXAMPLES))
    batch_size = job.batch_size or AMBIENT_BATCH_SIZE
    return SupervisedTrainer(
        job.name, network, examples, ambient.ambient_losses, batch_size, learning_rate=4e-3
    )


def _survey(job: TrainingJob) -> Trainer:
    rng = random.Random(0)
    entries = find_panoramas(job.panoramas)
    real = survey.from_panoramas(entries, VIEWS_PER_PANORAMA * len(entries), rng)
    shards = job.shards(chain(real, survey.from_photos(read_photos(job.scenes), rng)))
    batch_size = job.batch_size or BATCH_SIZE
    return SupervisedTrainer(job.name, job.network(), shards, survey.survey_losses, batch_size)


def _light(job: TrainingJob) -> Trainer:
    rng = random.Random(0)
    records = sorted(path for folder in job.scenes for path in folder.rglob("[!.]*.json"))
    real = light_data.from_panoramas(find_panoramas(job.panoramas), rng)
    shards = job.shards(chain(real, light_data.from_records(records, rng)))
    batch_size = job.batch_size or BATCH_SIZE
    return SupervisedTrainer(job.name, job.network(), shards, light_losses, batch_size)


def _surroundings(job: TrainingJob, teacher: Runtime) -> Iterator[Surroundings]:
    """Real panoramas as the teacher labels them, and synthetic ones with their exact depth."""
    yield from label_panoramas(find_panoramas(job.panoramas), teacher, job.folder / "labels.cache")
    for folder in job.scenes:
        for path in sorted(folder.glob("panoramas/*/[!.]*.exr")):
            if (distance := folder / "distances" / path.name).exists():
                yield Surroundings.read(path, distance)


def _plate_depth(job: TrainingJob) -> Trainer:
    rng = random.Random(0)
    spheres = sphere_examples(_surroundings(job, Runtime()), PRIORS_PER_SCENE, rng)
    shards = job.shards(chain(plate_examples(read_photos(job.scenes), rng), spheres))
    batch_size = job.batch_size or BATCH_SIZE
    return SupervisedTrainer(job.name, job.network(), shards, depth_losses, batch_size)


def _view_depth(job: TrainingJob) -> Trainer:
    teacher = Runtime(shipped=job.folder) if has_network(job.folder, "plate_depth") else Runtime()
    scenes = [
        replace(scene, prior=sphere_prior(scene.panorama, teacher))
        for scene in tqdm(_surroundings(job, teacher), "Depth priors", disable=None)
    ]
    views = Views(scenes, read_photos(job.scenes))
    batch_size = job.batch_size or BATCH_SIZE
    return SupervisedTrainer(
        job.name, job.network(), views, depth_losses, batch_size, learning_rate=2e-3
    )


TRAINERS: dict[str, Callable[[TrainingJob], Trainer]] = {
    "generator": generator_trainer,
    "ambient": _ambient,
    "light": _light,
    "survey": _survey,
    "plate_depth": _plate_depth,
    "view_depth": _view_depth,
}


def run_job(job: TrainingJob) -> None:
    if not job.panoramas and (job.name in ("generator", "ambient") or not job.scenes):
        raise UsageError(f"{job.name} needs a folder of panoramas or scenes to train on")
    with distributed.joined(), job.claimed():
        with distributed.leader_first():
            trainer = TRAINERS[job.name](job)
        (job.folder / f"{job.name}.onnx").unlink(missing_ok=True)  # it is about to be out of date
        train(trainer, Run(job.folder, job.minutes))
        if distributed.is_leader():
            export_network(job.folder, job.name, job.folder)

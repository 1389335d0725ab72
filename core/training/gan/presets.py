"""The generator's presets, and setting a run up from one."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ...errors import UsageError
from ...gan.guide import FILE_NAME, GUIDE_NETWORK, GuideSpace
from ...io.files import write_json
from ...io.model_file import SHIPPED
from ...networks.export import export_network
from ...networks.generator import Generator, GeneratorConfig
from ...networks.loading import save_network
from ...networks.resnet import ResNet
from .. import distributed
from ..job import TrainingJob
from ..library import find_panoramas
from .batches import FOREIGN_SHARE, GanSource, Plates
from .guides import Places, fit_guide_space, fit_whitening
from .masked import MaskedPictures, find_masks
from .paper import PaperTrainer
from .scenes import prepare
from .small_data import SmallDataTrainer
from .trainer import GanTrainer

PAPER_CHANNELS = (512, 512, 512, 512, 256, 128, 64)


@dataclass(frozen=True)
class Preset:
    config: GeneratorConfig
    trainer: Callable[[Generator, GanSource, int], GanTrainer]
    batch_size: int
    guide: str


def _paper(channels: tuple[int, ...], batch_size: int) -> Preset:
    config = GeneratorConfig(channels, (), 129, latent_size=1024, style_size=512, planned=False)
    return Preset(config, PaperTrainer, batch_size, "resnet18")


PRESETS = {
    "small-data": Preset(GeneratorConfig(), SmallDataTrainer, 8, "dinov2"),
    "paper": _paper(PAPER_CHANNELS, 8),
    "paper-2k": _paper((*PAPER_CHANNELS, 32, 16), 4),
}


@dataclass(frozen=True)
class GanSetup:
    """What a run began with. The defaults are the shipped model's."""

    preset: str = "small-data"
    guide: str = "dinov2"

    @classmethod
    def of(cls, job: TrainingJob) -> "GanSetup":
        path = job.folder / "generator.json"
        if not job.resumes:
            preset = job.preset or cls.preset
            setup = cls(preset, job.guide or PRESETS[preset].guide)
            write_json(path, asdict(setup))
            return setup
        setup = cls(**json.loads(path.read_text(encoding="utf-8"))) if path.exists() else cls()
        if cls(job.preset or setup.preset, job.guide or setup.guide) != setup:
            raise UsageError(
                f"{job.folder} holds a run with the preset {setup.preset} and the guide "
                f"{setup.guide}: choose another folder"
            )
        return setup


def _plates(job: TrainingJob, guide: str, config: GeneratorConfig, is_new: bool) -> Plates:
    """Also saves the guide, and the network that it is read with."""
    places = None if guide in ("dinov2", "resnet18", "none") else Places.load(Path(guide))
    resnet = places.network if places else ResNet.frozen() if guide == "resnet18" else None
    scenes = prepare(find_panoramas(job.panoramas), config.height, job.cache, resnet)
    if is_new:
        axes = fit_whitening(scenes, (config.guide_size or GeneratorConfig.guide_size) - 1)
    else:  # the generator has learned these
        known = GuideSpace.load(job.folder if (job.folder / FILE_NAME).exists() else SHIPPED)
        axes = known.centre, known.whitening
    if places:
        space = places.guide_space(scenes, *axes)
        scenes = [places.labelled(scene) for scene in scenes]
    else:
        space = fit_guide_space(scenes if config.guide_size else [], *axes)
    if distributed.is_leader():
        space.save(job.folder)
        if resnet:
            save_network(resnet, job.folder, GUIDE_NETWORK)
            export_network(job.folder, GUIDE_NETWORK, job.folder)
    return Plates(scenes, space, FOREIGN_SHARE if config.guide_size else 0)


def generator_trainer(job: TrainingJob) -> GanTrainer:
    setup = GanSetup.of(job)
    preset = PRESETS[setup.preset]
    masks = find_masks(job.panoramas)
    pictures = MaskedPictures(masks, preset.config.height) if masks else None
    size = pictures.guide_size if pictures else preset.config.guide_size
    config = replace(preset.config, guide_size=size * (setup.guide != "none"))
    is_new = not job.resumes and (job.from_scratch or setup != GanSetup() or bool(masks))
    generator = job.network(config if is_new else None)
    assert isinstance(generator, Generator)
    source = pictures or _plates(job, setup.guide, generator.config, is_new)
    return preset.trainer(generator, source, job.batch_size or preset.batch_size)

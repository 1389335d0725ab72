"""One run of `pano-extrapolate train`, as it was asked for."""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from torch import nn

from ..errors import PanoError, UsageError
from ..io.model_file import SHIPPED, has_network
from ..networks.loading import NETWORKS, load_network
from . import distributed
from .checkpoint import checkpoint_path
from .shards import Example, Shards, write_shards

DATA_RECORD = "data.sha256"  # in a cache: what it was filled from
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingJob:
    name: str  # the network's
    panoramas: list[Path]
    scenes: list[Path]  # RGB-D pairs, and what `synthesise` wrote
    folder: Path
    minutes: float
    from_scratch: bool = False
    preset: str | None = None  # None goes on as the run began, or as the shipped model did
    guide: str | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if not self.minutes > 0:
            raise UsageError(f"minutes must be above 0, not {self.minutes}")
        if (self.preset or self.guide) and self.name != "generator":
            raise UsageError("a preset and a guide are for the generator only")
        for folder in (*self.panoramas, *self.scenes):
            if not folder.is_dir():
                raise UsageError(f"{folder} is not a folder")

    @property
    def cache(self) -> Path:
        return self.folder / f"{self.name}.cache"

    @property
    def resumes(self) -> bool:
        return has_network(self.folder, self.name)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold this network's files in the folder, unless they are another run's or no run's."""
        with ExitStack() as held:
            if distributed.is_leader():
                try:
                    self.folder.mkdir(parents=True, exist_ok=True)
                    held.enter_context(FileLock(self.folder / f".{self.name}.lock", timeout=0))
                except Timeout as error:
                    raise PanoError(
                        f"another run is training the {self.name} network in {self.folder}: "
                        "wait for it, or choose another folder"
                    ) from error
                except OSError as error:
                    cause = error.strerror
                    raise PanoError(f"{self.folder} could not be written: {cause}") from error
                self._refuse_foreign_model()
            yield

    def _refuse_foreign_model(self) -> None:
        if checkpoint_path(self.folder, self.name).exists():
            return
        for suffix in (".safetensors", ".onnx"):
            if (model := self.folder / f"{self.name}{suffix}").exists():
                raise UsageError(
                    f"{model} has no checkpoint to resume from, and training would replace it: "
                    "choose another folder"
                )

    def network(self, config: Any = None) -> nn.Module:
        """The run's own; or the shipped one; or, from scratch or given a `config`, a new one."""
        if self.resumes or not (self.from_scratch or config):
            return load_network(self.folder if self.resumes else SHIPPED, self.name).train()
        network_type, config_type = NETWORKS[self.name]
        return network_type(config or config_type())

    def shards(self, examples: Iterable[Example]) -> Shards:
        """The cache, filled from `examples` unless an earlier run did so from the same files."""
        record = self.cache / DATA_RECORD
        data = self._data_digest()
        if distributed.is_leader() and record.exists() and record.read_text() != data:
            log.info("The training data have changed, so %s is filled again", self.cache)
            shutil.rmtree(self.cache)
        if not self.cache.exists():
            draft = self.cache.with_suffix(".unfinished")
            shutil.rmtree(draft, ignore_errors=True)
            write_shards(examples, draft)
            (draft / DATA_RECORD).write_text(data)
            draft.replace(self.cache)
        return Shards(self.cache)

    def _data_digest(self) -> str:
        """Of the files' names and sizes, which a copy on another machine has too."""
        own = self.folder.resolve()  # which may lie among them
        files = [
            (path.relative_to(folder).as_posix(), path.stat().st_size)
            for folder in map(Path.resolve, (*self.panoramas, *self.scenes))
            for path in folder.rglob("[!.]*")
            if path.is_file() and not (path.is_relative_to(own) and own.is_relative_to(folder))
        ]
        return hashlib.sha256(repr(sorted(files)).encode()).hexdigest()

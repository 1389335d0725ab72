"""A trained generator's folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from ..inference.runtime import Runtime
from ..io.model_file import read_settings
from .guide import GuideSpace

NOISE_FIELDS = 6
TRUNCATION_PSI = 0.7  # of the latent's local half, whose extremes paint things floating in the sky


@dataclass(frozen=True)
class Model:
    folder: Path
    height: int
    latent_size: int
    guide_size: int  # 0 if it is unguided

    @classmethod
    def load(cls, folder: Path) -> "Model":
        path = folder / "generator.safetensors"
        settings = read_settings(path)
        try:
            levels = len(settings["channels"]) + len(settings["detail_channels"])
            height = 2 << levels  # the first level has 4 rows, and each later one doubles them
            return cls(folder, height, int(settings["latent_size"]), int(settings["guide_size"]))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise PanoError(f"{path} does not hold a generator: {error!r}") from error

    @cached_property
    def guides(self) -> GuideSpace:
        guides = GuideSpace.load(self.folder)
        if self.guide_size not in (0, guides.size):
            raise PanoError(f"the generator and the guide in {self.folder} do not belong together")
        return guides

    def generate(
        self, hint: Array, key: Array, guide: Array, latent: Array, seed: int, runtime: Runtime
    ) -> list[Array]:
        """`networks.generator.Generator.forward`, with noise from the seed.

        The latent mixes several fields of it, so that one seed gives each plate its own clouds.
        """
        rng = np.random.default_rng([seed, 1])
        mix = latent[-NOISE_FIELDS:].astype(np.float32)
        fields = rng.standard_normal((*hint.shape[:2], len(mix)), np.float32)
        noise = fields @ (mix / (np.linalg.norm(mix) + 1e-6))[:, None]
        shared, local = np.split(latent, 2)
        latent = np.append(shared, TRUNCATION_PSI * local)
        guide = guide[: max(self.guide_size, 1)]
        return runtime.run("generator", hint, key, guide, latent, noise, folder=self.folder)

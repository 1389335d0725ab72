"""The supplement's experiments: extrapolation (§4), editing (§8 and §9) and neighbours (§12)."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from ..arrays import Array
from ..depth.estimate import sphere_prior
from ..errors import UsageError
from ..gan.look import Look
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import auto_exposure, to_bytes
from ..inference.runtime import Runtime
from ..io.model_file import SHIPPED
from ..library.listing import find_manifest
from ..options import Options
from ..pipeline import Shot
from ..plate import Plate
from ..training.library import Entry, find_panoramas, readable
from .distances import fid, kid
from .observer import HEIGHT, Observer, unit

FIELDS = {"40°": (40, 40), "60°": (60, 60), "90°": (90, 90), "120°": (120, 120), "mixed": (40, 120)}
TOP = 3  # an edit succeeds if the observer ranks its label this high
MOST_INDOOR_SKY = 0.1  # of the upper half
PLATE_SIZE = (384, 256)
EXAMPLES_SHOWN = 4
PANORAMAS_PER_LABEL = 5  # that decide whether it is an indoor one
BOUNDARY_SAMPLES = 200
BOUNDARY_STEP = 6.0  # standard deviations that InterfaceGAN moves the latent


@dataclass(frozen=True)
class Case:
    entry: Entry
    truth: Array  # exposed for the plate
    shot: Shot


@dataclass(frozen=True)
class Realism:
    distances: dict[str, tuple[float, float]]  # FID and KID, for each method
    examples: list[tuple[Case, dict[str, Array]]]


@dataclass(frozen=True)
class Edit:
    case: Case
    label: str
    successes: dict[str, bool]  # for each method
    pictures: dict[str, Array]  # of the first case only


def _remade(shot: Shot, **changes: Any) -> Array:
    """The panorama, had the generator been given another guide or latent."""
    other = shot.edited(shot.options)
    for name in ("surroundings", "panorama"):
        vars(other).pop(name, None)
    other.conditioning = replace(shot.conditioning, **changes)
    return other.panorama.radiance()


class Study:
    def __init__(
        self,
        folders: list[Path],
        training: list[Path],
        model: str | None,
        unguided: str | None,
        headings: int,
    ) -> None:
        self.runtime = Runtime()
        self.unguided = unguided
        self.headings = headings
        model = model or str(SHIPPED)  # only a model that is named paints every panorama
        self.options = Options(width=2 * HEIGHT, pitch=0, roll=0, model=model)
        self.look = Look(self.options, self.runtime)
        Look(replace(self.options, model=unguided or model), self.runtime)  # to fail early
        listed = [folder for folder in folders if find_manifest(folder)]
        if not (training or listed):
            raise UsageError("give the panoramas that the model was trained on with --training")
        self.scenes = dict(readable(find_panoramas(folders, held_out=True), 2 * HEIGHT))
        if len(self.scenes) < 2:
            raise UsageError("at least two usable panoramas are needed to test on")
        self.observer = Observer(
            tqdm(find_panoramas(training or listed), "Observing", disable=None)
        )
        self.labels = [name for name in self.observer.labels if name in self.look.guides.labels]

    def _cases(self, field: tuple[int, int], headings: int) -> Iterator[Case]:
        rng = random.Random(0)
        for entry, panorama in self.scenes.items():
            start = rng.random()
            width = panorama.shape[1]
            for heading in range(headings):
                turned = np.roll(panorama, round((start + heading / headings) * width), 1)
                camera = Camera(*PLATE_SIZE, rng.uniform(*field))
                gain = auto_exposure(view := camera.view(turned))
                options = replace(self.options, hfov=camera.hfov_deg)
                shot = Shot(Plate(to_bytes(view * gain)), options, self.runtime)
                yield Case(entry, sphere.resize(turned * gain, HEIGHT), shot)

    def _guided_and_not(self, shot: Shot) -> dict[str, Array]:
        if self.unguided:
            other = shot.edited(replace(shot.options, model=self.unguided))
            return {"guided": shot.panorama.radiance(), "unguided": other.panorama.radiance()}
        average = _remade(shot, guide=0 * shot.conditioning.guide)
        return {"guided": shot.panorama.radiance(), "guide withheld": average}

    def realism(self, name: str) -> Realism:
        seen: dict[str, list[Array]] = {}
        examples: list[tuple[Case, dict[str, Array]]] = []
        cases = self._cases(FIELDS[name], self.headings)
        for index, case in enumerate(tqdm(cases, name, disable=None)):
            made = self._guided_and_not(case.shot)
            for method, panorama in (made | {"truth": case.truth}).items():
                seen.setdefault(method, []).append(self.observer.features(panorama))
            if index % self.headings == 0 and len(examples) < EXAMPLES_SHOWN:
                examples.append((case, made))
        sets = {
            method: np.stack(rows).reshape(len(self.scenes), -1, rows[0].shape[-1])
            for method, rows in seen.items()
        }
        real = sets.pop("truth")
        return Realism({m: (fid(x, real), kid(x, real)) for m, x in sets.items()}, examples)

    @cached_property
    def cases(self) -> list[Case]:
        """One 60° plate of each scene."""
        return list(self._cases(FIELDS["60°"], 1))

    def is_indoors(self, panorama: Array) -> bool:
        sky = expit(sphere_prior(panorama * auto_exposure(panorama), self.runtime)[..., 1])
        return bool(sky[: len(sky) // 2].mean() < MOST_INDOOR_SKY)

    def label_is_indoors(self, label: str) -> bool:
        """By most of its first few training panoramas."""
        entries = [entry for entry in self.observer.entries if label in entry.labels][
            :PANORAMAS_PER_LABEL
        ]
        return bool(np.mean([self.is_indoors(p) for _, p in readable(entries, HEIGHT)]) > 0.5)

    def _boundaries(self) -> dict[str, Array]:
        """InterfaceGAN: for each label, the direction in the latent along which its score rises."""
        latents = np.random.default_rng(0).normal(
            size=(BOUNDARY_SAMPLES, self.look.model.latent_size)
        )
        shots = [case.shot for case in self.cases]
        own = [self.observer.scores(shot.panorama.radiance()) for shot in shots]
        changes = [
            self.observer.scores(_remade(shots[i % len(shots)], latent=latent))
            - own[i % len(shots)]
            for i, latent in enumerate(tqdm(latents, "InterfaceGAN", disable=None))
        ]
        slopes = (np.array(changes) - np.mean(changes, 0)).T @ latents
        return dict(zip(self.observer.labels, unit(slopes + 1e-12), strict=True))

    def edits(self) -> Iterator[Edit]:
        boundaries = self._boundaries() if self.labels else {}
        for case in tqdm(self.cases, "Editing", disable=None):
            for label in self.labels:
                shot = case.shot
                step = BOUNDARY_STEP * boundaries[label]
                made = {
                    "ours": shot.edited(replace(shot.options, label=label)).panorama.radiance(),
                    "InterfaceGAN": _remade(shot, latent=shot.conditioning.latent + step),
                }
                successes = {m: self.observer.reads_as(x, label, TOP) for m, x in made.items()}
                yield Edit(case, label, successes, made if case is self.cases[0] else {})

"""One wish, made into a whole sphere: borrowed, sketched from the plate, or generated."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..gan.extrapolate import Conditioning, draw_latent, expected_light, generate, glow_gain
from ..gan.look import Look, Wish
from ..gan.relight import gain_towards
from ..geometry import sphere
from ..inference.runtime import Runtime
from ..library.index import Library
from ..library.matching import Match, best_matches, match_of, night_chances, pick
from .borrowing import borrow, gain_to_plate, lay_carpet, query_for
from .sketch import can_stand_alone, ground_relief, sketch
from .surfaces import Surfaces

SKETCH_HEIGHT = 1024  # the plate's materials are drawn at up to this size
RELIGHT = 0.85  # how far the broad light is drawn to the expected, round the plate's own place
RETINT = 0.6  # and its colour; any more dyes a wall with the sky's blue
NIGHT_DIMMING = 1.0  # log units, of a borrowed night under a label


@dataclass(frozen=True, eq=False)
class Invented:
    radiance: Array  # linear, with white at 1; without the plate and the key light
    match: Match | None  # if it is borrowed
    best_few: list[Match]


def _scale(radiance: Array, gain: Array) -> None:
    radiance *= sphere.resize(gain, len(radiance))


@dataclass(frozen=True, eq=False)
class Inventor:
    """`conditioning` is for the plate's own surroundings."""

    surfaces: Surfaces
    conditioning: Conditioning
    look: Look
    library: Library | None
    height: int
    runtime: Runtime

    def reseeded(self, seed: int) -> "Inventor":
        own = self.conditioning
        latent = draw_latent(len(own.latent), own.guide, seed)
        return replace(self, conditioning=replace(own, latent=latent, seed=seed))

    @cached_property
    def _expected(self) -> Array:
        plate, camera = self.surfaces.plate, self.surfaces.camera
        return expected_light(plate, camera, self.conditioning, self.look.model, self.runtime)

    def _dice(self) -> np.random.Generator:
        """From the seed alone, so that a copy of the plate, or its next frame, gets the same."""
        return np.random.default_rng(self.conditioning.seed)

    def _relight(self, radiance: Array) -> None:
        _scale(radiance, glow_gain(radiance, self.conditioning.light))
        _scale(radiance, gain_towards(self._expected, radiance, RELIGHT, RETINT))

    def _borrowed(self, library: Library, match: Match, wish: Wish) -> Array:
        radiance, layout = borrow(library, match, self.height, self.runtime)
        if not wish.is_own:  # another kind of place keeps its own light, at the plate's exposure
            level = gain_towards(self._expected, radiance, 0, 0).mean()
            dimming = NIGHT_DIMMING * night_chances(library)[match.index]
            return radiance * np.float32(level * np.exp(-dimming))
        self._relight(radiance)
        _scale(radiance, gain_to_plate(radiance, layout, self.surfaces))
        radiance = sphere.resize(radiance, self.height)
        lay_carpet(radiance, layout, self.surfaces, self._dice())
        return radiance

    def _painted(self, hint: Array, wish: Wish) -> Array:
        own = self.conditioning
        steered = replace(own, guide=self.look.guide(own.guide, wish))
        plate, camera = self.surfaces.plate, self.surfaces.camera
        return generate(hint, plate, camera, steered, self.look.model, self.runtime)

    @cached_property
    def _sketch(self) -> Array:
        height = max(min(self.height, SKETCH_HEIGHT), self.look.model.height)
        return sketch(self.surfaces, self.conditioning, self._dice(), height)

    def _made_up(self, wish: Wish) -> Array:
        """The sketch is sharper than the shipped generator, but knows only what the plate shows."""
        if not wish.is_own:
            return self._painted(self._sketch, wish)
        if self.look.options.model or not can_stand_alone(self.surfaces):
            radiance = self._painted(self._sketch, wish)
        else:
            radiance = self._sketch.copy()
            if not self.surfaces.is_indoors:
                painted = self._painted(sphere.resize(radiance, self.look.model.height), wish)
                _scale(radiance, ground_relief(painted))
        self._relight(radiance)
        return radiance

    def _choose(
        self, library: Library, wish: Wish, place: str | None
    ) -> tuple[Match | None, list[Match]]:
        seed = self.conditioning.seed
        query = query_for(self.surfaces, wish, self.conditioning, self._expected)
        best_few = best_matches(library, query, seed)
        if place:
            return match_of(library, query, library.index(place), seed), best_few
        return (pick(best_few, seed) if best_few else None), best_few

    def invent(self, wish: Wish, place: str | None = None) -> Invented:
        """`place` names the panorama of the library to borrow, in place of the best."""
        library = self.library
        match, best_few = self._choose(library, wish, place) if library else (None, [])
        radiance = (
            self._borrowed(library, match, wish) if library and match else self._made_up(wish)
        )
        if len(radiance) != self.height:
            radiance = sphere.resize(radiance, self.height)
        return Invented(radiance, match, best_few)

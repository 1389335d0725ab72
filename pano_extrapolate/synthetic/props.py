"""Things that cast the shadows of a street: trees, poles, fences and roofs; and dark paint."""

import math

import numpy as np
from mathutils import Matrix

from .stage import Stage, frame

LEAVES = 6000
CLUMPS = 22
CROWN_HEIGHT = 0.66
GROUNDS = "Asphalt Asphalt Asphalt Concrete Concrete Paving Paving Gravel Ground Grass"
PASSERS_BY = "^Characters/(male|female|boy|girl)|bike|bicycle|scooter"
STREET_FURNITURE = "^Exterior/.*(bench|chair|table|trashcan|hydrant|box|railing|umbrella|lantern)"


class Species:
    """A leafy tree, one metre tall, whose shadow is dappled."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        rng = np.random.default_rng(stage.random.getrandbits(32))
        width = stage.uniform(0.1, 0.22)
        clumps = rng.standard_normal((CLUMPS, 3)).clip(-1.6, 1.6) * (width, width, 0.16)
        centres = clumps[rng.integers(CLUMPS, size=LEAVES)] + rng.normal(0, 0.04, (LEAVES, 3))
        corners = centres[:, None] + rng.normal(0, stage.uniform(0.007, 0.016), (LEAVES, 3, 3))
        self.crown = stage.mesh()
        faces = np.arange(3 * LEAVES).reshape(-1, 3)
        corners[..., 2] += CROWN_HEIGHT
        self.crown.from_pydata(corners.reshape(-1, 3), [], faces.tolist())
        self.foliage = stage.textured("Grass Grass Moss", 3)
        self.bark = stage.textured("Bark", 1)

    def tree(self, at: Matrix, height: float) -> None:
        turned = at @ frame(0, 0, 0, self.stage.uniform(0, math.tau)) @ Matrix.Scale(height, 4)
        self.stage.add(self.crown, turned, self.foliage)
        self.stage.box(turned, (0, 0, 0), (0.03, 0.03, 0.7), self.bark)

    def bush(self, at: Matrix, height: float) -> None:
        self.stage.add(
            self.crown, at @ Matrix.Scale(1.6 * height, 4) @ frame(0, 0, -0.4), self.foliage
        )


def pole(stage: Stage, at: Matrix) -> None:
    """A bollard, a sign or a street lamp."""
    height = stage.random.choice([1, 1, 2.5, 5, 8]) * stage.uniform(0.8, 1.2)
    thickness = stage.uniform(0.06, 0.22)
    finish = stage.paint(0.4)
    stage.box(at, (0, 0, 0), (thickness, thickness, height), finish)
    if height > 4:
        stage.box(at, (0.5, 0, height), (1.3, 0.2, 0.1), finish)
    elif height > 2:
        stage.box(at, (0, 0, height - 0.3), (0.6, 0.04, 0.6), stage.paint())


def boundary(stage: Stage, at: Matrix, length: float, hedge: Species) -> None:
    """A wall, a fence or a hedge, along x."""
    height = stage.uniform(0.7, 2.2)
    kind = stage.random.random()
    finish = stage.textured("Bricks Concrete Plaster") if stage.chance(0.5) else stage.paint(0.2)
    if kind < 0.5:
        stage.box(at, (0, 0, 0), (length, 0.25, height), finish)
    elif kind < 0.75:
        for x in np.arange(-length / 2, length / 2, stage.uniform(0.3, 2)):
            stage.box(at, (x, 0, 0), (0.1, 0.05, height), finish)
        for rail in (0.4, 0.9):
            stage.box(at, (0, 0, rail * height), (length, 0.04, 0.08), finish)
    else:
        for x in np.arange(-length / 2, length / 2, 1.5):
            hedge.bush(at @ frame(x, 0, 0, x), height + 0.8)


def canopy(stage: Stage, at: Matrix) -> None:
    """A roof on legs. Its shadow lies apart from it, and it is often out of frame."""
    width, depth = stage.uniform(2, 7), stage.uniform(2, 6)
    height = stage.uniform(2.5, 6)
    finish = stage.paint(0.4)
    stage.box(at, (0, 0, height), (width, depth, 0.15), finish)
    for side in (-1, 1)[: stage.random.randint(0, 2)]:
        stage.box(at, (side * width / 2, depth / 2, 0), (0.14, 0.14, height), finish)


def patch(stage: Stage, at: Matrix) -> None:
    """Other paving, lighter or darker, which must not be read as sun or shadow."""
    size = stage.uniform(0.5, 7), stage.uniform(0.5, 4), stage.uniform(0.001, 0.006)
    stage.box(at, (0, 0, 0), size, stage.textured(GROUNDS, 2))


def clutter(stage: Stage, at: Matrix) -> None:
    kind = stage.random.random()
    if kind < 0.3:
        pole(stage, at)
    elif kind < 0.65:
        stage.put(stage.pick(PASSERS_BY, 0.9, 2.5), at)
    else:
        stage.put(stage.pick(STREET_FURNITURE, 0.5, 3), at)

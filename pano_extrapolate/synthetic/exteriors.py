"""Streets, squares, yards and open terrain."""

import math
from collections.abc import Callable

import numpy as np
from mathutils import Matrix, noise

from ..scene.camera import Point
from . import props
from .props import Species
from .stage import STANDPOINTS, WORLD, Layout, Stage, frame

TREES = "^Exterior/.*(tree|pine|acacia|beech|cypress|maple|poplar|blossom|willow|oak|birch)"
SHRUBS = "^Exterior/.*(bush|hedge|bamboo|plant|rock)"
# label: the ground's textures, the most trees, and the highest hills in metres
LANDSCAPES = {
    "lawn": ("Grass", 60, 12),
    "forest": ("Ground Moss Grass", 160, 20),
    "mountain": ("Rock Grass Ground Gravel", 30, 220),
    "snow field": ("Snow", 70, 90),
}


def _standpoints(stage: Stage, half_x: float, half_y: float) -> list[Point]:
    places = [stage.spot(half_x, half_y).translation for _ in range(STANDPOINTS)]
    return [(place.x, place.y, stage.random.triangular(0.9, 2.6, 1.5)) for place in places]


def _ground(stage: Stage, textures: str) -> None:
    stage.box(WORLD, (0, 0, -1), (3000, 3000, 1), stage.textured(textures, 2.5))


def _markings(stage: Stage, half_width: float) -> None:
    paint = stage.paint(0.05, 0.7)
    if stage.chance(0.6):
        for x in range(-60, 60, 6):
            stage.box(WORLD, (x, 0, 0), (3, 0.15, 0.008), paint)
    if stage.chance(0.3):
        crossing = stage.uniform(-15, 15)
        for y in np.arange(-half_width, half_width):
            stage.box(WORLD, (crossing, y, 0), (3, 0.5, 0.008), paint)


def _roadside(stage: Stage, at: Matrix, span: float, is_urban: bool, species: Species) -> None:
    """A row of plots along x. The road is on their -y side."""
    x = -span
    while x < span:
        width = stage.uniform(6, 18)
        plot = at @ frame(x + width / 2, 0)
        setback = 0 if is_urban else stage.uniform(1, 12)
        if stage.chance(0.85 if is_urban else 0.55):
            house(stage, plot @ frame(0, setback), width, 6 if is_urban else 2)
        else:
            for _ in range(3):
                species.tree(plot @ frame(0, 4) @ stage.spot(6, 3), stage.uniform(6, 16))
        if not is_urban and stage.chance(0.7):
            props.boundary(stage, plot, width, species)
        if stage.chance(0.3):
            species.tree(plot @ frame(0, -1), stage.uniform(5, 12))
        if stage.chance(0.5):
            props.clutter(stage, plot @ frame(0, -1) @ stage.spot(width / 2, 0.6))
        if stage.chance(0.3):
            stage.put(stage.pick("^Vehicles/", 3, 7), plot @ frame(0, -2.8, 0, math.pi / 2))
        x += width


def street(stage: Stage, label: str) -> Layout:
    """A road along x, between town houses or gardens."""
    half_width = stage.uniform(3.5, 9)
    is_urban = stage.chance(0.35)
    species = Species(stage)
    _ground(stage, "Asphalt Asphalt Asphalt Concrete Paving")
    _markings(stage, half_width - 2)
    verge = stage.textured("Paving Concrete Grass Gravel Asphalt", 2)
    for turn in (0, math.pi):
        at = frame(0, 0, 0, turn) @ frame(0, half_width)
        stage.box(at, (0, 40 - stage.uniform(0.5, 2), 0), (300, 80, 0.06), verge)
        _roadside(stage, at, 55, is_urban, species)
        for _ in range(8):
            species.tree(at @ frame(80, 0) @ stage.spot(20, 30), stage.uniform(8, 18))
    for _ in range(stage.random.randint(0, 6)):
        props.patch(stage, stage.spot(25, half_width))
        props.clutter(stage, stage.spot(25, half_width))
    return Layout(label, False, _standpoints(stage, 20, half_width - 2))


def square(stage: Stage, label: str) -> Layout:
    """Open ground with people, cars and street furniture, and houses round it."""
    half_width = stage.uniform(14, 30)
    species = Species(stage)
    _ground(stage, props.GROUNDS)
    for side in range(4):
        at = frame(0, 0, 0, side * math.pi / 2) @ frame(0, half_width)
        if stage.chance(0.8):
            _roadside(stage, at, half_width, stage.chance(0.7), species)
    for _ in range(stage.random.randint(15, 60)):
        props.clutter(stage, stage.spot(13, 13))
    for _ in range(stage.random.randint(0, 6)):
        stage.put(stage.pick("^Vehicles/", 2, 7), stage.spot(half_width, half_width))
        props.patch(stage, stage.spot(12, 12))
    for _ in range(stage.random.randint(0, 5)):
        props.canopy(stage, stage.spot(12, 12))
    for _ in range(stage.random.randint(0, 4)):
        species.tree(stage.spot(14, 14), stage.uniform(5, 12))
    return Layout(label, False, _standpoints(stage, 11, 11))


def house(stage: Stage, at: Matrix, width: float, most_floors: int) -> None:
    """A house whose front, on y = 0, faces -y."""
    floors = min(stage.random.choice([1, 1, 2, 2, 3, 4, 6]), most_floors)
    storey = stage.uniform(2.8, 3.8)
    bare = stage.chance(0.5)
    wall = (
        stage.textured("Bricks Concrete Plaster WoodSiding", 2) if bare else stage.paint(0.5, 0.1)
    )
    trim = stage.paint(0.3, 0.1)
    glass = stage.window_glass()
    stage.box(at, (0, 5, 0), (width, 10, floors * storey), wall)
    stage.box(at, (0, 5, floors * storey), (width + 0.4, 10.9, 0.25), trim)
    if stage.chance(0.5):
        ridge = at @ frame(0, 5, floors * storey) @ Matrix.Diagonal((1, 1, 0.5, 1))
        gable = ridge @ Matrix.Rotation(math.pi / 4, 4, "X")
        stage.box(gable, (0, 0, -3.5), (width - 0.1, 7, 7), stage.textured("Roofing", 2))
    bays = max(1, round(width / stage.uniform(2, 3.5)))
    wide = stage.uniform(0.8, 1.8)
    tall = stage.uniform(1.1, 1.9)
    balconies = stage.chance(0.2)
    for floor in range(floors):
        for bay in range(bays):
            x = ((bay + 0.5) / bays - 0.5) * width
            door = floor == 0 and stage.chance(0.35)
            z, high = (0, 2.4) if door else (floor * storey + 0.8, tall)
            stage.box(at, (x, 0, z), (wide + 0.2, 0.1, high + 0.2), trim)
            for pane in (-1, 1):
                size = (wide / 2 - 0.05, 0.12, high)
                stage.box(at, (x + pane * wide / 4, 0, z + 0.1), size, glass)
            if balconies and floor:
                stage.box(at, (x, -0.4, z - 0.6), (wide + 0.6, 0.8, 0.8), trim)


def landscape(stage: Stage, label: str) -> Layout:
    textures, most_trees, highest = LANDSCAPES[label]
    elevation = _terrain(stage, textures, stage.uniform(0.1, 1) * highest)

    def somewhere(nearest: float, farthest: float) -> Matrix:
        distance = nearest + (farthest - nearest) * stage.random.random() ** 1.5
        angle = stage.uniform(0, math.tau)
        x, y = distance * math.sin(angle), distance * math.cos(angle)
        return frame(x, y, elevation(x, y) - 0.03, stage.uniform(0, math.tau))

    clearing = stage.uniform(4, 14)
    leafy = Species(stage)
    modelled = stage.pick(TREES, 2.5)
    for _ in range(int(most_trees * stage.uniform(0.2, 1))):
        at = somewhere(clearing, 70)
        height = stage.uniform(4, 16)
        if stage.chance(0.8):
            leafy.tree(at, height)
        else:
            stage.put(modelled, at, height / modelled.size[2])
    for pattern in (SHRUBS, SHRUBS, "^Exterior/rock|/rock$"):
        piece = stage.pick(pattern)
        for _ in range(stage.random.randint(0, 14)):
            stage.put(piece, somewhere(4, 35), stage.uniform(0.4, 3) / max(piece.size))
    for _ in range(stage.random.randint(0, 6)):
        props.clutter(stage, somewhere(3, 18))
    for _ in range(stage.random.choice([0, 0, 1, 3])):
        house(stage, somewhere(18, 45), stage.uniform(6, 14), most_floors=3)
    return Layout(label, False, _standpoints(stage, 5, 5))


def _terrain(stage: Stage, textures: str, hills: float) -> Callable[[float, float], float]:
    """Add ground that is flat at the centre and hilly far away; return its height function."""
    offset = stage.uniform(0, 1000)
    size = 80

    def elevation(x: float, y: float) -> float:
        rise = min(1.0, max(0.0, math.hypot(x, y) - 8) / 300)
        return rise * hills * (0.4 + noise.fractal((x / 250, y / 250, offset), 1, 2, 5))

    steps = np.sinh(np.linspace(-5, 5, size)) * 14
    points = [(x, y, elevation(x, y)) for y in steps for x in steps]
    corners = [row * size + column for row in range(size - 1) for column in range(size - 1)]
    mesh = stage.mesh()
    mesh.from_pydata(points, [], [(i, i + 1, i + size + 1, i + size) for i in corners])
    stage.add(mesh, WORLD, stage.textured(textures, 2.5))
    return elevation

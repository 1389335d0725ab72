"""Streets, squares, yards and open terrain."""

import math
from collections.abc import Callable

import numpy as np
from mathutils import Matrix, noise

from .stage import WORLD, Layout, Stage, frame

TREES = "^Exterior/.*(tree|pine|acacia|beech|cypress|maple|poplar|blossom|willow|oak|birch)"
SHRUBS = "^Exterior/.*(bush|hedge|bamboo|plant|rock)"
STREET_FURNITURE = "^Characters/(male|female|boy|girl)|^Exterior/|bike|bicycle|scooter|lamppost"
# label: the ground's textures, the most trees, and the highest hills in metres
LANDSCAPES = {
    "lawn": ("Grass", 60, 12),
    "forest": ("Ground Moss Grass", 260, 20),
    "mountain": ("Rock Grass Ground Gravel", 30, 220),
    "snow field": ("Snow", 70, 90),
}


def street(stage: Stage, label: str) -> Layout:
    """Two rows of houses: close together for a street, far apart for a promenade."""
    half = stage.uniform(2.5, 10) if label == "street" else stage.uniform(10, 28)
    stage.sky()
    stage.box(WORLD, (0, 0, -1), (3000, 3000, 1), stage.textured("Asphalt Paving", 2.5))
    pavement, line = stage.textured("Paving Concrete Grass", 2), stage.paint(0.05, 0.8)
    reach, trees = stage.uniform(25, 70), stage.pick(TREES, 2.5)
    for side in range(4):
        span, away = (reach, half) if side % 2 == 0 else (half, reach)
        at = frame(0, 0, 0, side * math.pi / 2) @ frame(0, away)
        stage.box(at, (0, 0, 0), (2 * span, min(half, 5), 0.1), pavement)
        x, setback = -span, stage.random.choice([0, 0, 1, 8])
        while x < span:
            width = stage.uniform(6, 18)
            plot = at @ frame(x + width / 2, stage.uniform(0, setback))
            if stage.chance(0.85):
                _house(stage, plot, width)
            else:
                stage.put(trees, plot @ stage.spot(2, 1), stage.uniform(6, 14) / trees.size[2])
            if half > 5 and stage.chance(0.35):
                stage.put(trees, at @ frame(x, -2, 0, x), stage.uniform(4, 10) / trees.size[2])
            if half > 4 and stage.chance(0.5):
                parked = frame(x + 3, -min(half, 5) / 2 - 1, 0, math.pi / 2)
                stage.put(stage.pick("^Vehicles/", 3, 7), at @ parked)
            x += width
    for x in range(-60, 60, 6) if stage.chance(0.4) else ():
        stage.box(WORLD, (x, 0, 0), (3, 0.15, 0.003), line)
    for _ in range(stage.random.randint(4, 28)):
        stage.put(stage.pick(STREET_FURNITURE, 0.6, 4), stage.spot(22, half - 0.5))
    places = [stage.spot(14, 0.75 * half).translation for _ in range(24)]
    return Layout(label, False, [(p.x, p.y, stage.uniform(1.1, 2)) for p in places])


def _house(stage: Stage, at: Matrix, width: float) -> None:
    """A house whose front, on y = 0, faces -y."""
    floors, storey = stage.random.choice([1, 2, 2, 3, 4, 6]), stage.uniform(2.8, 3.8)
    bare = stage.chance(0.7)
    wall = (
        stage.textured("Bricks Concrete Plaster WoodSiding", 2) if bare else stage.paint(0.5, 0.3)
    )
    trim, glass = stage.paint(0.3, 0.1), stage.window_glass()
    stage.box(at, (0, 5, 0), (width, 10, floors * storey), wall)
    stage.box(at, (0, 5, floors * storey), (width + 0.4, 10.9, 0.25), trim)
    if stage.chance(0.5):
        ridge = at @ frame(0, 5, floors * storey) @ Matrix.Diagonal((1, 1, 0.5, 1))
        gable = ridge @ Matrix.Rotation(math.pi / 4, 4, "X")
        stage.box(gable, (0, 0, -3.5), (width - 0.1, 7, 7), stage.textured("Roofing", 2))
    bays = max(1, round(width / stage.uniform(2, 3.5)))
    wide, tall, balconies = stage.uniform(0.8, 1.8), stage.uniform(1.1, 1.9), stage.chance(0.2)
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
    stage.sky()
    elevation = _terrain(stage, textures, stage.uniform(0.1, 1) * highest)

    def somewhere(nearest: float, farthest: float) -> Matrix:
        distance = nearest + (farthest - nearest) * stage.random.random() ** 1.5
        angle = stage.uniform(0, math.tau)
        x, y = distance * math.sin(angle), distance * math.cos(angle)
        return frame(x, y, elevation(x, y) - 0.03, stage.uniform(0, math.tau))

    species, clearing = [stage.pick(TREES, 2.5) for _ in range(3)], stage.uniform(4, 14)
    for _ in range(int(most_trees * stage.uniform(0.2, 1))):
        tree = stage.random.choice(species)
        stage.put(tree, somewhere(clearing, 70), stage.uniform(4, 16) / tree.size[2])
    for pattern in (SHRUBS, SHRUBS, "^Exterior/rock|/rock$"):
        piece = stage.pick(pattern)
        for _ in range(stage.random.randint(0, 14)):
            stage.put(piece, somewhere(4, 35), stage.uniform(0.4, 3) / max(piece.size))
    for _ in range(stage.random.randint(0, 6)):
        stage.put(stage.pick(STREET_FURNITURE, 0.6, 5), somewhere(3, 18))
    for _ in range(stage.random.choice([0, 0, 1, 3])):
        _house(stage, somewhere(18, 45), stage.uniform(6, 14))
    places = [stage.spot(3, 3).translation for _ in range(24)]
    return Layout(label, False, [(p.x, p.y, stage.uniform(1.1, 2)) for p in places])


def _terrain(stage: Stage, textures: str, hills: float) -> Callable[[float, float], float]:
    """Add ground that is flat at the centre and hilly far away; return its height function."""
    offset, size = stage.uniform(0, 1000), 80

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

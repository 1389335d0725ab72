"""Furnished rooms, offices, corridors and halls."""

import math

from mathutils import Matrix

from .stage import STANDPOINTS, WORLD, Layout, Material, Stage, frame

WALL = 0.2  # thickness in metres
LAMP_SIZES = [(0.3, 0.3, 0.15), (0.6, 0.6, 0.03), (0.9, 0.9, 0.03), (0.12, 1.3, 0.06)]
SMALL_THINGS = "^(Kitchen|Miscellaneous|Office|Living room|Lights)/"
# label: the range of the width, of the length and of the height, and what stands there
ROOMS = {
    "living room": ((3, 6), (3.5, 8), (2.4, 3.1), "^(Living room|Bedroom|Kitchen)/"),
    "classroom": ((4, 9), (5, 12), (2.6, 3.4), "^Office/|chair|desk|bookcase|shelves"),
    "corridor": ((1.8, 3.2), (10, 25), (2.4, 3.4), "plant|bench|cabinet|radiator|locker"),
    "workshop": ((6, 14), (8, 20), (3, 7), "^(Miscellaneous|Vehicles)/|bench|shelves"),
}


def room(stage: Stage, label: str) -> Layout:
    *ranges, contents = ROOMS[label]
    width, length, height = (stage.uniform(*limits) for limits in ranges)
    stage.cloudy_sky(2 ** stage.uniform(0, 5))
    floor = stage.textured("WoodFloor WoodFloor Carpet Tiles Planks Marble Terrazzo Concrete")
    stage.box(WORLD, (0, 0, -0.1), (width + 1, length + 1, 0.1), floor)
    stage.box(WORLD, (0, 0, -0.3), (200, 200, 0.1), stage.textured("Grass Paving Asphalt", 3))
    _ceiling(stage, width, length, height)
    plaster = stage.paint(0.5, 0.35)
    trim = stage.paint(0.5, 0.2)
    surfaces = []
    for side in range(4):
        span, reach = (width, length / 2) if side % 2 == 0 else (length, width / 2)
        at = frame(0, 0, 0, side * math.pi / 2) @ frame(0, reach)
        feature = stage.chance(0.2)
        finish = stage.textured("Bricks Wallpaper Plaster Wood_ Tiles") if feature else plaster
        surfaces += _wall(stage, at, span, height, finish, trim, contents)
    for _ in range(int(width * length / stage.uniform(6, 16)) if width > 3.2 else 0):
        at = stage.spot(width / 2 - 1, length / 2 - 1)
        if stage.chance(0.4):
            surfaces.append(_table(stage, at))
        else:
            stage.put(stage.pick(contents if stage.chance(0.9) else "^Characters/", 0.6, 2.6), at)
    if stage.chance(0.5):
        rug = (width * stage.uniform(0.3, 0.6), length * stage.uniform(0.3, 0.6), 0.01)
        stage.box(WORLD, (0, 0, 0), rug, stage.textured("Carpet Fabric", 0.8))
    places = [stage.spot(0.38 * width, 0.4 * length).translation for _ in range(STANDPOINTS)]
    standpoints = [(place.x, place.y, stage.random.triangular(0.7, 1.9, 1.5)) for place in places]
    return Layout(label, True, standpoints, surfaces)


def _ceiling(stage: Stage, width: float, length: float, height: float) -> None:
    tiled = stage.chance(0.25)
    finish = stage.textured("OfficeCeiling Planks Concrete", 3) if tiled else stage.paint(0.1, 0.7)
    stage.box(WORLD, (0, 0, height), (width + 1, length + 1, 0.2), finish)
    size = stage.random.choice(LAMP_SIZES)
    strength = 2 ** stage.uniform(2, 5) / math.prod(size[:2])
    drop = stage.uniform(0, 0.4)
    columns, rows = max(2, round(width / 3.5)), max(2, round(length / 3.5))
    for row in range(rows):
        y = length * ((row + 0.5) / rows - 0.5)
        for column in range(columns):
            x = width * ((column + 0.5) / columns - 0.5)
            at = frame(x, y, height - size[2] - drop) @ stage.spot(width / 6, 0.8)
            stage.box(at, (0, 0, 0), size, stage.glow(strength))
        if height > 3.2:
            stage.box(WORLD, (0, y + 1, height - 0.3), (width, 0.25, 0.3), finish)


def _wall(
    stage: Stage,
    at: Matrix,
    span: float,
    height: float,
    finish: Material,
    trim: Material,
    contents: str,
) -> list[Matrix]:
    """Build a wall bay by bay, with the room on its -y side. Returns its shelves and desks."""
    bays = max(1, round(span / stage.uniform(1.4, 2.4)))
    width = span / bays
    glazed = stage.chance(0.4)
    surfaces = []
    stage.box(at, (0, 0, 0), (span, 0.03, 0.1), trim)
    for index in range(bays):
        bay = at @ frame((index + 0.5) * width - span / 2, 0)
        if glazed and stage.chance(0.7):
            _window(stage, bay, width, height, finish, trim)
            continue
        stage.box(bay, (0, WALL / 2, 0), (width, WALL, height), finish)
        use = stage.random.random()
        if use < 0.13:
            stage.box(bay, (0, 0, 0), (1.0, 0.04, 2.12), trim)
            stage.box(bay, (0, 0, 0), (0.84, 0.07, 2.04), stage.textured("Wood_"))
        elif use < 0.25:
            surfaces.append(_shelves(stage, bay, width * 0.9))
        elif use < 0.37:
            surfaces.append(_table(stage, bay @ frame(0, -0.45)))
        elif use < 0.92:
            piece = stage.pick(contents, 0.7, width + 0.6)
            stage.put(piece, bay @ frame(0, -piece.size[1] / 2 - 0.03))
        if use > 0.25 and stage.chance(0.45):
            wide, tall = stage.uniform(0.3, 1.1), stage.uniform(0.3, 0.8)
            stage.box(bay, (0, 0, 1.3), (wide + 0.08, 0.04, tall + 0.08), stage.paint())
            stage.box(bay, (0, 0, 1.34), (wide, 0.05, tall), stage.textured("Fab Mar Roc Til", 1))
    return surfaces


def _window(
    stage: Stage, bay: Matrix, width: float, height: float, finish: Material, trim: Material
) -> None:
    sill = stage.random.choice([0.1, 0.9, 0.9])
    top = height - 0.35
    opening = width * 0.75
    stage.box(bay, (0, WALL / 2, 0), (width, WALL, sill), finish)
    stage.box(bay, (0, WALL / 2, top), (width, WALL, height - top), finish)
    for side in (-1, 0, 1):
        stage.box(bay, (side * opening / 2, WALL / 2, sill), (0.07, 0.06, top - sill), trim)
    for side in (-1, 1):
        pier = (side * (width + opening) / 4, WALL / 2, sill)
        stage.box(bay, pier, ((width - opening) / 2, WALL, top - sill), finish)
    stage.box(bay, (0, WALL / 2, top - 0.45), (opening, 0.05, 0.05), trim)
    stage.portal(bay @ frame(0, WALL, (sill + top) / 2), opening, top - sill)


def _table(stage: Stage, at: Matrix) -> Matrix:
    width, depth, height = stage.uniform(0.9, 1.8), stage.uniform(0.6, 0.9), stage.uniform(0.5, 0.9)
    finish = stage.textured("Wood_ Marble Granite", 1) if stage.chance(0.7) else stage.paint(0.3)
    stage.box(at, (0, 0, height - 0.04), (width, depth, 0.04), finish)
    for x, y in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        stage.box(at, (x * width * 0.45, y * depth * 0.42, 0), (0.05, 0.05, height - 0.04), finish)
    top = at @ frame(0, 0, height)
    for _ in range(stage.random.randint(3, 10)):
        stage.put(stage.pick(SMALL_THINGS, 0.1, 0.6), top @ stage.spot(width * 0.42, depth * 0.38))
    if stage.chance(0.6):
        chair = frame(stage.uniform(-0.5, 0.5), -depth / 2 - 0.2, 0, stage.uniform(2.4, 3.9))
        stage.put(stage.pick("chair", 0.7, 1.2), at @ chair)
    return top


def _shelves(stage: Stage, bay: Matrix, width: float) -> Matrix:
    wood = stage.textured("Wood_")
    covers = [stage.paint() for _ in range(6)]
    for level in range(stage.random.randint(3, 5)):
        shelf = bay @ frame(0, -0.16, 0.3 + 0.4 * level)
        stage.box(shelf, (0, 0, -0.03), (width, 0.32, 0.03), wood)
        x = -width / 2 + 0.1
        while x < width / 2 - 0.1:
            if stage.chance(0.15):
                stage.put(stage.pick(SMALL_THINGS, 0.12, 0.36), shelf @ frame(x + 0.15, 0))
                x += 0.35
            book = (stage.uniform(0.02, 0.08), stage.uniform(0.15, 0.25), stage.uniform(0.18, 0.32))
            stage.box(shelf, (x + book[0] / 2, 0, 0), book, stage.random.choice(covers))
            x += book[0] + (0.2 if stage.chance(0.1) else 0.002)
    return bay @ frame(0, -0.2, 1.0)

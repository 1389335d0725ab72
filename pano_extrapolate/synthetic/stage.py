"""The bricks that synthetic scenes are built from: boxes, furniture, materials and a sky."""

import colorsys
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import bmesh
import bpy
from mathutils import Matrix

from ..core.errors import UsageError
from ..scene.camera import Point
from ..scene.nodes import Nodes, Socket, cleared
from .furniture import Catalogue, Piece
from .skies import Sky

Material: TypeAlias = bpy.types.Material
WORLD = Matrix.Identity(4)
STANDPOINTS = 24  # offered by each scene


def frame(x: float, y: float, z: float = 0, turn: float = 0) -> Matrix:
    return Matrix.Translation((x, y, z)) @ Matrix.Rotation(turn, 4, "Z")


@dataclass(frozen=True)
class Assets:
    furniture: Catalogue
    textures: Sequence[Path]  # named by kind, as ambientCG does: Bricks012.jpg
    skies: Sequence[Sky]

    def __post_init__(self) -> None:
        if not self.textures:
            raise UsageError("the folder of textures holds no .jpg tiles")


@dataclass(frozen=True)
class Layout:
    """What a scene tells the photographer."""

    label: str
    indoors: bool
    standpoints: Sequence[Point]
    still_lifes: Sequence[Matrix] = ()  # surfaces worth a close-up, seen from their -y side


class Stage:
    def __init__(self, assets: Assets, seed: int) -> None:
        self.assets = assets
        self.random = random.Random(seed)
        self.uniform = self.random.uniform
        self._made: list[bpy.types.ID] = []
        self._dimmers: list[tuple[Socket, float]] = []  # each light's strength, and its full value
        self._has_windows = False
        self._cube = self.mesh()
        shape = bmesh.new()
        bmesh.ops.create_cube(shape, size=1, matrix=Matrix.Translation((0, 0, 0.5)))
        shape.to_mesh(self._cube)

    def clear(self) -> None:
        bpy.data.batch_remove(self._made)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def mesh(self) -> bpy.types.Mesh:
        self._made.append(bpy.data.meshes.new("mesh"))
        self._made[-1].materials.append(None)
        return self._made[-1]

    def add(self, data: bpy.types.ID, at: Matrix, material: Material | None = None) -> None:
        obj = bpy.data.objects.new("part", data)
        obj.matrix_world = at
        if material:
            obj.material_slots[0].link = "OBJECT"
            obj.material_slots[0].material = material
        bpy.context.scene.collection.objects.link(obj)
        self._made.append(obj)

    def box(self, at: Matrix, foot: Point, size: Point, material: Material) -> None:
        """A box that stands on `foot`, in the frame `at`."""
        self.add(self._cube, at @ frame(*foot) @ Matrix.Diagonal((*size, 1)), material)

    def pick(self, pattern: str, smallest: float = 0, largest: float = 99) -> Piece:
        if not (pieces := self.assets.furniture.find(pattern, smallest, largest)):
            raise UsageError(
                f"the furniture has nothing like {pattern!r} of {smallest:g} to {largest:g} m: "
                "name the folder that holds all of Sweet Home 3D's libraries"
            )
        return self.random.choice(pieces)

    def put(self, piece: Piece, at: Matrix, scale: float = 1) -> None:
        self.add(self.assets.furniture.mesh(piece), at @ Matrix.Scale(scale, 4))

    def spot(self, half_x: float, half_y: float) -> Matrix:
        """A random place and heading in a rectangle."""
        x, y = self.uniform(-half_x, half_x), self.uniform(-half_y, half_y)
        return frame(x, y, 0, self.uniform(0, math.tau))

    def portal(self, at: Matrix, width: float, height: float) -> None:
        """Guide sky samples through an opening that faces -y in the frame `at`."""
        light = bpy.data.lights.new("portal", "AREA")
        light.shape = "RECTANGLE"
        light.size = width
        light.size_y = height
        light.cycles.is_portal = True
        self._has_windows = True
        self._made.append(light)
        self.add(light, at @ Matrix.Rotation(-math.pi / 2, 4, "X"))

    def colour(self, saturation: float, darkest: float) -> tuple[float, ...]:
        hue = self.uniform(0.03, 0.14) if self.chance(0.6) else self.random.random()
        rgb = colorsys.hsv_to_rgb(hue, self.uniform(0, saturation), self.uniform(darkest, 0.85))
        return *rgb, 1.0

    def _surface(self) -> tuple[Material, bpy.types.Node]:
        material = bpy.data.materials.new("surface")
        self._made.append(material)
        nodes = cleared(material)
        shader = nodes.add(
            "ShaderNodeBsdfPrincipled", {"Roughness": self.random.triangular(0.25, 1, 1)}
        )
        nodes.add("ShaderNodeOutputMaterial", {0: shader.outputs[0]})
        return material, shader

    def paint(self, saturation: float = 0.9, darkest: float = 0.03) -> Material:
        material, shader = self._surface()
        shader.inputs["Base Color"].default_value = self.colour(saturation, darkest)
        return material

    def window_glass(self) -> Material:
        material, shader = self._surface()
        shader.inputs["Base Color"].default_value = (0.02, 0.025, 0.03, 1)
        shader.inputs["Roughness"].default_value = 0.08
        return material

    def glow(self, strength: float) -> Material:
        material, shader = self._surface()
        warmth = self.random.triangular(0, 0.5, 0)
        shader.inputs["Emission Color"].default_value = (1, 1 - warmth / 2, 1 - warmth, 1)
        self._dimmers.append((shader.inputs["Emission Strength"], strength))
        return material

    def textured(self, kinds: str, metres: float = 1.5) -> Material:
        """A tile of one of the space-separated kinds, or else any; stained, so as not to repeat."""
        tiles = [path for path in self.assets.textures if path.name.startswith((*kinds.split(),))]
        tile_path = self.random.choice(tiles or self.assets.textures)
        image = bpy.data.images.load(str(tile_path), check_existing=True)
        material, shader = self._surface()
        nodes = Nodes(material.node_tree)
        position = nodes("ShaderNodeNewGeometry")
        scaled = nodes.vector("MULTIPLY", position, [self.uniform(0.6, 1.6) / metres] * 3)
        tile = nodes("ShaderNodeTexImage", {0: scaled}, image=image, projection="BOX")
        stain = nodes("ShaderNodeTexNoise", {0: scaled, "Scale": 0.25, "Detail": 3})
        stained = nodes.mix("OVERLAY", self.uniform(0.2, 1), tile, stain)
        # Dark asphalt and pale paving are both common, so albedo must say little of the light.
        tone = 2 ** self.uniform(-1.3, 0.5)
        toned = nodes.vector("MINIMUM", nodes.vector("MULTIPLY", stained, [tone] * 3), [0.85] * 3)
        nodes.feed(shader.inputs["Base Color"], toned)
        return material

    def pick_sky(self, sunny: bool) -> Sky:
        fitting = [sky for sky in self.assets.skies if bool(sky.sun) == sunny]
        return self.random.choice(fitting or self.assets.skies)

    def white_sky(self) -> None:
        nodes = cleared(bpy.context.scene.world)
        light = nodes("ShaderNodeBackground", {0: (1, 1, 1, 1)})
        nodes.add("ShaderNodeOutputWorld", {0: light})

    def cloudy_sky(self, strength: float) -> None:
        image = bpy.data.images.load(str(self.pick_sky(sunny=False).path), check_existing=True)
        nodes = cleared(bpy.context.scene.world)
        rotation = (0, 0, self.uniform(0, math.tau))
        turned = nodes("ShaderNodeMapping", {0: nodes("ShaderNodeTexCoord"), "Rotation": rotation})
        radiance = nodes("ShaderNodeTexEnvironment", {0: turned}, image=image)
        light = nodes("ShaderNodeBackground", {0: radiance, 1: strength})
        nodes.add("ShaderNodeOutputWorld", {0: light})

    def switch_lamps(self) -> None:
        """Turn on a random few of the lamps: all, one, some, or by day none."""
        count = len(self._dimmers)
        choices = [1, 1, 2, 3, count] + [0, 0, 0] * self._has_windows
        lit = self.random.sample(range(count), min(count, self.random.choice(choices)))
        for index, (socket, strength) in enumerate(self._dimmers):
            socket.default_value = strength * self.uniform(0.3, 1) * (index in lit)

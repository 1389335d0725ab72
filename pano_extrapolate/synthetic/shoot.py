"""Build one scene per seed and photograph it: one panorama and several views, each with depth.

OUT/panoramas/LABEL/SEED.exr   OUT/distances/SEED.exr   OUT/views/SEED_VIEW_LIGHT.*
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import bpy

from ..core.errors import UsageError
from ..scene.render import use_draft_quality
from .exteriors import landscape, square, street
from .furniture import Catalogue
from .interiors import room
from .photographer import Photographer
from .skies import Sky
from .stage import Assets, Stage

OCCLUSION_METRES = 0.7
SCENES = [
    (street, "street"),
    (room, "living room"),
    (square, "promenade"),
    (street, "street"),
    (room, "classroom"),
    (landscape, "lawn"),
    (square, "promenade"),
    (room, "living room"),
    (street, "street"),
    (square, "promenade"),
    (room, "workshop"),
    (landscape, "forest"),
    (street, "street"),
    (room, "living room"),
    (square, "promenade"),
    (landscape, "mountain"),
    (room, "corridor"),
    (street, "street"),
    (room, "living room"),
    (square, "promenade"),
    (landscape, "snow field"),
    (room, "living room"),
    (street, "street"),
]


def shoot(
    seeds: Iterable[int], furniture: Path, textures: Path, skies: Path, out: Path, views: int
) -> None:
    """Render each seed that `out` does not hold yet."""
    heavens = [Sky.read(path) for path in sorted(skies.glob("*.exr"))]
    if not heavens:
        raise UsageError(f"{skies} holds no .exr panoramas")
    _reset()
    with tempfile.TemporaryDirectory() as scratch:
        catalogue = Catalogue(furniture, Path(scratch))
        assets = Assets(catalogue, sorted(textures.glob("*.jpg")), heavens)
        for seed in seeds:
            if not (out / "distances" / f"{seed:05}.exr").exists():
                stage = Stage(assets, seed)
                build, label = SCENES[seed % len(SCENES)]
                Photographer(stage, build(stage, label), out).cover(f"{seed:05}", views)
                stage.clear()


def _reset() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    use_draft_quality(scene, samples=4)
    scene.cycles.transparent_max_bounces = 6
    scene.cycles.use_light_tree = False
    scene.cycles.filter_width = 1.2
    scene.render.use_persistent_data = True
    layer = scene.view_layers[0]
    layer.use_pass_z = layer.use_pass_normal = layer.use_pass_diffuse_color = True
    layer.use_pass_ambient_occlusion = True
    scene.world = bpy.data.worlds.new("sky")
    scene.world.light_settings.distance = OCCLUSION_METRES
    scene.world.cycles.sampling_method = "MANUAL"
    scene.world.cycles.sample_map_resolution = 128
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(scene.camera)

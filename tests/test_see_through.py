"""Lights reach objects through the set's walls, with shadow linking and without it."""

import math
import shutil
from dataclasses import replace

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from pano_extrapolate.core.environment import description as names
from pano_extrapolate.core.environment.description import GroundShade
from pano_extrapolate.core.environment.lights import KEY_LIGHT, AreaLamp, Sun
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.io.files import write_exr
from pano_extrapolate.core.lighting.fixtures import is_even
from pano_extrapolate.core.lighting.sunlit import write_mask
from rigging import build, environment
from test_accuracy import add, fresh_scene

from pano_extrapolate.scene.camera import match_camera, set_resolution
from pano_extrapolate.scene.owned import held_roles, part_of
from pano_extrapolate.scene.render import render_passes

ELEVATION_DEG = 8  # which is behind the wall, from the card
TOWARDS = np.array(
    [0, math.cos(math.radians(ELEVATION_DEG)), math.sin(math.radians(ELEVATION_DEG))]
)
CARD = np.array([0, 4, 0.3])
SKY = 0.1
SUN = Sun(KEY_LIGHT, tuple(TOWARDS), (5, 5, 5), radius_deg=2)
SUN_RADIANCE = 5 / (math.pi * math.sin(math.radians(2)) ** 2)
NO_SUN = replace(SUN, irradiance=(0, 0, 0))
LAMP = AreaLamp("Lamp 1", tuple(CARD + 14 * TOWARDS), tuple(TOWARDS), 2, (200, 200, 200))
LAMP_IRRADIANCE = 200 * (2 / 14) ** 2
MIRROR = {"Base Color": (1, 1, 1, 1), "Metallic": 1, "Roughness": 0}
MATT = {"Base Color": (1, 1, 1, 1), "Specular IOR Level": 0, "Roughness": 1}


@pytest.fixture
def source(shot, tmp_path):
    """Under an even sky. Its maps of shade, if they are used, shade all the ground."""
    made = environment(shot)
    folder = shutil.copytree(made.folder, tmp_path / "street")
    write_exr(folder / names.DOME, np.full((16, 32, 3), SKY, np.float32))
    write_mask(folder / names.SHADE, np.zeros((4, 4), np.uint8))
    write_exr(folder / names.CASTER_HEIGHTS, np.full((4, 4), 9, np.float32))
    return replace(made, folder=folder, shade=None, gloss=0, has_even_light=True)


def seen_in_card(source, finish, elevation_deg=ELEVATION_DEG, tilt_deg=0):
    """The radiance of a card, from where a level mirror would show that elevation."""
    scene = fresh_scene()
    build(scene, source)
    place = Matrix.Translation(CARD) @ Matrix.Rotation(math.radians(-tilt_deg), 4, "X")
    add("card", lambda shape: bmesh.ops.create_grid(shape, size=0.25), place, finish)
    angle = math.radians(elevation_deg)
    eye = CARD + np.array([0, -math.cos(angle), math.sin(angle)])
    match_camera(scene.camera, Camera(8, 8, 0.5, pitch_deg=-elevation_deg), eye)
    set_resolution(scene, 8, 8)
    scene.cycles.use_denoising = scene.render.use_compositing = False
    scene.cycles.sample_clamp_indirect = 0
    return render_passes(scene)["Combined"][..., :3].mean()


@pytest.mark.parametrize(
    ("lights", "has_even_light", "radiance", "irradiance"),
    [
        ((SUN,), True, SUN_RADIANCE, 5),
        ((SUN,), False, SUN_RADIANCE, 5),
        ((NO_SUN, LAMP), False, 200, LAMP_IRRADIANCE),
    ],
)
def test_a_light_behind_a_wall_shows_in_a_mirror_and_lights_a_card(
    source, lights, has_even_light, radiance, irradiance
):
    lit_by = replace(source, lights=lights, has_even_light=has_even_light)
    assert seen_in_card(lit_by, MIRROR) == pytest.approx(radiance, rel=0.03)
    lit = SKY + irradiance * TOWARDS[2] / math.pi
    assert seen_in_card(lit_by, MATT) == pytest.approx(lit, rel=0.1)


def test_a_broad_light_behind_a_wall_loses_nothing(source):
    """Much of its light comes by bounces, which the wall would stop."""
    wide = replace(source, lights=(replace(SUN, radius_deg=60),))
    facing_it = {"finish": MATT, "elevation_deg": 89, "tilt_deg": 75}
    linked = seen_in_card(replace(wide, has_even_light=False), **facing_it)
    assert seen_in_card(wide, **facing_it) == pytest.approx(linked, rel=0.02)


def test_a_mirror_in_real_shade_loses_the_sun_and_keeps_the_sky(source):
    high = replace(SUN, direction=(0, math.sqrt(0.5), math.sqrt(0.5)))
    lit_by = replace(source, lights=(high,), shade=GroundShade(source.camera, (0.1, 0.1, 0.1)))
    assert seen_in_card(lit_by, MIRROR, 45) <= SKY
    assert seen_in_card(lit_by, MIRROR, 49) == pytest.approx(SKY, rel=0.03)


def test_shadow_linking_is_only_for_a_sun_in_an_uneven_sky(source):
    scene = fresh_scene()
    for lights, has_even_light, is_linked in (
        ((SUN,), False, True),
        ((SUN,), True, False),
        ((NO_SUN,), False, False),
        ((SUN, LAMP), False, False),
    ):
        build(scene, replace(source, lights=lights, has_even_light=has_even_light))
        lamps = [each for each in scene.objects if each.type == "LIGHT"]
        assert any(lamp.light_linking.blocker_collection for lamp in lamps) == is_linked
        assert not held_roles(scene)


def test_an_edited_world_never_shines_through_the_set(source):
    scene = fresh_scene()
    for has_even_light in (False, True, False):
        build(scene, replace(source, lights=(SUN,), has_even_light=has_even_light))
        is_sampled = scene.world.cycles.sampling_method != "NONE"
        assert is_sampled == part_of(scene, "Set").visible_shadow == (not has_even_light)
        scene.world.node_tree.nodes.new("ShaderNodeValue")
    assert len(bpy.data.worlds) == 1 and held_roles(scene) == ["World"]


def test_a_sky_over_dark_ground_is_even_until_a_lamp_shines_in_it():
    dome = np.ones((64, 128, 3), np.float32)
    dome[32:] = 0.1
    assert is_even(dome)
    dome[20, 20] = 1000
    assert not is_even(dome)

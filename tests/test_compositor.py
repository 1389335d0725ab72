"""The rig's compositor, in a small scene that needs no networks."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import OpenEXR
import pytest
from helpers import codes, render
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.geometry.focus import Focus
from pano_extrapolate.core.imaging.colour import to_linear
from pano_extrapolate.core.imaging.finish import Finish
from pano_extrapolate.core.io.files import read_exr_layers
from pano_extrapolate.core.io.png import write_png
from pano_extrapolate.core.lighting.sunlit import write_mask
from pano_extrapolate.core.plate import Plate, read_plate
from pano_extrapolate.core.plate.bars import Bars
from pano_extrapolate.core.plate.composite import lay_over
from test_plate import CLEAN
from test_plate_formats import with_bars

from pano_extrapolate.scene.camera import match_camera, set_resolution
from pano_extrapolate.scene.compositor import (
    Grade,
    apply_grade,
    can_finish,
    ensure_compositor,
    remove_compositor,
)
from pano_extrapolate.scene.compositor_tree import HAS_EFFECTS, HAS_ONE_TREE, ROLE, find_tree
from pano_extrapolate.scene.depth_of_field import match_focus
from pano_extrapolate.scene.layers_file import mark_as_occluder
from pano_extrapolate.scene.masks import HOLDOUT_MATTE
from pano_extrapolate.scene.nodes import Nodes, cleared
from pano_extrapolate.scene.owned import Owned
from pano_extrapolate.scene.quick_render import render_layers

CAMERA = Camera(96, 64, 60, pitch_deg=-25)
NEUTRAL = Grade(0, 0, 0, 1, "")
PERFECT = Finish()


def update(scene, finish=PERFECT, photo="first", grade=NEUTRAL):
    """The compositor's part of a press."""
    owned = Owned(scene)
    source = SimpleNamespace(finish=finish, plate_id=photo)
    ensure_compositor(owned, scene.view_layers[0].name, owned.get("Plate"), source)
    owned.record["plate_id"] = photo
    apply_grade(scene, grade)


def node(scene, role):
    return next(each for each in find_tree(scene).nodes if each.get(ROLE) == role)


def wiring(scene):
    links = find_tree(scene).links
    return {(link.from_node.name, link.to_node.name, link.to_socket.name) for link in links}


def add_invert(scene):
    """A node of the artist's, just before the output."""
    tree = find_tree(scene)
    outputs = (each for each in tree.nodes if each.type in ("COMPOSITE", "GROUP_OUTPUT"))
    output = next(each for each in outputs if not each.mute).inputs[0]
    invert = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(output.links[0].from_socket, invert.inputs["Color"])
    tree.links.new(invert.outputs[0], output)


@pytest.fixture
def stage(tmp_path):
    """A cube on a shadow catcher, under a sun, before the compositor is added."""
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.render.film_transparent = True
    scene.render.compositor_device = "CPU"
    scene.render.dither_intensity = 0
    scene.view_settings.view_transform = "Standard"
    scene.cycles.samples = 16
    scene.cycles.denoising_quality = scene.cycles.denoising_prefilter = "FAST"
    scene.view_layers[0].cycles.use_pass_shadow_catcher = True
    match_camera(scene.camera, CAMERA, (0, -8, 3))
    set_resolution(scene, CAMERA.width, CAMERA.height)
    sun = scene.objects["Light"]
    sun.data.type = "SUN"
    sun.data.energy = 3
    bpy.ops.mesh.primitive_plane_add(size=30, location=(0, 0, -1))
    sun.is_shadow_catcher = bpy.context.object.is_shadow_catcher = True
    Owned(scene).image("Plate", Plate(CLEAN).write_copy(tmp_path))
    return scene


def quick_composite(scene, finish=PERFECT):
    return lay_over(Plate(CLEAN), render_layers(scene, CAMERA, finish)).pixels.astype(int)


def test_with_no_object_the_render_is_the_plate_whatever_the_finish(stage, tmp_path):
    stage.objects["Cube"].hide_render = True
    update(stage, Finish(0.03, 0.03, 2, 0.03, 0.8))
    assert np.array_equal(render(tmp_path / "a.png"), CLEAN)


def test_the_nodes_and_the_arrays_make_the_same_composite(stage, tmp_path):
    finish = Finish(blur=2, black=0.03, white=0.5)
    update(stage)
    plain = render(tmp_path / "a.png")
    update(stage, finish)
    finished = render(tmp_path / "a.png")
    effect = np.abs(finished - plain).mean()
    assert effect > 1 and np.abs(quick_composite(stage, finish) - finished).mean() < 0.3 * effect


@pytest.mark.parametrize("finish", [Finish(fine_grain=0.02), Finish(coarse_grain=0.02)])
def test_the_nodes_add_the_grain_that_was_measured(stage, tmp_path, finish):
    stage.objects["Cube"].scale = (9, 1, 9)
    stage.objects["Light"].rotation_euler = (1.2, 0, 0)
    stage.objects["Light"].data.energy = 1
    roots = []
    for amount in (0, 1):
        update(stage, finish, grade=Grade(0, 0, 0, 1, "", grain=amount))
        roots.append(np.sqrt(to_linear(render(tmp_path / "a.png").astype(np.uint8)[:30])))
    assert (roots[1] - roots[0]).std() == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize("view", ["agx", "filmic", "neutral"])
def test_a_view_transform_changes_the_objects_alone_and_keeps_the_wiring(stage, tmp_path, view):
    stage.objects["Light"].data.energy = 12
    paint = stage.objects["Cube"].active_material.node_tree.nodes["Principled BSDF"]
    paint.inputs["Base Color"].default_value = (0.8, 0.2, 0.05, 1)
    update(stage, grade=Grade(shadow_strength=1.01))
    plain = render(tmp_path / "a.png")
    before = wiring(stage)
    update(stage, grade=Grade(shadow_strength=1.01, view=view))
    viewed = render(tmp_path / "a.png")
    cube = np.s_[18:38, 42:54]
    effect = np.abs(viewed - plain)[cube].mean()
    assert effect > 3 and np.array_equal(viewed[:, :20], plain[:, :20]) and wiring(stage) == before
    assert node(stage, "Formula").inputs["Shadow Strength"].default_value == pytest.approx(1.01)
    quick = lay_over(Plate(CLEAN), render_layers(stage, CAMERA, PERFECT, view)).pixels
    assert np.abs(quick - viewed)[cube].mean() < 0.3 * effect


def test_a_holdout_keeps_the_plate_in_front_until_it_is_taken_away(stage, tmp_path):
    update(stage)
    plain = render(tmp_path / "a.png")
    matte = np.zeros(CLEAN.shape[:2], np.uint8)
    matte[:, :48] = 255
    write_mask(tmp_path / "matte.png", matte)
    Owned(stage).image(HOLDOUT_MATTE, tmp_path / "matte.png", is_data=True)
    update(stage)
    update(stage)
    held = render(tmp_path / "a.png")
    assert np.array_equal(held[:, :48], CLEAN[:, :48]) and (plain != CLEAN)[:, :48].any()
    assert np.array_equal(held[:, 48:], plain[:, 48:])
    layers = replace(render_layers(stage, CAMERA, PERFECT), holdout=matte)
    quick = lay_over(Plate(CLEAN), layers).pixels
    assert np.array_equal(quick[:, :48], CLEAN[:, :48]) and np.abs(quick - held).mean() < 2
    Owned(stage).discard(HOLDOUT_MATTE)
    update(stage)
    assert np.array_equal(render(tmp_path / "a.png"), plain)


def test_a_formula_from_before_holdouts_makes_way_and_is_kept(stage):
    update(stage, grade=Grade(exposure=1))
    formula = node(stage, "Formula")
    old = formula.node_tree
    old.interface.remove(old.interface.items_tree["Holdout"])
    before = wiring(stage)
    Owned(stage).part(HOLDOUT_MATTE, lambda name: bpy.data.images.new(name, 96, 64))
    update(stage, grade=Grade(exposure=1))
    assert formula.inputs["Holdout"].is_linked and formula.inputs["Gain"].default_value[0] == 2
    assert wiring(stage) > before and old.use_fake_user


def test_the_quick_render_joins_its_shadows_unseen_and_restores_the_scene(
    stage, tmp_path, monkeypatch
):
    monkeypatch.setattr("pano_extrapolate.scene.quick_render.FAINT_SHADOW_PIXELS", 48 * 32)
    match_focus(stage.camera.data, Focus(depth=3, aperture=0.15))
    update(stage)
    expected = render(tmp_path / "a.png")
    assert np.abs(quick_composite(stage) - expected).mean() < 1
    assert np.array_equal(render(tmp_path / "a.png"), expected)


def test_shadows_stay_when_denoising_is_switched_off(stage, tmp_path):
    stage.objects["Cube"].visible_camera = False
    update(stage)
    denoised = (CLEAN - render(tmp_path / "a.png")).sum()
    stage.cycles.use_denoising = False
    assert (CLEAN - render(tmp_path / "a.png")).sum() == pytest.approx(denoised, rel=0.2)
    stage.objects["Cube"].hide_render = True
    assert np.array_equal(render(tmp_path / "a.png"), CLEAN)


def test_objects_rendered_small_for_a_soft_plate_are_as_soft_as_the_nodes_make_them(
    stage, tmp_path
):
    finish = Finish(blur=3)
    update(stage, finish)
    soft = render(tmp_path / "a.png")
    effect = np.abs(quick_composite(stage) - soft).mean()
    assert np.abs(quick_composite(stage, finish) - soft).mean() < 0.4 * effect


def test_the_render_keeps_a_letterbox(stage, tmp_path):
    bars = Bars(0, 20, 0, 20)
    write_png(tmp_path / "a.png", with_bars(CLEAN[20:-20], bars, 16))
    Owned(stage).image("Plate", read_plate(tmp_path / "a.png", True).write_copy(tmp_path))
    update(stage)
    made = render(tmp_path / "b.png")
    assert (made[:20] == 16).all() and (made[-20:] == 16).all()
    assert np.abs(made - codes(tmp_path / "a.png"))[20].max() > 30


def test_a_clean_plate_stays_until_the_photo_is_another(stage):
    update(stage)
    clean = node(stage, "Plate").image = bpy.data.images.new("Clean", 96, 64)
    update(stage)
    assert node(stage, "Plate").image == clean
    update(stage, photo="second")
    assert node(stage, "Plate").image == Owned(stage).get("Plate") and clean.use_fake_user


@pytest.mark.parametrize("role", ["Layers", "Plate", "Render"])
def test_a_deleted_node_does_not_loosen_the_artists_own(stage, tmp_path, role):
    update(stage)
    add_invert(stage)
    expected = render(tmp_path / "a.png")
    find_tree(stage).nodes.remove(node(stage, role))
    before = wiring(stage)
    update(stage)
    assert wiring(stage) >= before and np.array_equal(render(tmp_path / "a.png"), expected)


def test_deleting_every_node_and_pressing_starts_again(stage, tmp_path):
    update(stage)
    expected = render(tmp_path / "a.png")
    find_tree(stage).nodes.clear()
    update(stage)
    assert np.array_equal(render(tmp_path / "a.png"), expected)


def test_a_value_set_on_a_node_stays_until_its_slider_moves(stage):
    update(stage)
    strength = node(stage, "Formula").inputs["Shadow Strength"]
    strength.default_value = 3
    node(stage, "Layers").mute = False
    update(stage, grade=Grade(1, 0, 0, 1, ""))
    assert strength.default_value == 3 and not node(stage, "Layers").mute
    update(stage, grade=Grade(1, 0, 0, 2, ""))
    assert strength.default_value == 2


def test_the_layers_hold_depth_occluders_and_cryptomatte(stage, tmp_path):
    bpy.ops.mesh.primitive_cube_add(location=(-3, 0, 0))
    post = bpy.context.object
    post.is_shadow_catcher = True
    post.active_material = bpy.data.materials.new("Post")
    nodes = cleared(post.active_material)
    nodes.add("ShaderNodeOutputMaterial", {0: nodes("ShaderNodeBsdfDiffuse")})
    mark_as_occluder(nodes)
    update(stage)
    find_tree(stage).nodes.remove(node(stage, "Layers"))
    apply_grade(stage, Grade(0, 0, 0, 1, str(tmp_path)))
    render(tmp_path / "a.png")
    layers = read_exr_layers(tmp_path / "layers_0001.exr")
    assert layers.keys() >= {"plate", "shadows", "objects"}
    assert layers["occluders.V"][26, [16, 48]] == pytest.approx([1, 0])
    assert layers["depth.V"][32, 48] == pytest.approx(7 / np.cos(np.radians(25)), rel=0.02)
    with OpenEXR.File(str(tmp_path / "layers_0001.exr")) as exr:
        tags = [tag for part in exr.parts for tag in part.header.items() if "manifest" in tag[0]]
    name = layers["CryptoObject00.r"][26, 48].view(np.uint32)
    assert any(f'"Cube":"{name:08x}"' in manifest for _, manifest in tags)
    remove_compositor(Owned(stage))
    assert not stage.view_layers[0].aovs


@pytest.mark.parametrize("kind", ["FULL_COPY", "LINK_COPY", "EMPTY"])
def test_a_copied_scene_never_changes_the_first_ones_compositor(stage, tmp_path, kind):
    update(stage)
    expected = render(tmp_path / "a.png")
    bpy.ops.scene.new(type=kind)
    copy = bpy.context.scene
    assert copy != stage
    apply_grade(copy, Grade(2, 0, 0, 3, str(tmp_path)))
    update(copy, Finish(blur=3))
    remove_compositor(Owned(copy))
    bpy.context.window.scene = stage
    assert np.array_equal(render(tmp_path / "a.png"), expected)
    assert not list(tmp_path.glob("layers*"))


@pytest.mark.skipif(not HAS_EFFECTS, reason="compositor effects came in Blender 5.3")
def test_the_rig_has_an_effect_of_its_own(stage, tmp_path):
    effects = stage.compositor_effects
    for name in ("Glow", "Vignette"):
        nodes = Nodes(bpy.data.node_groups.new(name, "CompositorNodeTree"))
        for side in ("INPUT", "OUTPUT"):
            nodes.tree.interface.new_socket("Image", in_out=side, socket_type="NodeSocketColor")
        nodes.add("NodeGroupOutput", {0: nodes("NodeGroupInput")})
        effects.new(name).node_group = nodes.tree
    before = [(effect.name, effect.node_group) for effect in effects]
    update(stage)
    plain = render(tmp_path / "a.png")
    assert np.array_equal(plain[0], CLEAN[0])
    effects.active = effects[0]
    apply_grade(stage, Grade(-2, 0, 0, 1, ""))
    assert render(tmp_path / "a.png")[20, 48].sum() < 0.8 * plain[20, 48].sum()
    remove_compositor(Owned(stage))
    Owned(stage).give_back()
    assert [(effect.name, effect.node_group) for effect in effects] == before


def loose_gain(scene):
    return [each for each in node(scene, "Object Gain").inputs if each.enabled][-1].default_value[0]


def test_the_nodes_of_release_0_3_stay_with_the_artists_among_them(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "data/compositor_0.3.0.blend"))
    scene = bpy.context.scene
    scene.cycles.samples = 1
    add_invert(scene)
    find_tree(scene).nodes.remove(node(scene, "Layers"))
    clean = node(scene, "Plate").image = bpy.data.images.new("Clean", 96, 64)
    before = wiring(scene)
    update(scene, grade=Grade(1, 0, 0, 1, str(tmp_path)))
    assert wiring(scene) >= before and node(scene, "Plate").image == clean
    assert loose_gain(scene) == 2 and not can_finish(scene)
    assert render(tmp_path / "a.png")[0, 0].min() == 255  # the black clean plate, inverted
    assert "depth.V" in read_exr_layers(tmp_path / "layers_0001.exr")


@pytest.mark.skipif(HAS_ONE_TREE, reason="in Blender 4 each scene has a tree of its own")
def test_a_tree_that_blender_4_left_is_not_changed_through_a_copy():
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "data/compositor_0.3.0.blend"))
    first = bpy.context.scene
    apply_grade(first.copy(), Grade(1, 0, 0, 1, ""))
    assert loose_gain(first) == 1


def test_the_quick_render_shows_what_only_a_render_sees(stage, tmp_path):
    """Instances, keyframes and render-only modifiers; among lamps and unseen shadow casters."""
    cube = stage.objects["Cube"]
    cube.scale = (0.4, 0.4, 0.4)
    cube.modifiers.new("Row", "ARRAY").show_viewport = False
    instancer = bpy.data.objects.new("Instancer", None)
    instancer.instance_type = "COLLECTION"
    instancer.instance_collection = bpy.data.collections.new("Model")
    instancer.instance_collection.objects.link(cube)
    instancer.location.x = -3
    instancer.keyframe_insert("location")
    instancer.location.x = 0
    stage.collection.objects.link(instancer)
    bpy.ops.object.light_add(type="AREA", location=(3, 0, 2))
    bpy.context.object.is_shadow_catcher = True
    bpy.ops.mesh.primitive_cube_add(location=(4, 0, 3))
    bpy.context.object.is_shadow_catcher = True
    bpy.context.object.visible_camera = False
    update(stage)
    expected = render(tmp_path / "a.png")
    assert np.abs(expected - CLEAN)[:, :30].max() > 60
    by_block = (quick_composite(stage) - expected).reshape(16, 4, 24, 4, 3).mean((1, 3))
    assert np.abs(by_block).max() < 15


RENDER = """
import sys, bpy
from contextlib import nullcontext
from pano_extrapolate.blender import avoid_hanging_at_exit
from pano_extrapolate.interrupts import exit_soon_after_interrupt
from pano_extrapolate.scene.render import render_passes
scene = bpy.context.scene
scene.render.engine, scene.render.resolution_percentage = "CYCLES", 10
scene.cycles.use_adaptive_sampling = scene.cycles.use_denoising = False
scene.cycles.samples, scene.cycles.time_limit = 1_000_000, float(sys.argv[1])
bpy.app.handlers.render_pre.append(lambda *_: print("started", file=sys.stderr, flush=True))
try:
    with exit_soon_after_interrupt() if scene.cycles.time_limit > 10 else nullcontext():
        render_passes(scene)
except KeyboardInterrupt:
    avoid_hanging_at_exit(130)
    sys.exit(130)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
@pytest.mark.parametrize("seconds", [3, 300], ids=["in a script", "in the command"])
def test_ctrl_c_during_a_render_is_not_swallowed(tmp_path, seconds):
    with subprocess.Popen(
        [sys.executable, "-c", RENDER, str(seconds)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert "started\n" in iter(child.stderr.readline, "")
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            assert child.wait(60) == 130 and "Traceback" not in child.stderr.read()
        finally:
            child.kill()
    assert not list(tmp_path.glob("tmp*"))

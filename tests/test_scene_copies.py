"""Scenes never change each other."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from helpers import buttons, render
from rigging import add_box, build, environment, reopen, states

from pano_extrapolate.interface import live
from pano_extrapolate.scene.edits import find_edits
from pano_extrapolate.scene.owned import Owned, has_rig, part_of, parts_of

KINDS = ["FULL_COPY", "LINK_COPY", "EMPTY"]


def copy_scene(kind):
    bpy.ops.scene.new(type=kind)
    return bpy.context.scene


def looks(scene):
    shown = {obj: (obj.hide_render, obj.location[:]) for obj in scene.objects}
    return states(scene), shown, scene.camera, scene.world


@pytest.mark.parametrize("kind", KINDS)
def test_working_in_a_copy_leaves_the_first_scene_alone(scene, shot, kind):
    build(scene, environment(shot))
    buttons.add_probes()
    add_box((0, 4, 0))
    before = looks(scene)
    copy = copy_scene(kind)
    assert not set(parts_of(scene).values()) & set(parts_of(copy).values())
    assert not find_edits(Owned(copy))
    copy.pano_extrapolate.exposure = 2
    copy.pano_extrapolate.hfov = 0.5
    part_of(copy, "Key Light").data.energy = 99
    build(copy, environment(shot, height=3, hfov_deg=40))
    build(copy, replace(environment(shot), plate_id="another"))
    assert looks(scene) == before and copy.camera == part_of(copy, "Camera")
    buttons.remove_rig()
    assert looks(scene) == before and not has_rig(copy)
    lamps = [obj.hide_render for obj in copy.objects if obj.type == "LIGHT"]
    assert lamps == ([] if kind == "EMPTY" else [False])


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_uses_nothing_of_the_first_rig(scene, shot, kind, tmp_path):
    """Even where the copy was made without the add-on, and the rig lies in a shared collection."""
    build(scene, environment(shot))
    bpy.data.collections["Collection"].children.link(part_of(scene, "Extrapolate"))
    scene.collection.children.unlink(part_of(scene, "Extrapolate"))
    live.unregister()
    copy = copy_scene(kind)
    live.register()
    build(scene, environment(shot, height=2))
    first = set(parts_of(scene).values())
    users = set().union(*bpy.data.user_map(subset=first).values())
    assert users <= first | {scene, bpy.data.collections["Collection"]}
    assert first.isdisjoint(copy.objects) and part_of(copy, "Camera").location.z < 2
    reopen(tmp_path / "a.blend")
    assert all(not find_edits(Owned(each)) for each in bpy.data.scenes)


@pytest.mark.slow
def test_a_linked_copy_renders_as_the_first_did_whatever_happens_there(scene, shot, tmp_path):
    build(scene, environment(shot))
    buttons.add_probes()
    scene.render.resolution_percentage = 40
    expected = render(tmp_path / "a.png")
    copy = copy_scene("LINK_COPY")
    scene.pano_extrapolate.exposure = -3
    bpy.context.window.scene = scene
    buttons.remove_rig()
    bpy.context.window.scene = copy
    assert np.abs(render(tmp_path / "b.png") - expected).mean() < 0.5


def test_a_press_leaves_the_lamps_of_a_linked_scene_on(scene, shot):
    hidden = bpy.data.collections.new("Hidden")
    bpy.data.collections["Collection"].children.link(hidden)
    bpy.context.view_layer.layer_collection.children[0].children[0].exclude = True
    copy = copy_scene("LINK_COPY")
    build(copy, environment(shot))
    assert not scene.objects["Light"].hide_render and "Light" not in copy.objects
    assert copy.objects["Light.001"].hide_render and "Cube" in copy.objects
    assert copy.view_layers[0].layer_collection.children[0].children["Hidden"].exclude


def test_a_copy_has_the_first_scenes_unsaved_paint(scene, shot):
    build(scene, environment(shot))
    part_of(scene, "Ambient").pixels[:4] = (7, 0, 0, 1)
    copy = copy_scene("FULL_COPY")
    build(copy, environment(shot))
    assert part_of(copy, "Ambient").pixels[0] == 7

"""An edit is never discarded silently."""

import shutil
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from helpers import buttons, press, snapshot
from pano_extrapolate.core.environment.description import DOME_STEPS, GROUND_LIGHT_STEPS
from rigging import add_box, build, environment, node_of, reopen, state, states

from pano_extrapolate.scene.edits import EditGuard, find_edits
from pano_extrapolate.scene.owned import RECORD, Owned, held_roles, is_baked, kept_names, part_of
from pano_extrapolate.scene.rig import aim_camera, preview_surroundings

DATA = Path(__file__).parent / "data"


def move_vertex(mesh):
    mesh.vertices[0].co.z += 1


def paint(image):
    image.pixels[:4] = (7, 0, 0, 1)


def paint_and_pack(image):
    paint(image)
    image.pack()


def brighten(world):
    node_of(world, "BACKGROUND").inputs["Strength"].default_value = 3


def animate(world):
    node_of(world, "BACKGROUND").inputs["Strength"].keyframe_insert("default_value")


def replace_material(mesh):
    mesh.materials[0] = bpy.data.materials.new("Mine")


def setting(name, value):
    return lambda part: setattr(part, name, value)


EDITS = {
    "vertex": ("Set Data", move_vertex),
    "slot": ("Set Data", replace_material),
    "uv map": ("Skirts Data", lambda mesh: mesh.uv_layers.new()),
    "new node": ("Ground", lambda material: material.node_tree.nodes.new("ShaderNodeTexNoise")),
    "cut link": ("Upright", lambda each: each.node_tree.links.remove(each.node_tree.links[0])),
    "value": ("World", brighten),
    "keyframe": ("World", animate),
    "muted node": (
        "Surroundings",
        lambda group: setattr(node_of(group, "TEX_ENVIRONMENT"), "mute", True),
    ),
    "pixels": ("Ambient", paint),
    "packed pixels": ("Ambient", paint_and_pack),
    "camera": ("Camera", setting("location", (1, 2, 3))),
    "lens": ("Camera Data", setting("lens", 99)),
    "flag": ("Set", setting("is_shadow_catcher", False)),
}


@pytest.fixture
def rigged(scene, shot):
    build(scene, environment(shot))
    return scene


def test_an_unedited_rig_holds_nothing_back(rigged, shot, tmp_path):
    buttons.add_probes()
    part_of(rigged, "Ground").name = "Renamed"
    node_of(part_of(rigged, "World"), "BACKGROUND").location.x += 100
    bpy.context.view_layer.objects.active = part_of(rigged, "Set")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="INVERT")
    aim_camera(rigged, 50, 5, 0, 2)
    build(rigged, environment(shot, height=2))
    scene = reopen(tmp_path / "a.blend")
    assert not find_edits(Owned(scene)) and not held_roles(scene) and not kept_names(scene)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_held_back_until_a_rebuild_which_keeps_it(rigged, shot, name):
    role, edit = EDITS[name]
    built = states(rigged)
    part = part_of(rigged, role)
    edit(part)
    edited = state(part)
    before = snapshot(rigged)
    for _ in range(2):
        build(rigged, environment(shot))
        assert part_of(rigged, role) == part and state(part) == edited
        assert held_roles(rigged) == [role] and list(find_edits(Owned(rigged))) == [role]
    assert snapshot(rigged) == before

    build(rigged, environment(shot), rebuild=[role])
    assert state(part_of(rigged, role)) == built[role][1] and not held_roles(rigged)
    assert part_of(rigged, role).name == f"Pano {role}" and not find_edits(Owned(rigged))
    assert rigged.world == part_of(rigged, "World") and rigged.camera == part_of(rigged, "Camera")
    (kept,) = (each for each in bpy.data.user_map() if each.name in kept_names(rigged))
    assert kept.use_fake_user
    assert kept.pixels[0] == 7 if role == "Ambient" else state(kept) == edited


def test_the_rest_of_the_rig_follows_round_a_held_part(rigged, shot):
    brighten(part_of(rigged, "World"))
    part_of(rigged, "Camera Data").lens = 99
    build(rigged, environment(shot, height=3))
    assert rigged.camera.location.z == pytest.approx(3) and rigged.camera.data.lens == 99
    assert part_of(rigged, "Set Data").vertices[0].co.x == pytest.approx(-27)
    assert node_of(rigged.world, "TEX_ENVIRONMENT").image == part_of(rigged, "Ambient")


def test_what_no_builder_writes_stays_without_a_notice(rigged, shot):
    rigged.camera.data.passepartout_alpha = 1
    rigged.camera.data.background_images[0].alpha = 0.5
    surfaces = part_of(rigged, "Set")
    surfaces.modifiers.new("Mine", "SMOOTH")
    surfaces.display_type = "WIRE"
    build(rigged, environment(shot, height=2))
    assert not held_roles(rigged) and surfaces.modifiers and surfaces.display_type == "WIRE"
    assert rigged.camera.data.background_images[0].alpha == 0.5


def test_an_edit_still_open_in_edit_mode_is_kept(rigged, shot):
    bpy.context.view_layer.objects.active = part_of(rigged, "Set")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.subdivide()
    build(rigged, environment(shot))
    assert len(part_of(rigged, "Set").data.polygons) == 24 and held_roles(rigged) == ["Set Data"]


def test_the_sets_uvs_stay_as_the_artist_laid_them_out(rigged, shot):
    part_of(rigged, "Set Data").uv_layers[0].uv[0].vector = (3, 3)
    build(rigged, environment(shot))
    assert part_of(rigged, "Set").data.uv_layers[0].uv[0].vector.x == 3


def test_a_mesh_put_in_the_sets_place_is_not_overwritten(rigged, shot):
    mine = part_of(rigged, "Set").data = bpy.data.meshes["Cube"]
    build(rigged, environment(shot))
    assert part_of(rigged, "Set").data == mine and len(mine.polygons) == 6


def test_previews_and_drags_leave_edits_alone(rigged, shot):
    paint(part_of(rigged, "Ambient"))
    rigged.camera.data.lens = 99
    preview_surroundings(rigged, environment(shot).folder)
    aim_camera(rigged, 50, 0, 0, 2)
    assert part_of(rigged, "Ambient").pixels[0] == 7 and rigged.camera.data.lens == 99
    assert sorted(held_roles(rigged)) == ["Ambient", "Camera Data"]


def test_a_new_photo_sets_edited_parts_aside(rigged, shot, tmp_path):
    paint(part_of(rigged, "Ambient"))
    move_vertex(part_of(rigged, "Set Data"))
    build(rigged, replace(environment(shot), plate_id="another"))
    scene = reopen(tmp_path / "a.blend")
    assert not held_roles(scene) and len(kept_names(scene)) == 2
    assert bpy.data.images["Pano Ambient (edited)"].pixels[0] == 7
    assert bpy.data.meshes["Pano Set Data (edited)"].vertices[0].co.z == 1


def test_a_world_that_the_artist_switched_to_is_not_lost(rigged, shot, tmp_path):
    rigged.world = bpy.data.worlds.new("Mine")
    build(rigged, environment(shot))
    assert reopen(tmp_path / "a.blend").world.name == "Pano World" and "Mine" in bpy.data.worlds


def test_a_baked_rig_is_guarded_and_copied_too(scene, shot):
    still = environment(shot)
    for name in (DOME_STEPS, GROUND_LIGHT_STEPS):
        shutil.copy(still.panorama, still.folder / name)
    baked = replace(still, blends=(0, 1), lights=(replace(still.lights[0], gains=(1, 2)),))
    frames = {1: 0, 9: 1}
    build(scene, baked, frames=frames)
    scene.frame_set(5)
    bpy.ops.scene.new(type="LINK_COPY")
    copy = bpy.context.scene
    assert not find_edits(Owned(scene)) and not find_edits(Owned(copy))
    (driver,) = part_of(copy, "Key Light Data").animation_data.drivers
    assert driver.driver.variables[0].targets[0].id == part_of(copy, "Surroundings")
    preview_surroundings(copy, still.folder)
    assert is_baked(scene) and not is_baked(copy) and not find_edits(Owned(copy))

    group = part_of(scene, "Surroundings")
    group.nodes.new("ShaderNodeTexNoise")
    edited = state(group)
    for source, choices in ((baked, {"frames": frames}), (still, {})):
        build(scene, source, **choices)
        assert held_roles(scene) == ["Surroundings"] and state(group) == edited


def test_a_part_of_any_new_role_is_guarded(rigged):
    def builder(energy):
        with EditGuard(rigged) as owned:
            lamp = owned.object("Window", lambda name: bpy.data.lights.new(name, "AREA")).data
            lamp.energy = lamp.size = energy
        return lamp

    builder(5).energy = 50
    lamp = builder(7)
    assert (lamp.energy, lamp.size) == (50, 7) and held_roles(rigged) == ["Window Data"]
    with EditGuard(rigged) as owned:
        owned.discard("Window")
        owned.discard("Window Data")
    assert bpy.data.lights["Pano Window Data (edited)"].energy == 50


def test_a_failed_build_loses_no_edit(rigged):
    mesh = part_of(rigged, "Set Data")
    move_vertex(mesh)
    with pytest.raises(MemoryError), EditGuard(rigged, afresh=True) as owned:
        owned.object("Set", bpy.data.meshes.new)
        raise MemoryError
    assert part_of(rigged, "Set").data == part_of(rigged, "Set Data") == mesh


@pytest.mark.slow
def test_the_buttons_hold_back_and_rebuild(scene, street):
    press(street)
    move_vertex(part_of(scene, "Set Data"))
    panorama = state(part_of(scene, "Ambient"))
    scene.pano_extrapolate.seed = 3
    press(street)
    assert held_roles(scene) == ["Set Data"] and state(part_of(scene, "Ambient")) != panorama
    with pytest.raises(RuntimeError, match="World is not held back"):
        buttons.rebuild_part(role="World")
    assert buttons.rebuild_part() == {"FINISHED"}
    assert not held_roles(scene) and kept_names(scene) == ["Pano Set Data (edited)"]


PROBE_EDITS = {
    "name": setting("name", "Mine"),
    "mesh": lambda probe: move_vertex(probe.data),
    "scale": setting("scale", (1, 2, 3)),
    "modifier": lambda probe: probe.modifiers.new("Mine", "SMOOTH"),
    "finish": lambda probe: probe.active_material.node_tree.nodes.new("ShaderNodeTexNoise"),
}


@pytest.mark.parametrize("button", ["add_probes", "remove_rig"])
@pytest.mark.parametrize("name", PROBE_EDITS)
def test_an_edited_probe_becomes_the_artists(rigged, name, button):
    buttons.add_probes()
    probe = part_of(rigged, "Chrome Ball")
    part_of(rigged, "Grey Ball").location.x += 1
    PROBE_EDITS[name](probe)
    parts = probe, probe.data, probe.active_material
    edited = list(map(state, parts))
    getattr(buttons, button)()
    assert probe in rigged.objects.values() and list(map(state, parts)) == edited
    assert sum("Grey" in obj.name for obj in bpy.data.objects) == (button == "add_probes")


def test_removing_the_rig_leaves_what_hangs_from_it_in_place(rigged):
    child, follower = add_box((0, 0, 0)), add_box((0, 0, 0))
    child.parent = rigged.camera
    follower.constraints.new("COPY_LOCATION").target = part_of(rigged, "Key Light")
    bpy.context.view_layer.update()
    places = np.array([child.matrix_world, follower.matrix_world])
    buttons.remove_rig()
    assert np.allclose([child.matrix_world, follower.matrix_world], places, atol=1e-5)
    assert "Pano Camera" not in bpy.data.objects and rigged.objects["Pano Key Light"].hide_render


def test_removing_the_rig_keeps_edited_parts_in_the_file(rigged, tmp_path):
    brighten(rigged.world)
    move_vertex(part_of(rigged, "Set Data"))
    buttons.remove_rig()
    scene = reopen(tmp_path / "a.blend")
    assert sorted(scene.objects.keys()) == ["Camera", "Cube", "Light"]
    assert (
        node_of(bpy.data.worlds["Pano World (edited)"], "BACKGROUND").inputs[1].default_value == 3
    )
    assert bpy.data.meshes["Pano Set Data (edited)"].vertices[0].co.z == 1


@pytest.fixture
def old(scene, tmp_path):
    """Saved by 0.3.0, from Blender's default scene, with probes and a set of four faces."""
    bpy.ops.wm.open_mainfile(filepath=shutil.copy(DATA / "rig_0.3.0.blend", tmp_path))
    bpy.context.scene[RECORD]["plate_id"] = "street"
    return bpy.context.scene


def test_an_unedited_rig_of_version_1_follows_and_comes_off(old, shot):
    before = states(old)
    assert not find_edits(Owned(old)) and states(old) == before
    build(old, environment(shot, height=2))
    assert not held_roles(old) and old.camera.location.z == pytest.approx(2)
    buttons.remove_rig()
    assert sorted(old.objects.keys()) == ["Camera", "Cube", "Light"]


@pytest.mark.parametrize("name", EDITS)
def test_a_rig_of_version_1_loses_no_edit(old, shot, name):
    """Its meshes and saved pixels cannot be checked, so those are copied."""
    role, edit = EDITS[name]
    part = part_of(old, role)
    edit(part)
    edited = state(part)
    build(old, environment(shot), keep_render_settings=True)
    if name == "vertex":
        assert bpy.data.meshes["Pano Set Data (old)"].vertices[0].co.z == 1
    elif name == "packed pixels":
        assert bpy.data.images["Pano Ambient (old)"].pixels[0] == 7
    else:
        assert held_roles(old) == [role] and state(part).content == edited.content


@pytest.mark.parametrize("name", PROBE_EDITS)
def test_an_edited_probe_of_version_1_stays(old, name):
    PROBE_EDITS[name](part_of(old, "Chrome Ball"))
    buttons.remove_rig()
    assert len(old.objects) == 4

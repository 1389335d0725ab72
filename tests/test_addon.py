import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from demo_plate import bundled_panorama
from helpers import buttons, cameras, codes, press, render, snapshot
from hypothesis import given
from mathutils import Vector
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.imaging.colour import auto_exposure
from pano_extrapolate.core.io.files import write_picture
from pano_extrapolate.core.options import Options
from pano_extrapolate.core.plate import read_plate

from pano_extrapolate import addon
from pano_extrapolate.interface.job import Job
from pano_extrapolate.scene.camera import match_camera, set_resolution
from pano_extrapolate.scene.inputs import image_file, with_scene_camera
from pano_extrapolate.scene.owned import RECORD, has_rig, part_of
from pano_extrapolate.scene.placing import drop
from pano_extrapolate.worker.client import worker


@pytest.mark.slow
def test_the_render_of_an_empty_rig_is_the_plate(scene, street, tmp_path):
    press(street)
    assert np.abs(render(tmp_path / "a.png") - codes(street)).max() <= 1


def test_an_empty_scene_works(scene, street, shot):
    bpy.ops.wm.read_homefile(use_empty=True)
    press(street)
    assert bpy.context.scene.camera.data.angle_x == pytest.approx(
        np.radians(shot.camera.hfov_deg), abs=0.01
    )


@pytest.mark.slow
def test_a_second_press_from_edit_mode_updates_in_place(scene, street):
    press(street)
    part_of(scene, "Camera").name = "Renamed"
    before, old = snapshot(scene), part_of(scene, "Ambient").packed_file.data
    scene.pano_extrapolate.label = "forest"
    bpy.context.view_layer.objects.active = part_of(scene, "Set")
    bpy.ops.object.mode_set(mode="EDIT")
    press(street)
    assert snapshot(scene) == before and part_of(scene, "Ambient").packed_file.data != old


@pytest.mark.slow
def test_removing_the_rig_restores_the_artists_scene_after_a_reload(scene, street, tmp_path):
    scene.view_settings.look, scene.view_settings.exposure = "AgX - Punchy", 1.5
    bpy.data.objects["Light"].hide_viewport = True
    if bpy.app.version < (5, 0):
        scene.use_nodes = True
    else:
        scene.compositing_node_group = bpy.data.node_groups.new("Mine", "CompositorNodeTree")
    before = repr(snapshot(scene))
    press(street)
    buttons.add_probes()
    bpy.ops.wm.save_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    buttons.remove_rig()
    assert repr(snapshot(bpy.context.scene)) == before and not has_rig(bpy.context.scene)


def test_removing_the_rig_keeps_what_the_artist_made_from_it(scene, street):
    press(street)
    buttons.add_probes()
    mine = bpy.data.objects.new("Mine", part_of(scene, "Chrome Ball").data)
    part_of(scene, "Extrapolate").objects.link(mine)
    buttons.remove_rig()
    assert scene.objects["Mine"].data.materials[0] and "Pano Set" not in scene.objects


@pytest.mark.slow
def test_a_saved_file_renders_the_same_when_moved_and_without_the_add_on(scene, street, tmp_path):
    plate = shutil.copy(street, tmp_path)
    press(plate)
    buttons.add_probes()
    expected = render(tmp_path / "a.png")
    bpy.ops.wm.save_mainfile(filepath=str(tmp_path / "a.blend"))
    (tmp_path / "street.png").unlink()
    (tmp_path / "farm").mkdir()
    addon.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=shutil.move(tmp_path / "a.blend", tmp_path / "farm"))
        assert np.abs(render(tmp_path / "b.png") - expected).max() <= 1
    finally:
        addon.register()


def test_a_failure_names_its_cause_and_leaves_the_scene_alone(scene, tmp_path):
    before = snapshot(scene)
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(RuntimeError, match=r"empty\.jpg: the file is empty"):
        press(tmp_path / "empty.jpg")
    assert snapshot(scene) == before and buttons.extrapolate_environment.poll()


def test_a_message_in_blender_names_no_flag(scene, tmp_path):
    panorama = bundled_panorama("city")
    write_picture(tmp_path / "sphere.png", panorama * auto_exposure(panorama))
    with pytest.raises(RuntimeError, match="Give it as your own HDRI, with"):
        press(tmp_path / "sphere.png")


def test_a_killed_worker_is_reported_and_a_cancelled_one_leaves_nothing(scene, street):
    job = Job(scene, filepath=str(street))
    worker.process.child.kill()
    with pytest.raises(PanoError, match="killed"):
        worker.finished(wait=True)
    job.close()
    job = Job(scene, filepath=str(street))
    child = worker.process.child
    job.close()
    assert child.poll() is not None and not job.folder.exists() and not has_rig(scene)


@given(cameras)
def test_blenders_camera_matches_ours_to_the_pixel_and_back(camera):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    scene, camera = bpy.context.scene, replace(camera, yaw_deg=40)
    set_resolution(scene, camera.width, camera.height)
    match_camera(scene.camera, camera, (1, 2, 3))
    point = Vector(camera.rays()[5, 7]) + Vector((1, 2, 3))
    u, v, _ = world_to_camera_view(scene, scene.camera, point)
    assert (u * camera.width, (1 - v) * camera.height) == pytest.approx((7.5, 5.5), abs=0.02)
    held, anchor = with_scene_camera(Options(), scene)
    found = held.hfov, held.pitch, held.roll, held.shift_x, held.shift_y, held.camera_height
    wanted = camera.hfov_deg, camera.pitch_deg, camera.roll_deg, camera.shift_x, camera.shift_y, 3
    assert found == pytest.approx(wanted, abs=0.01)
    assert np.degrees(anchor.to_euler().z) == pytest.approx(-40, abs=0.01)


@pytest.mark.slow
def test_the_rig_is_built_round_a_matched_camera(scene, street, street_camera, tmp_path):
    own = scene.camera
    set_resolution(scene, street_camera.width, street_camera.height)
    match_camera(own, replace(street_camera, yaw_deg=70), (5, -3, 2))
    scene.pano_extrapolate.use_scene_camera = True
    press(street)
    press(street)
    buttons.add_probes()
    bpy.context.view_layer.update()
    assert np.allclose(scene.camera.matrix_world, own.matrix_world, atol=1e-4)
    assert (np.abs(render(tmp_path / "a.png") - codes(street)).mean(2) > 20).mean() > 0.02


def test_packed_and_generated_images_read_as_the_file_does(scene, street, tmp_path):
    packed = bpy.data.images.load(shutil.copy(street, tmp_path))
    packed.pack()
    generated = bpy.data.images.new("painted", *packed.size)
    generated.pixels = packed.pixels[:]
    (tmp_path / "street.png").unlink()
    for image in (packed, generated):
        assert np.array_equal(read_plate(image_file(image, tmp_path)).pixels, codes(street))
    scene.pano_extrapolate.image = generated
    press("")
    assert scene.render.resolution_x == 288


def test_a_dropped_object_touches_the_ground(scene, street, shot):
    press(street)
    cube = bpy.data.objects["Cube"]
    bpy.context.view_layer.update()
    drop(scene, [cube], scene.camera.location, Vector(shot.camera.rays()[170, 144]))
    assert cube.matrix_world.translation.z == pytest.approx(1, abs=1e-3)


def test_probes_come_down_to_uneven_ground(scene, street):
    press(street)
    scene[RECORD]["foot"][2] = scene[RECORD]["radius"]
    buttons.add_probes()
    assert part_of(scene, "Grey Ball").location.z == pytest.approx(
        scene[RECORD]["radius"], abs=1e-3
    )


@pytest.mark.slow
def test_exports_never_replace_each_other(scene, street, tmp_path):
    press(street)
    for _ in range(2):
        buttons.export_files(directory=str(tmp_path))
    assert sorted(path.parent.name for path in tmp_path.glob("*/mesh.ply")) == [
        "street",
        "street-2",
    ]
    assert all((tmp_path / "street" / name).is_file() for name in ("scene.usdz", "scene.glb"))


@pytest.mark.slow
def test_a_rig_from_the_first_release_renders_updates_and_comes_off(scene, street, tmp_path):
    """The file was saved by 0.1.0 from Blender's default scene, with the set's faces left out."""
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "data/rig_0.1.0.blend"))
    scene = bpy.context.scene
    assert np.abs(render(tmp_path / "old.png") - [200, 120, 60]).max() <= 1
    assert scene.pano_extrapolate.label == "forest"
    press(street)
    assert np.abs(render(tmp_path / "new.png") - codes(street)).max() <= 1
    buttons.remove_rig()
    assert sorted(scene.objects.keys()) == ["Camera", "Cube", "Light"]
    assert "EEVEE" in scene.render.engine and "Pano Plate" not in bpy.data.images
    assert scene.view_settings.view_transform == "AgX" and not scene.objects["Light"].hide_render


def test_a_file_loaded_during_a_job_is_left_alone(scene, street):
    job = Job(scene, filepath=str(street))
    bpy.ops.wm.read_homefile(use_empty=True)
    assert worker.finished(wait=True)
    with pytest.raises(PanoError, match="deleted during the job"):
        job.apply("ViewLayer")
    job.close()
    assert not has_rig(bpy.context.scene)


def test_a_rig_undone_during_a_job_is_not_half_rebuilt(scene, street):
    press(street)
    job = Job(scene)
    buttons.remove_rig()
    assert worker.finished(wait=True)
    with pytest.raises(PanoError, match="changed during the job"):
        job.apply("ViewLayer")
    job.close()
    assert not has_rig(scene)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_worker_has_no_socket_and_ends_with_its_input(scene, street):
    press(street)
    child = worker.process.child
    assert not [
        fd for fd in Path(f"/proc/{child.pid}/fd").iterdir() if "socket" in fd.readlink().name
    ]
    child.stdin.close()
    assert child.wait(60) == 0


ACES = """
import sys, bpy
from pano_extrapolate import addon, blender
addon.register()
scene = bpy.context.scene
bpy.data.objects["Cube"].hide_render, scene.cycles.samples = True, 1
bpy.ops.pano_extrapolate.extrapolate_environment(filepath=sys.argv[1])
scene.render.filepath = sys.argv[2]
bpy.ops.render.render(write_still=True)
print("view:", scene.view_settings.view_transform)
addon.unregister()
blender.avoid_hanging_at_exit(0)
"""


@pytest.mark.slow
def test_the_plate_survives_an_aces_configuration(shot, street, tmp_path):
    bpy.utils.expose_bundled_modules()
    import PyOpenColorIO

    assert shot.features
    config = PyOpenColorIO.Config.CreateFromBuiltinConfig(
        "studio-config-v2.1.0_aces-v1.3_ocio-v2.3"
    )
    (tmp_path / "aces.ocio").write_text(config.serialize(), encoding="utf-8")
    command = [sys.executable, "-c", ACES, street, tmp_path / "a.png"]
    environment = os.environ | {"OCIO": str(tmp_path / "aces.ocio")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "view: Un-tone-mapped" in done.stdout, done.stdout + done.stderr
    assert np.abs(codes(tmp_path / "a.png") - codes(street)).max() <= 1

import math
import time
from dataclasses import replace

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from demo_plate import bundled_panorama, bundled_view
from helpers import buttons, codes, press, render, snapshot
from pano_extrapolate.core.imaging.colour import to_srgb
from pano_extrapolate.core.io.files import read_exr_layers, write_exr, write_picture
from pano_extrapolate.core.lighting.key import total_light
from pano_extrapolate.core.plate import Plate
from pano_extrapolate.panels.overlay import guide_lines
from test_painting import paint

from pano_extrapolate import api
from pano_extrapolate.interface.live import follower
from pano_extrapolate.scene.compositor_tree import find_tree
from pano_extrapolate.scene.key_light import lamp_is_ahead
from pano_extrapolate.scene.owned import held_roles, is_baked, part_of
from pano_extrapolate.worker.client import worker

pytestmark = pytest.mark.slow  # each presses the button, and most follow an update or render


@pytest.fixture(scope="module")
def field(tmp_path_factory, street_camera):
    """A photo with a sun."""
    path = tmp_path_factory.mktemp("sunny") / "field.png"
    write_picture(path, bundled_view("sunrise", street_camera))
    return path


@pytest.fixture
def settings(scene, field):
    press(field)
    buttons.add_probes()
    return scene.pano_extrapolate


def dome():
    image = part_of(bpy.context.scene, "Ambient")
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels[::-1, :, :3]


def follow():
    """Do as Blender's timer would. Returns the width of each panorama that the world showed."""
    widths = [part_of(bpy.context.scene, "Ambient").size[0]]
    while (pause := follower.tick()) is not None:
        time.sleep(pause)
        widths.append(part_of(bpy.context.scene, "Ambient").size[0])
    return [width for width, last in zip(widths[1:], widths, strict=False) if width != last]


def test_the_slider_shows_a_preview_and_then_what_the_button_would(scene, settings, field):
    before = dome()
    scene.render.resolution_percentage = 50
    settings.to_label, settings.blend = "desert", 0.8
    assert follow() == [512, 1024] and not follower.error
    live = dome()
    assert scene.render.resolution_percentage == 50
    press(field)
    assert np.array_equal(live, dome()) and not np.allclose(live, before, rtol=0.1)


def test_a_drag_during_an_update_is_not_overwritten(scene, settings):
    settings.pitch = 0.1
    while not (follower.job and follower.job.task == "environment"):
        time.sleep(follower.tick())
    settings.pitch = -0.2
    assert scene.camera.rotation_euler.x == pytest.approx(math.pi / 2 - 0.2, abs=0.01)
    follow()
    assert settings.hold_pitch and settings.pitch == pytest.approx(-0.2) and not settings.hold_roll
    assert scene.camera.rotation_euler.x == pytest.approx(math.pi / 2 - 0.2, abs=0.01)


def test_an_undone_edit_takes_its_update_back(scene, settings):
    before = dome()
    settings.seed = 5
    follow()
    settings.live, settings.seed, settings.live = False, 0, True
    settings.is_behind = False  # an undo changes it in silence
    follower.start_over(scene)
    assert follow() == [512, 1024] and np.array_equal(dome(), before)


def test_a_failed_update_is_shown_and_a_loaded_file_stops_one(settings):
    settings.label = "forrest"
    assert follow() == [] and "Nearest: forest" in follower.error
    settings.label = "forest"
    follower.tick()
    bpy.ops.wm.read_homefile(use_empty=True)
    assert follower.tick() is None and not (follower.error or worker.activity or bpy.data.images)


def test_a_baked_blend_renders_each_end_as_a_still_would(scene, settings, field, tmp_path):
    with pytest.raises(RuntimeError, match="pick a label"):
        buttons.bake_blend()
    settings.label, settings.to_label, scene.frame_end = "forest", "snow field", 20
    for frame, settings.blend in ((20, 1), (1, 0)):
        settings.keyframe_insert("blend", frame=frame)
    assert buttons.bake_blend() == {"FINISHED"}
    settings.seed = 2
    baked = {}
    assert follow() == [] and is_baked(scene) and not (settings.is_behind or held_roles(scene))
    press(field)
    for frame in (1, 20):
        scene.frame_set(frame)
        baked[frame] = render(tmp_path / "a.png")
    change = np.abs(baked[1] - baked[20]).mean()
    scene.animation_data_clear()
    for frame, settings.blend in ((1, 0), (20, 1)):
        press(field)
        still = render(tmp_path / "a.png")  # it has a mesh of its own, so it is not quite the same
        assert np.abs(still - baked[frame]).mean() < 0.6 * np.abs(still - baked[21 - frame]).mean()
    assert change > 0.2 and "Pano Ambient Steps" not in bpy.data.images


def test_the_lamp_and_the_world_together_are_the_panorama(scene, settings, field):
    lamp = part_of(scene, "Key Light").data
    total = total_light(dome()) + lamp.energy * np.dot(lamp.color, [0.2126, 0.7152, 0.0722])
    panorama = api.open_shot(field, settings.options()).panorama
    in_the_open = replace(panorama, key_reach=1).radiance()
    assert total == pytest.approx(total_light(in_the_open), rel=1e-3)


def test_edits_to_the_lamp_and_the_compositor_outlast_a_press(scene, settings, field):
    lamp = part_of(scene, "Key Light")
    tree = find_tree(scene)
    heading, energy = lamp.rotation_euler.z, lamp.data.energy
    lamp.rotation_euler.z = heading + 1
    settings.label = "snow field"
    tree.nodes.new("CompositorNodeGlare")
    before = snapshot(scene)
    press(field)
    assert lamp.rotation_euler.z == pytest.approx(heading + 1) and lamp.data.energy != energy
    assert snapshot(scene)[3] == before[3]
    buttons.reset_key_light()
    assert lamp.rotation_euler.z == pytest.approx(heading)


def test_the_rig_follows_an_edit_to_the_lamp(scene, settings):
    part_of(scene, "Key Light").rotation_euler.z += 2
    bpy.context.view_layer.update()
    assert lamp_is_ahead(scene) and follow() == [512, 1024] and not lamp_is_ahead(scene)
    bpy.context.view_layer.update()
    assert not (settings.is_behind or held_roles(scene))


def test_the_shade_follows_a_painted_mask_and_a_turned_sun(scene, settings):
    def sheet_heading():
        x, y, _ = part_of(scene, "Shade Caster").data.polygons[0].center
        return math.atan2(x, -y)

    paint("Sunlit", [(0, 0), (288, 0), (288, 192), (0, 192)])
    follow()
    assert part_of(scene, "Shade Caster") is None
    paint("Sunlit", [(0, 120), (140, 120), (140, 192), (0, 192)], erase=True)
    part_of(scene, "Key Light").rotation_euler = (0.8, 0, 1)
    follow()
    assert not follower.error and sheet_heading() == pytest.approx(1, abs=0.01)


def test_grading_changes_the_objects_and_shadows_but_not_the_plate(settings, field, tmp_path):
    settings.layers_folder = str(tmp_path)
    settings.grain = settings.softness = settings.black_level = settings.roll_off = 0
    results = []
    for settings.exposure, settings.warmth, settings.shadow_strength in ((0, 0, 1), (-1, 0.5, 2)):
        picture = render(tmp_path / "a.png")
        results.append(read_exr_layers(tmp_path / "layers_0001.exr"))
    plain, graded = results
    gain = graded["objects"].sum((0, 1)) / plain["objects"].sum((0, 1))
    assert gain == pytest.approx([2**-0.5, 0.5, 2**-1.5, 1], rel=0.01)
    assert plain["shadows"].min() < 0.8
    assert np.allclose(graded["shadows"], plain["shadows"] ** 2, atol=0.01)
    assert np.abs(255 * to_srgb(graded["plate"][..., :3]) - codes(field)).max() < 1
    rebuilt = (
        graded["plate"] * graded["shadows"] * (1 - graded["objects"][..., 3:]) + graded["objects"]
    )
    assert np.abs(255 * to_srgb(rebuilt[..., :3]) - picture).mean() < 0.5


def test_the_fast_outdoor_light_looks_much_the_same_in_the_open(scene, settings, field, tmp_path):
    full = render(tmp_path / "a.png")
    settings.fast_outdoor = True
    press(field)
    assert not part_of(scene, "Set").visible_diffuse and part_of(scene, "Set").visible_glossy
    assert (
        np.abs(render(tmp_path / "a.png") - full).mean() < 0.3 * np.abs(full - codes(field)).mean()
    )


def test_my_own_hdri_lights_the_rig(settings, field, tmp_path):
    write_exr(tmp_path / "mine.exr", bundled_panorama("forest") * np.float32([0, 1, 0]))
    settings.label, settings.hdri = "desert", str(tmp_path / "mine.exr")
    press(field)
    assert dome()[:, :100].mean((0, 1)).nonzero()[0].tolist() == [1]


def test_the_drawn_horizon_is_the_cameras_and_the_grid_is_on_the_ground(scene, settings):
    settings.pitch = settings.roll = 0
    bpy.context.view_layer.update()
    lines = guide_lines(scene)
    assert world_to_camera_view(scene, scene.camera, lines["horizon"][7]).y == pytest.approx(
        0.5, 1e-3
    )
    assert {end.z for end in lines["grid"]} == {0} and lines["grid"][2].x - lines["grid"][0].x == 1


def test_a_reduced_render_has_no_black_edge(scene, tmp_path):
    Plate(np.full((200, 302, 3), 180, np.uint8)).write(tmp_path / "grey.png")
    press(tmp_path / "grey.png")
    for scene.render.resolution_percentage in (23, 39):
        assert np.abs(render(tmp_path / "small.png") - 180).max() <= 3

"""A clip in the rig, from the button and from the command."""

import shutil
from dataclasses import replace

import bpy
import cv2
import numpy as np
import pytest
from filming import FIRST, Take, yard
from helpers import buttons, codes, press, render, run, snapshot
from mathutils import Matrix
from pano_extrapolate.core.environment.description import Frame
from pano_extrapolate.core.environment.footage import ClipLink
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.io.files import write_json
from pano_extrapolate.core.plate import read_plate
from PIL import Image
from rigging import add_box, build, environment, node_of, pixel_of, reopen
from test_clips import CHART, COLOURS, STEP, encode, numbered, numbers_shown, sequence

from pano_extrapolate.outputs import clip_composite
from pano_extrapolate.scene.camera import lens_settings, match_camera
from pano_extrapolate.scene.camera_track import TRACK, track_curves
from pano_extrapolate.scene.clip_nodes import DECODING
from pano_extrapolate.scene.compositor_tree import find_tree
from pano_extrapolate.scene.owned import calibration_of, held_roles, part_of
from pano_extrapolate.scene.removal import remove_rig
from pano_extrapolate.scene.render import render_passes, temporarily
from pano_extrapolate.scene.shutter import timed_as_part

SMALL = Take.of(FIRST.resized(192), 4, turn=6, move=(0.1, 0.1, 0))


def with_clip(shot, path, frames=None, turn=90):
    """The street's result, as if its camera had moved through this clip."""
    source = environment(shot)
    link = ClipLink.of(read_plate(path, frames=frames))
    first = source.camera.resized(48, 32)
    take = Take.of(first, len(link.numbers), turn=turn, move=(1, 0, 0))
    posed = zip(take.cameras, (1.6 * take.positions).tolist(), strict=True)
    frames = tuple(Frame(*each) for each in posed)
    calibration = source.calibration | {"tracking": {"kind": "given", "shutter": 0.25}}
    return replace(source, clip=link, frames=frames, calibration=calibration)


def number_rendered(scene, frame, folder):
    scene.frame_set(frame)
    scene.cycles.samples = 1
    return round(np.median(render(folder / "render.png")) / STEP)


@pytest.mark.parametrize("kind", ["uneven movie", "sequence"])
def test_blender_shows_the_frames_that_were_tracked(scene, shot, tmp_path, kind):
    if kind == "sequence":
        path, frames = sequence(tmp_path, range(1001, 1009)), (1003, 1006)
    else:
        times = [4 * index for index in range(24) if index != 3]
        path = encode(tmp_path / "a.mp4", [numbered(time // 4) for time in times], times=times)
        frames = 3, 6
    build(scene, with_clip(shot, path, frames, turn=0))
    assert (scene.frame_start, scene.frame_end, scene.frame_current) == (*frames, frames[0])
    assert scene.render.fps == (24 if kind == "sequence" else 25)
    shown = [number_rendered(scene, frame, tmp_path) for frame in range(frames[0], frames[1] + 1)]
    assert shown == numbers_shown(read_plate(path, frames=frames).clip)


def test_blender_shows_a_phones_movie_upright_and_in_its_colours(scene, shot, tmp_path):
    path = encode(tmp_path / "a.mov", [CHART] * 2, "libx265", "yuv420p10le", turn=90, colorspace=1)
    build(scene, with_clip(shot, path, turn=0))
    scene.cycles.samples = 1
    shown = render(tmp_path / "render.png")[8::16, 12::24]
    assert np.abs(shown - np.rot90(COLOURS)).max() <= 4


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_blender_shows_an_hdr_movie_as_the_command_does(scene, shot, tmp_path, transfer):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    path = encode(tmp_path / "a.mov", [64 + CHART // 3] * 2, "libx265", "yuv420p10le", **tags)
    source = with_clip(shot, path, turn=0)
    for _ in range(2):
        build(scene, source)
    scene.cycles.samples = 1
    frame = read_plate(path).frame
    wanted = cv2.resize(to_bytes(frame.encoding.decode(frame.pixels)), (48, 32))
    assert np.abs(render(tmp_path / "render.png") - wanted)[4::8, 4::8].max() <= 4
    build(scene, replace(environment(shot), plate_id="another"))
    assert not part_of(scene, DECODING)
    assert node_of(find_tree(scene), "GROUP").inputs["Plate"].links[0].from_node.type == "IMAGE"


def test_objects_end_at_a_clips_letterbox(scene, shot, tmp_path):
    source = with_clip(shot, sequence(tmp_path, range(10, 13)), turn=0)
    first = np.zeros((32, 48, 4), np.uint8)
    first[8:-8] = 255
    Image.fromarray(first).save(tmp_path / "first.png")
    link = replace(source.clip, has_bars=True)
    build(scene, replace(source, clip=link, plate=tmp_path / "first.png"))
    scene.cycles.samples = 1
    empty = render(tmp_path / "render.png")
    add_box((0, 2, 0), size=3).data.materials.append(bpy.data.materials.new("White"))
    is_changed = np.abs(render(tmp_path / "render.png") - empty).max(2) > 2
    assert not is_changed[:7].any()
    assert is_changed[10:20].any()


def test_a_crop_is_exposed_when_its_lines_of_the_frame_are(scene, shot, tmp_path):
    source = with_clip(shot, sequence(tmp_path, range(1, 4)), turn=40)
    tracking = {"kind": "given", "shutter": 0.0, "readout": 0.8}
    build(scene, replace(source, calibration=source.calibration | {"tracking": tracking}))
    scene.frame_set(2)
    camera = source.frames[1].camera
    spot = source.frames[1].position + 2 * camera.unproject(np.float32([24]), np.float32([4]))[0]
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.15, location=spot)
    scene.render.use_compositing = False

    def column_in(part):
        with (
            timed_as_part(scene, part),
            temporarily([scene.camera.data], **lens_settings(part)),
            temporarily([scene.render], resolution_y=part.height),
        ):
            cover = render_passes(scene)["Combined"][..., 3].sum(0)
        return np.average(np.arange(len(cover)) + 0.5, weights=cover)

    assert column_in(camera) > 24 + 2  # the top is early, when the camera has not yet turned
    assert column_in(camera.cropped(0, 0, 48, 12)) == pytest.approx(column_in(camera), abs=0.3)


def test_the_camera_follows_the_track_and_all_is_given_back(scene, shot, tmp_path):
    before = snapshot(scene), scene.frame_start, scene.frame_end, scene.render.use_motion_blur
    source = with_clip(shot, sequence(tmp_path, range(301, 307)), turn=400)
    build(scene, source)
    for number, frame in zip(source.clip.numbers, source.frames, strict=True):
        scene.frame_set(number)
        ray = frame.camera.unproject(np.float32([10]), np.float32([25]))[0]
        assert pixel_of(scene, frame.position + 3 * ray) == pytest.approx((10, 25), abs=0.01)
    assert (scene.render.use_motion_blur, scene.render.motion_blur_shutter) == (True, 0.25)
    assert [each.image.source for each in scene.camera.data.background_images] == ["SEQUENCE"]
    scene = reopen(tmp_path / "a.blend")
    build(scene, source)
    assert not held_roles(scene)
    assert part_of(scene, "Clip").filepath == "//shot_0301.png"
    assert remove_rig(scene) == []
    after = snapshot(scene), scene.frame_start, scene.frame_end, scene.render.use_motion_blur
    assert (after[0][0], *after[1:]) == (before[0][0], *before[1:])


def test_edited_keyframes_stay_and_a_still_takes_the_clip_away(scene, shot, tmp_path):
    source = with_clip(shot, sequence(tmp_path, range(1, 5)))
    build(scene, source)
    track_curves(part_of(scene, TRACK))[0].keyframe_points[2].co.y = 7
    build(scene, source)
    scene.frame_set(3)
    assert (scene.camera.location.x, held_roles(scene)) == (7, [TRACK])
    build(scene, replace(environment(shot), plate_id="another"))
    assert not (scene.camera.animation_data or part_of(scene, "Clip"))
    assert scene.camera.location.x == 0
    assert [each.image.source for each in scene.camera.data.background_images] == ["FILE"]


@pytest.fixture(scope="module")
def movie(tmp_path_factory):
    return SMALL.write(tmp_path_factory.mktemp("footage") / "take.mp4", yard())


@pytest.mark.slow
def test_an_artists_tracked_camera_and_movie_clip_are_kept(scene, movie):
    camera = scene.camera
    place = Matrix.Translation((3, -2, 0)) @ Matrix.Rotation(1, 4, "Z")
    for frame, lens, position in zip(range(11, 15), SMALL.cameras, SMALL.positions, strict=True):
        match_camera(camera, lens, 1.5 * position)
        camera.matrix_world = place @ camera.matrix_world
        camera.keyframe_insert("location", frame=frame)
        camera.keyframe_insert("rotation_euler", frame=frame)
    settings = scene.pano_extrapolate
    settings.movie_clip = bpy.data.movieclips.load(str(movie))
    settings.movie_clip.frame_start = 11
    settings.use_scene_camera = True
    scene.frame_set(13)
    assert buttons.extrapolate_environment() == {"FINISHED"}
    assert (scene.camera, scene.frame_start, scene.frame_end) == (camera, 11, 14)
    assert calibration_of(scene)["tracking"]["kind"] == "given"
    ours = part_of(scene, "Camera")
    assert np.allclose(ours.matrix_world, camera.matrix_world, atol=1e-4)
    assert camera.data.background_images[0].image_user.frame_start == 11
    remove_rig(scene)
    assert camera.animation_data.action
    assert not camera.data.background_images


@pytest.mark.slow
def test_one_press_tracks_a_movie(scene, movie):
    press(movie)
    assert calibration_of(scene)["tracking"]["error_px"] < 0.5
    scene.frame_set(4)
    assert scene.camera.location.xy.length > 0.05


@pytest.mark.slow
def test_the_command_resumes_and_its_folder_can_move(tmp_path, movie, monkeypatch):
    job = tmp_path / "job"
    job.mkdir()
    shutil.copy(movie, job)
    for number in range(1, 5):  # all is held out in the third frame
        Image.new("L", (192, 120), 255 * (number == 3)).save(job / f"matte_{number}.png")
    call = "composite", job / "take.mp4", "-o", job / "out", "--frames", 2, 4, "--width", 256
    call += "--samples", 2, "--holdout", job / "matte_#.png"
    saved = []

    def save_until_stopped(picture, plate, folder, stem):
        saved.append(stem)
        if len(saved) == 2:
            raise KeyboardInterrupt
        save(picture, plate, folder, stem)

    save = clip_composite.save_composite
    monkeypatch.setattr(clip_composite, "save_composite", save_until_stopped)
    assert (run(*call), run(*call)) == (130, 0)
    assert saved == ["0002", "0003", "0003", "0004"]

    folder = job.rename(tmp_path / "farm") / "out" / "take"
    plates = [each.pixels for each in read_plate(movie).clip.pictures([2, 3, 4])]
    made = [codes(path) for path in sorted((folder / "composite").iterdir())]
    changed = [(np.abs(a - b) > 20).mean() for a, b in zip(made, plates, strict=True)]
    assert changed[1] == 0 < 0.01 < min(changed[0], changed[2])
    assert read_plate(folder / "composite.mp4").clip.numbers == range(1, 4)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"))
    for frame, expected in zip((3, 4), made[1:], strict=True):
        bpy.context.scene.frame_set(frame)
        assert np.abs(render(tmp_path / "f12.png") - expected).mean() < 2.5


def test_a_bad_camera_path_is_named(tmp_path, movie, capsys):
    frames = [{"frame": 1, "position": [0, 0, 1]}]
    causes = {
        "no camera for frames 2 to 4": {"hfov_deg": 60, "frames": frames},
        "no camera.json": {"frames": 3},
    }
    for cause, content in causes.items():
        write_json(tmp_path / "path.json", content)
        assert run("calibrate", movie, "-o", tmp_path, "--camera-path", tmp_path / "path.json") == 1
        assert cause in capsys.readouterr().err

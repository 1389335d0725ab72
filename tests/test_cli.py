import json

import bpy
import numpy as np
import pytest
from helpers import codes, run
from pano_extrapolate.core.calibration.calibrate import Calibration
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.io.files import read_exr
from pano_extrapolate.core.pipeline import Shot
from pano_extrapolate.core.plate import Plate, read_plate
from pano_extrapolate.core.stages import stages_up_to
from PIL import Image
from PIL.ExifTags import IFD, Base

from pano_extrapolate import blender


@pytest.fixture(scope="module")
def composited(street, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert run("composite", street, "-o", out, "--width", 512, "--samples", 8) == 0
    return out / "street"


def test_each_stage_writes_its_files_and_those_before(street, tmp_path):
    expected = set()
    for stage in stages_up_to("reconstruct"):
        assert run(stage.name, street, "-o", tmp_path) == 0
        expected |= set(stage.files)
        assert {path.name for path in tmp_path.glob("street/[!.]*")} == expected
    camera = json.loads((tmp_path / "street/camera.json").read_text())
    assert (camera["format_version"], camera["width"], camera["height"]) == (1, 288, 192)
    assert set(camera["sources"]) == set(camera["uncertainty_deg"]) < set(camera)
    assert read_exr(tmp_path / "street/panorama.exr").shape == (1024, 2048, 3)
    assert read_exr(tmp_path / "street/distance.exr").shape == (256, 512)


@pytest.mark.slow
def test_the_probes_stand_in_the_photo_and_cast_shadows(composited, street):
    change = (codes(composited / "composite.png") - codes(street)).mean(2)
    bpy.ops.wm.open_mainfile(filepath=str(composited / "scene.blend"))
    ball = bpy.data.objects["Pano Chrome Ball"]
    assert ball.location.z == pytest.approx(ball.scale.z)
    assert (np.abs(change) > 20).mean() > 0.02
    assert np.abs(change[:30]).mean() < 1
    for probe in (obj for obj in bpy.data.objects if obj.name.endswith(("Ball", "Ring"))):
        probe.visible_camera = False
    bpy.context.scene.render.filepath = str(composited / "shadows.png")
    bpy.ops.render.render(write_still=True)
    assert ((codes(composited / "shadows.png") - codes(street)).mean(2) < -15).mean() > 0.005


@pytest.mark.slow
def test_the_saved_scene_renders_the_same_composite(composited):
    bpy.ops.wm.open_mainfile(filepath=str(composited / "scene.blend"))
    bpy.ops.render.render(write_still=True)
    difference = np.abs(codes(composited / "render.png") - codes(composited / "composite.png"))
    assert difference.mean() < 1 and np.percentile(difference, 99) < 12


@pytest.mark.slow
def test_a_scene_that_the_artist_saved_over_survives_another_run(tmp_path):
    Plate(np.zeros((8, 8, 3), np.uint8)).write(tmp_path / "a.png")
    call = "composite", tmp_path / "a.png", "-o", tmp_path, "--object", "none", "--width", 64
    assert run(*call) == run(*call) == 0 and len(list(tmp_path.glob("a/*.blend"))) == 1
    (tmp_path / "a/scene.blend").write_text("my work")
    assert run(*call) == 0 and (tmp_path / "a/scene-edited.blend").read_text() == "my work"


@pytest.mark.slow
def test_a_sixteen_bit_plate_keeps_its_depth(tmp_path):
    deep = np.random.default_rng(0).integers(0, 65536, (24, 32, 3), np.uint16)
    Plate(deep).write(tmp_path / "deep.png")
    assert run("composite", tmp_path / "deep.png", "-o", tmp_path, "--object", "none") == 0
    assert np.abs(read_plate(tmp_path / "deep/composite.png").pixels - deep.astype(int)).max() <= 1


@pytest.mark.slow
def test_the_mesh_opens_in_blender_with_its_colours(composited):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.ply_import(filepath=str(composited / "mesh.ply"))
    mesh = bpy.context.object.data
    header = (composited / "mesh.ply").read_bytes().partition(b"end_header")[0]
    assert f"element face {len(mesh.polygons)}\n".encode() in header
    assert len(mesh.polygons) > 5000 and len(mesh.color_attributes) == 1


def test_with_no_object_the_composite_is_the_upright_plate_without_its_tags(tmp_path, street):
    exif, upright = Image.Exif(), np.rot90(codes(street), -1).astype(np.uint8)
    exif[Base.Orientation], exif[Base.Artist] = 6, "a private name"
    exif.get_ifd(IFD.GPSInfo)[1] = "N"
    Image.open(street).save(tmp_path / "turned.png", exif=exif)
    assert run("composite", tmp_path / "turned.png", "-o", tmp_path, "--object", "none") == 0
    assert np.abs(codes(tmp_path / "turned/composite.png") - upright).max() <= 1
    for path in (tmp_path / "turned").iterdir():
        assert b"a private name" not in path.read_bytes()
    assert not Image.open(tmp_path / "turned/panorama.jpg").getexif()


@pytest.mark.parametrize("suffix", [".obj", ".glb", ".blend"])
@pytest.mark.slow
def test_a_users_model_is_stood_on_the_ground(tmp_path, street, suffix):
    model = str(tmp_path / f"monkey{suffix}")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_monkey_add(size=50, location=(9, 9, 9))
    save = {".obj": bpy.ops.wm.obj_export, ".glb": bpy.ops.export_scene.gltf}
    save.get(suffix, bpy.ops.wm.save_mainfile)(filepath=model)
    assert run("composite", street, "-o", tmp_path, "--object", model, "--samples", 1) == 0
    monkey = bpy.data.objects["Suzanne"]
    heights = [(monkey.matrix_world @ vertex.co).z for vertex in monkey.data.vertices]
    assert min(heights) == pytest.approx(0, abs=1e-4) and max(heights) < 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["calibrate", "--hfov", "200"], "hfov must be"),
        (["calibrate", "--pitch", "nan"], "pitch must be"),
        (["calibrate", "--label", "forest"], "unrecognized"),
        (["extrapolate", "--label", "forrest"], "forest"),
        (["extrapolate", "--blend", "0.5"], "blend needs"),
        (["extrapolate", "--width", "99999"], "width must be"),
        (["extrapolate", "--like", "nowhere.jpg"], "nowhere.jpg"),
        (["extrapolate", "--model", "nowhere"], "not a model folder"),
        (["extrapolate", "--hdri", "nowhere.exr"], "nowhere.exr"),
        (["extrapolate", "--hdri", "a.exr", "--label", "lawn"], "cannot be steered"),
        (["reconstruct", "--max-faces", "1"], "max faces must be"),
        (["reconstruct", "--camera-height", "0"], "camera height must be"),
        (["composite", "--object", "nowhere.obj"], "is no file"),
        (["composite", "--size", "2"], "--object"),
        (["composite", "--size", "big"], "size must be a number"),
        (["extrapolate", "--sunlit", "nowhere.png"], "nowhere.png"),
        (["composite", "--samples", "0"], "samples must be"),
    ],
)
def test_a_wrong_call_exits_2_and_writes_nothing(tmp_path, street, capsys, arguments, said):
    assert run(*arguments, street, "-o", tmp_path) == 2
    assert said in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_labels_are_listed_one_a_line(capsys):
    assert run("labels") == 0
    labels = capsys.readouterr().out.splitlines()
    assert len(labels) == 17 and "snow field" in labels


def test_a_missing_system_library_names_the_packages(tmp_path, street, capsys, monkeypatch):
    def fail(name):
        raise ImportError("libX11.so.6: cannot open shared object file")

    monkeypatch.setattr(blender, "import_module", fail)
    assert run("composite", street, "-o", tmp_path) == 2
    assert "apt-get install libx11-6 libxrender1" in capsys.readouterr().err


def test_the_cameras_doubts_are_printed_with_the_plates_name(tmp_path, street, capsys, monkeypatch):
    doubtful = Calibration(Camera(288, 192, 60), {}, {}, doubts=("It may be sideways.",))
    monkeypatch.setattr(Shot, "calibration", doubtful)
    assert run("calibrate", street, "-o", tmp_path) == 0
    assert f"{street}: warning: It may be sideways." in capsys.readouterr().err

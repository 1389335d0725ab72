import shutil

import numpy as np
import pytest
from helpers import run
from pano_extrapolate.core.io.files import read_exr
from pano_extrapolate.core.plate import Plate

from pano_extrapolate import api

SMALL = "--width", 128


def times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("[!.]*.*")}


def test_a_batch_outlives_a_bad_plate_and_keeps_namesakes_apart(tmp_path, street, capsys):
    photos = tmp_path / "photos"
    photos.mkdir()
    for name in ("a.PNG", "A.jpg", "a-2.png"):
        shutil.copy(street, photos / name)
    for name in ("._a.png", "Thumbs.db", "a.xmp", "broken.jpg"):
        (photos / name).write_text("junk")
    assert run("extrapolate", photos, "-o", tmp_path / "out", "--width", 256) == 1
    said = capsys.readouterr().err
    assert "broken.jpg: not a picture" in said and "3 done, 1 failed" in said and "4/4" in said
    assert run("extrapolate", street, "-o", tmp_path / "alone", "--width", 256) == 0
    alone = (tmp_path / "alone/street/panorama.exr").read_bytes()
    assert [path.read_bytes() for path in tmp_path.glob("out/*/panorama.exr")] == [alone] * 3


def test_a_batch_resumes_where_it_stopped(tmp_path, street, capsys):
    plates, out = [shutil.copy(street, tmp_path / f"{name}.png") for name in "ab"], tmp_path / "out"
    assert run("extrapolate", *plates, "-o", out, *SMALL) == 0
    before = times(out)
    (out / "b/panorama.jpg").unlink()
    assert run("extrapolate", *plates, "-o", out, *SMALL) == 0
    assert "2 done (1 already)" in capsys.readouterr().err
    remade = {path for path, time in times(out).items() if time != before[path]}
    assert remade == {out / "b/panorama.exr", out / "b/panorama.jpg"}


@pytest.mark.slow
def test_a_changed_option_plate_or_reference_is_never_answered_from_disk(tmp_path, street):
    plate, like = (shutil.copy(street, tmp_path / name) for name in ("a.png", "like.png"))

    def result(*options):
        assert run("extrapolate", plate, "-o", tmp_path, *SMALL, "--like", like, *options) == 0
        return (tmp_path / "a/panorama.exr").read_bytes()

    results = [result("--seed", 1), result()]
    for path in (like, plate):
        Plate(np.full((40, 60, 3), 90, np.uint8)).write(path)
        results.append(result())
    assert len(set(results)) == 4


def test_later_stages_are_set_aside_only_when_they_no_longer_fit(tmp_path, street):
    assert run("reconstruct", street, "-o", tmp_path, *SMALL) == 0
    folder, mesh = tmp_path / "street", (tmp_path / "street/mesh.ply").read_bytes()
    assert run("calibrate", street, "-o", tmp_path) == 0 and (folder / "mesh.ply").exists()
    (folder / "panorama.jpg").write_text("retouched")
    assert run("calibrate", street, "-o", tmp_path, "--hfov", 30) == 0
    assert {path.name for path in folder.glob("[!.]*")} == {"camera.json", "outdated"}
    assert (folder / "outdated/mesh.ply").read_bytes() == mesh
    assert (folder / "outdated/panorama-edited.jpg").read_text() == "retouched"


@pytest.mark.parametrize("interface", ["command", "API"])
def test_a_retouched_result_is_kept_and_our_own_are_replaced(tmp_path, street, interface):
    def write(seed):
        if interface == "command":
            assert run("extrapolate", street, "-o", tmp_path, *SMALL, "--seed", seed) == 0
        else:
            shot = api.open_shot(street, api.Options(width=128, seed=seed))
            api.write(shot, tmp_path / "street", "extrapolate")

    write(0)
    write(1)
    assert not list(tmp_path.rglob("*edited*"))
    (tmp_path / "street/panorama.exr").write_text("tripod painted out")
    write(1)
    assert [path.read_text() for path in tmp_path.rglob("*edited*")] == ["tripod painted out"]
    assert read_exr(tmp_path / "street/panorama.exr").shape == (64, 128, 3)


def test_a_namesake_in_a_later_run_gets_its_own_folder_and_a_moved_plate_keeps_its(
    tmp_path, street
):
    out, other = tmp_path / "out", tmp_path / "street.png"
    Plate(np.full((40, 60, 3), 90, np.uint8)).write(other)
    (tmp_path / "moved").mkdir()
    for plate in (street, other, shutil.copy(street, tmp_path / "moved"), other):
        assert run("calibrate", plate, "-o", out) == 0
    assert sorted(path.name for path in out.iterdir()) == ["street", "street-2"]

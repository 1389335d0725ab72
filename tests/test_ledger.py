"""Nothing in a results folder is lost: not to another run, another photo or a new release."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import run
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.io.files import digest, stamp
from pano_extrapolate.core.options import Options
from pano_extrapolate.core.stages import CALIBRATE, EXTRAPOLATE
from PIL import Image

from pano_extrapolate import api
from pano_extrapolate.cli.batch import Batch
from pano_extrapolate.cli.plates import Folders
from pano_extrapolate.outputs import keys
from pano_extrapolate.outputs.ledger import Ledger
from pano_extrapolate.outputs.ledger_file import FILE_NAME

HELD = "--hfov", "60", "--pitch", "0", "--roll", "0", "--shift", "0", "0"  # so no network runs
HELD_OPTIONS = Options(hfov=60, pitch=0, roll=0, shift_x=0, shift_y=0)
anything = st.recursive(
    st.none() | st.integers(-3, 1) | st.floats(max_value=1) | st.text("a./", max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["calibrate", "key", "origin", "files", ".."]), inner)
    ),
    max_leaves=8,
)


def photo(path, width):
    """Its width tells its results from another's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, width, 3), np.uint8)).save(path)
    return path


def widths(folder):
    return {
        path.relative_to(folder).as_posix(): json.loads(path.read_text())["width"]
        for path in folder.rglob("camera*.json")
    }


def contents(folder):
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_a_folder_that_another_run_takes_meanwhile_is_left_to_it(tmp_path):
    first, second = photo(tmp_path / "x/img.png", 40), photo(tmp_path / "y/img.png", 50)
    folders = Folders([second], tmp_path / "out")
    assert run("calibrate", first, "-o", tmp_path / "out", *HELD) == 0
    assert Batch(HELD_OPTIONS, "calibrate", api.runtime, print).run(folders) == {"done": 1}
    assert widths(tmp_path / "out") == {"img/camera.json": 40, "img-2/camera.json": 50}
    assert folders.of[second] == tmp_path / "out/img-2"


def test_a_run_waits_for_one_that_is_writing_in_its_folder(tmp_path):
    shot = api.open_shot(photo(tmp_path / "img.png", 40), HELD_OPTIONS)
    other = threading.Thread(target=api.write, args=(shot, tmp_path / "out", "calibrate"))
    with Ledger.locked(tmp_path / "out"):
        other.start()
        other.join(0.5)
        assert not contents(tmp_path / "out")
    other.join()
    assert widths(tmp_path / "out") == {"camera.json": 40}


@pytest.mark.slow
def test_runs_at_once_with_namesakes_all_keep_their_results(tmp_path):
    command = [sys.executable, "-m", "pano_extrapolate", "calibrate", "-o", tmp_path / "out", *HELD]
    plates = [photo(tmp_path / f"{width}/img.png", width) for width in (40, 50, 70)]
    runs = [subprocess.Popen([*command, plate]) for plate in plates]
    assert [each.wait() for each in runs] == [0, 0, 0]
    results = widths(tmp_path / "out")
    assert set(results) == {f"{name}/camera.json" for name in ("img", "img-2", "img-3")}
    assert sorted(results.values()) == [40, 50, 70]


@pytest.mark.parametrize("interface", ["command", "API"])
def test_each_photo_saved_at_one_path_keeps_its_results(tmp_path, interface):
    for width in (40, 50, 70):
        plate = photo(tmp_path / "img.png", width)
        if interface == "command":
            assert run("calibrate", plate, "-o", tmp_path, *HELD) == 0
        else:
            api.write(api.open_shot(plate, HELD_OPTIONS), tmp_path / "img", "calibrate")
    expected = {"camera.json": 70, "outdated/camera.json": 40, "outdated/camera-2.json": 50}
    assert widths(tmp_path / "img") == expected


def test_a_new_release_sets_the_old_results_aside(tmp_path, monkeypatch):
    plate = photo(tmp_path / "img.png", 40)
    assert run("calibrate", plate, "-o", tmp_path, *HELD) == 0
    monkeypatch.setattr(keys, "release", lambda: "the next")
    assert run("calibrate", plate, "-o", tmp_path, *HELD) == 0
    assert set(contents(tmp_path / "img")) == {"camera.json", "outdated/camera.json"}


def test_a_copy_of_the_results_is_up_to_date_and_holds_no_edits(tmp_path, capsys):
    plate = photo(tmp_path / "img.png", 40)
    assert run("calibrate", plate, "-o", tmp_path / "out", *HELD) == 0
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy")
    os.utime(copy / "img/camera.json", (0, 0))
    assert run("calibrate", plate, "-o", copy, *HELD) == 0
    assert "1 already" in capsys.readouterr().err
    assert run("calibrate", plate, "-o", copy, *HELD, "--hfov", 30) == 0
    assert set(contents(copy)) == {"img/camera.json"}


def test_an_edit_that_keeps_size_and_time_is_still_an_edit(tmp_path):
    plate = photo(tmp_path / "img.png", 40)
    assert run("calibrate", plate, "-o", tmp_path, *HELD) == 0
    camera = tmp_path / "img/camera.json"
    time = camera.stat().st_mtime_ns
    camera.write_text(camera.read_text().replace('"width": 40', '"width": 41'))
    os.utime(camera, ns=(time, time))
    assert run("calibrate", plate, "-o", tmp_path, *HELD) == 0
    assert widths(tmp_path / "img") == {"camera.json": 40, "camera-edited.json": 41}


@pytest.fixture
def version_1(tmp_path):
    """A plate, and its results with their ledger as release 0.3.0 wrote it."""
    plate = photo(tmp_path / "img.png", 40)
    folder = tmp_path / "out/img"
    folder.mkdir(parents=True)
    stages = []
    for stage in (CALIBRATE, EXTRAPOLATE):
        for name in stage.files:
            (folder / name).write_text(f"old {name}")
        stages.append([stage.name, "0" * 32, {name: stamp(folder / name) for name in stage.files}])
    place = hashlib.sha256(repr(plate.resolve()).encode()).hexdigest()[:32]
    (folder / FILE_NAME).write_text(json.dumps({"plate": [place, digest(plate)], "stages": stages}))
    return plate, folder


@pytest.mark.parametrize("is_copy", [False, True])
def test_the_results_of_a_version_1_ledger_move_to_outdated(version_1, is_copy):
    plate, folder = version_1
    old = contents(folder)
    for name in old if is_copy else ():
        os.utime(folder / name, (0, 0))
    assert run("calibrate", plate, "-o", folder.parent, *HELD) == 0
    assert contents(folder / "outdated") == old
    assert {path.name for path in folder.glob("[!.]*")} == {"camera.json", "outdated"}


def test_a_version_1_ledger_still_knows_edits_and_namesakes(version_1, tmp_path):
    plate, folder = version_1
    (folder / "camera.json").write_text("our camera.json")  # of the same size
    os.utime(folder / "camera.json", (0, 0))
    assert run("calibrate", photo(tmp_path / "y/img.png", 50), "-o", folder.parent, *HELD) == 0
    assert widths(folder.with_name("img-2")) == {"camera.json": 50}
    assert run("calibrate", plate, "-o", folder.parent, *HELD) == 0
    assert (folder / "camera-edited.json").read_text() == "our camera.json"


def test_the_results_of_a_later_release_are_left_alone(tmp_path, capsys):
    (tmp_path / "img").mkdir()
    (tmp_path / "img" / FILE_NAME).write_text('{"format_version": 99}')
    assert run("calibrate", photo(tmp_path / "img.png", 40), "-o", tmp_path, *HELD) == 1
    assert "later release" in capsys.readouterr().err and not contents(tmp_path / "img")


@pytest.mark.parametrize("stop", [KeyboardInterrupt, PanoError])
def test_a_stage_that_stops_halfway_changes_nothing(tmp_path, stop):
    with Ledger.locked(tmp_path) as ledger:
        with ledger.writing(EXTRAPOLATE, "old", "origin") as drafts:
            (drafts / "a").write_text("old")
        with pytest.raises(stop), ledger.writing(EXTRAPOLATE, "new", "origin") as drafts:
            (drafts / "a").write_text("new")
            raise stop
    assert contents(tmp_path) == {"a": b"old"}
    assert Ledger(tmp_path).holds(EXTRAPOLATE, "old")


def test_whatever_a_stage_writes_is_guarded_and_nothing_else_is_touched(tmp_path):
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames/1.png").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    with Ledger.locked(tmp_path) as ledger:
        for names in (["1.png", "2.png"], ["1.png"]):
            with ledger.writing(EXTRAPOLATE, "key", "origin") as drafts:
                (drafts / "frames").mkdir()
                for name in names:
                    (drafts / "frames" / name).write_text("made")
    assert contents(tmp_path) == {
        "notes.txt": b"mine",
        "frames/1-edited.png": b"mine",
        "frames/1.png": b"made",
        "outdated/frames/2.png": b"made",
    }


@given(st.sampled_from([1, 2]), anything, anything)
def test_a_damaged_ledger_only_means_that_work_is_done_again(
    tmp_path_factory, version, plate, stages
):
    folder = tmp_path_factory.mktemp("ledger")
    saved = {"format_version": version, "plate": plate, "stages": stages}
    (folder / FILE_NAME).write_text(json.dumps(saved))
    (folder / "camera.json").write_text("mine")
    with Ledger.locked(folder) as ledger:
        assert not ledger.holds(CALIBRATE, "key")
        with ledger.writing(CALIBRATE, "key", "origin") as drafts:
            (drafts / "camera.json").write_text("made")
    assert sorted(contents(folder).values()) == [b"made", b"mine"]


def test_a_folder_gives_every_picture_or_says_what_it_left_out(tmp_path, capsys):
    photos = tmp_path / "photos"
    picture = photo(photos / "deeper/a.jpg", 40)
    for name in ("b.jfif", "c.MPO", "d", "e.download"):
        shutil.copy(picture, photos / name)
    photo(photos / "f.tga", 40)
    for name in ("g.CR3", "notes.txt", "b.xmp", "Thumbs.db"):
        (photos / name).write_text("no picture")
    assert run("calibrate", photos, "-o", photos / "out", *HELD) == 1
    assert set(widths(photos / "out")) == {f"{name}/camera.json" for name in "bcdef"}
    said = capsys.readouterr().err
    assert "5 done, 1 failed" in said
    assert all(name in said for name in ("deeper", "g.CR3", "notes.txt"))
    assert not any(name in said for name in ("b.xmp", "Thumbs.db"))

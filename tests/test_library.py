import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from demo_plate import bundled_panorama
from helpers import run
from pano_extrapolate.core.errors import PanoError, UsageError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.imaging.colour import luminance, to_srgb
from pano_extrapolate.core.io.files import write_exr, write_picture
from pano_extrapolate.core.library.cache import CACHE_VARIABLE, thumbnail_path
from pano_extrapolate.core.library.index import index_library, open_library
from pano_extrapolate.core.library.listing import list_places
from pano_extrapolate.core.lighting.key import KeyLight, add_key

from pano_extrapolate.api import runtime

FILES = {"city": "town/city", "forest": "woods/forest", "interior": "room", "night": "night"}


def copy_of(folder, target, *names):
    """With the files' times, so that the index knows them."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, target / name)
    return target


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The street's own panorama is in it, turned by a quarter."""
    folder = tmp_path_factory.mktemp("hdris")
    for name, file in FILES.items():
        write_exr(
            folder / f"{file}.exr", np.roll(sphere.resize(bundled_panorama(name), 256), 128, 1)
        )
    (folder / "manifest.csv").write_text("File;Labels\nroom.exr;my_studio\n", "utf-8-sig")
    return folder


@pytest.fixture(scope="module")
def borrowing(shot, folder):
    return edit(shot, library=str(folder))


def edit(shot, **changes):
    return shot.edited(replace(shot.options, **changes))


def borrowed(shot):
    return [each.place for each in shot.sources.borrowed]


def test_a_plate_gets_the_place_that_it_is_of_turned_to_fit(borrowing, folder):
    (source,) = borrowing.sources.borrowed
    assert (source.place, source.mirrored) == ("town/city", False)
    assert source.turn_deg == pytest.approx(270, abs=12)
    assert "room" not in borrowing.sources.best_few
    assert thumbnail_path(folder, "town/city").read_bytes().startswith(b"\xff\xd8")


def test_the_plate_goes_back_in_unchanged(borrowing, shot):
    inside = shot.camera.inset(*shot.camera.project(sphere.directions(256))) > 0
    ours, without = (to_srgb(each.panorama.dome)[inside] for each in (borrowing, shot))
    assert np.abs(ours - without).max() < 0.03


def test_labels_like_place_and_blend_choose_among_the_places(borrowing, tmp_path):
    assert borrowed(edit(borrowing, label="My Studio")) == ["room"]
    assert borrowed(edit(borrowing, label="forest")) == ["woods/forest"]  # by the classifier
    assert borrowed(edit(borrowing, place="Forest.exr")) == ["woods/forest"]
    assert borrowed(edit(borrowing, label="woods", to_label="town")) == [
        "woods/forest",
        "town/city",
    ]
    write_picture(tmp_path / "like.jpg", borrowing.camera.view(bundled_panorama("forest")))
    assert borrowed(edit(borrowing, like=str(tmp_path / "like.jpg"))) == ["woods/forest"]


def test_a_seed_repeats_and_others_turn_a_place_another_way(borrowing):
    turns = [edit(borrowing, label="woods", width=64, seed=n).sources for n in (1, 1, 2, 3, 4)]
    assert turns[0] == turns[1] and len(set(turns)) > 1


def test_what_the_library_lacks_is_invented(shot, borrowing, folder, tmp_path):
    rooms = edit(shot, library=str(copy_of(folder, tmp_path, "room.exr")))
    assert not borrowed(rooms) and "no place of this kind" in rooms.sources.summary()
    assert np.array_equal(rooms.panorama.dome, shot.panorama.dome)
    assert not borrowed(edit(borrowing, label="snow field"))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"label": "wods"}, "Nearest: woods"), ({"place": "rom"}, "Nearest: room")],
)
def test_an_unknown_name_lists_the_nearest(borrowing, options, message):
    with pytest.raises(UsageError, match=message):
        borrowed(edit(borrowing, **options))


def test_a_borrowed_sun_is_left_behind_and_detail_follows_the_largest_copy(shot, tmp_path):
    sun = KeyLight(sphere.to_direction(np.float32(2), np.float32(0.6)), 0.3, np.full(3, 50, "f4"))
    small = add_key(sphere.resize(bundled_panorama("city"), 128), sun)
    write_exr(tmp_path / "city_1k.exr", small)
    large = sphere.resize(small, 1280)
    large[:, ::2] *= 0.5
    write_exr(tmp_path / "city_4k.exr", large, compress=False)
    dome = edit(shot, library=str(tmp_path), width=2560).panorama.dome
    levels = luminance(dome)
    assert levels.max() < 30 * np.median(levels[:500])
    darker, lighter = sorted(levels[:, start:400:2].mean() for start in (0, 1))
    assert darker < 0.7 * lighter


def test_the_index_notices_changes_and_nothing_else(folder, tmp_path, caplog):
    def indexed():
        return len(list(index_library(tmp_path, runtime)))

    def names():
        return [place.name for place in open_library(tmp_path, runtime).places]

    open_library(folder, runtime)
    copy_of(folder, tmp_path, "room.exr", "night.exr")
    assert indexed() == 0 and names() == ["night", "room"]
    write_picture(tmp_path / "texture.png", np.ones((8, 8, 3), np.float32))
    write_exr(tmp_path / "black.exr", np.zeros((8, 16, 3), np.float32))
    (tmp_path / "cut.exr").write_bytes((folder / "room.exr").read_bytes()[:5000])
    (tmp_path / "night.exr").unlink()
    os.utime(tmp_path / "room.exr", (1, 1))
    assert indexed() == 4 and indexed() == 0 and names() == ["room"]
    assert all(cause in caplog.text for cause in ("not a 2:1", "all black", "cut.exr"))
    assert len(list(tmp_path.iterdir())) == 4


def test_sizes_previews_hidden_files_and_links_make_no_extra_places(tmp_path):
    names = "a/Bay_4K.EXR a/Bay_1k.hdr a/Bay.jpg a/._Bay_1k.hdr .trash/old.exr a/notes.txt é.jpg"
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "gone.exr").symlink_to(tmp_path / "nowhere")
    bay, other = list_places(tmp_path)
    assert (bay.name, bay.labels, other.name) == ("a/Bay", ("a",), "é")
    assert [each.name for each in bay.copies] == ["a/Bay_1k.hdr", "a/Bay_4K.EXR"]


def test_a_library_that_cannot_serve_is_named(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="is no folder"):
        open_library(tmp_path / "missing", runtime)
    with pytest.raises(UsageError, match="holds no 2:1 panorama"):
        open_library(tmp_path, runtime)
    (tmp_path / "library-1.sqlite").write_text("no database")
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    with pytest.raises(PanoError, match=CACHE_VARIABLE):
        open_library(tmp_path, runtime)


def test_the_command_names_its_source_and_no_path(street, folder, tmp_path, capsys):
    assert run("extrapolate", street, "-o", tmp_path, "--width", 128, "--library", folder) == 0
    record = (tmp_path / "street/sources.json").read_text()
    assert json.loads(record)["borrowed"][0]["place"] == "town/city" and folder.name not in record
    assert "borrowed from town/city" in capsys.readouterr().err

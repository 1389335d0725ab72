"""Text files as people, Windows and spreadsheets save them."""

import unicodedata

import pytest
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.io.files import read_json
from pano_extrapolate.core.library.listing import list_places
from pano_extrapolate.core.training.library import find_panoramas

CLEAN = "file,labels,split\nquay.exr,promenade;night,train\nold/yard.exr,café,validation\n"
MANIFESTS = {
    "clean": CLEAN,
    "under a title": f"My HDRIs, 2026\n,,\n{CLEAN}",
    "with Excel's separator line": f"sep=,\n{CLEAN}",
    "with backslashes": CLEAN.replace("/", "\\"),
    "with commas between labels": CLEAN.replace("promenade;night", '"promenade, night"'),
    "with accents apart": unicodedata.normalize("NFD", CLEAN),
}


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("name", ["manifest.csv", "Manifest.CSV"])
@pytest.mark.parametrize("form", MANIFESTS)
def test_each_form_of_a_manifest_means_the_same(tmp_path, form, name):
    fill(tmp_path, "quay.exr", "old/yard.exr")
    (tmp_path / name).write_text(MANIFESTS[form], encoding="utf-8")
    (trained,) = find_panoramas([tmp_path])
    (held_out,) = find_panoramas([tmp_path], held_out=True)
    assert trained.labels == ("promenade", "night")
    assert (held_out.path, held_out.labels) == (tmp_path / "old/yard.exr", ("café",))
    assert [place.labels for place in list_places(tmp_path)] == [("café", "old"), trained.labels]


def test_a_file_keeps_its_labels_however_its_accents_are_stored(tmp_path):
    fill(tmp_path, unicodedata.normalize("NFD", "café.exr"))
    (tmp_path / "manifest.csv").write_text("file,labels\ncafé.exr,street\n", encoding="utf-8")
    assert [place.labels for place in list_places(tmp_path)] == [("street",)]


def test_training_takes_each_place_of_a_library_once(tmp_path):
    fill(tmp_path, "bay_1k.hdr", "bay_4k.exr", "bay_16k.exr", "bay.jpg")
    assert [entry.path.name for entry in find_panoramas([tmp_path])] == ["bay_4k.exr"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_in_any_unicode_encoding(tmp_path, encoding):
    (tmp_path / "notes.json").write_text('{"place": "café"}', encoding=encoding)
    assert read_json(tmp_path / "notes.json") == {"place": "café"}


@pytest.mark.parametrize(
    ("text", "cause"), [('{"sun": [NaN, 5]}', "NaN"), ("[1]", "object"), ('{"a": 1,}', "line 1")]
)
def test_faulty_json_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "notes.json").write_text(text)
    with pytest.raises(PanoError, match=rf"notes\.json.*{cause}"):
        read_json(tmp_path / "notes.json")

import time

import pytest
from filelock import FileLock
from helpers import run
from pano_extrapolate.core.errors import PanoError, UsageError
from pano_extrapolate.core.library.listing import list_places
from pano_extrapolate.core.library.poly_haven import download, plan_downloads
from poly_haven_server import poly_haven  # noqa: F401

FOREST = "/file/forest_1k.hdr"


@pytest.fixture(autouse=True)
def server(poly_haven):  # noqa: F811 - every test here is kept off the real host
    return poly_haven


def fill(folder, **choices):
    return list(download(plan_downloads(folder, **choices), folder))


def pictures(folder):
    return sorted(path.name for path in folder.glob("*.hdr"))


def test_the_command_states_the_size_and_downloads_only_when_agreed(server, tmp_path, capsys):
    folder = tmp_path / "hdris"
    assert run("library", folder) == 2
    said = capsys.readouterr().err
    assert "Powered by Poly Haven" in said and "2 HDRIs to download, 0.1 MB" in said
    assert not folder.exists() and not any(path in server.pictures for path, _ in server.requests)

    assert run("library", folder, "--yes") == 0
    assert "holds 2 places" in capsys.readouterr().err
    assert (folder / "forest_1k.hdr").read_bytes() == server.pictures[FOREST]
    assert all("PanoExtrapolate" in headers["User-Agent"] for _, headers in server.requests)

    server.requests.clear()
    assert run("library", folder, "--index-only") == 0 and not server.requests
    assert run("library", folder) == 0 and len(server.requests) == 1


def test_categories_become_labels_and_my_manifest_is_left_alone(server, tmp_path):
    server.assets["forest"]["categories"] += ["=HYPERLINK(1)"]
    mine = "file,labels\ncity_1k.hdr,home town\n"
    (tmp_path / "manifest.csv").write_text(mine)
    fill(tmp_path)
    city, forest = list_places(tmp_path)
    assert forest.labels == ("nature", "forests & woodland", "outdoor", "partly cloudy")
    assert city.labels == ("home town",) and (tmp_path / "manifest.csv").read_text() == mine


def test_a_larger_size_is_fetched_for_one_place_and_serves_wide_panoramas(tmp_path):
    fill(tmp_path, most=1)
    fill(tmp_path, size="2k", only=["Forests & Woodland"])
    (forest,) = list_places(tmp_path)
    assert [forest.copy_for(width).name for width in (512, 2048, 8192)] == [
        *("forest_1k.hdr", "forest_2k.hdr", "forest_2k.hdr")
    ]
    assert not plan_downloads(tmp_path, size="8k")
    with pytest.raises(UsageError, match="Nearest: forest"):
        plan_downloads(tmp_path, only=["forrest"])


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_dropped_download_resumes(server, tmp_path, has_ranges):
    server.cut_after, server.has_ranges = 1000, has_ranges
    with pytest.raises(PanoError, match="cut short"):
        fill(tmp_path, most=1)
    assert not list_places(tmp_path)
    server.cut_after = None
    fill(tmp_path, most=1)
    assert server.requests[-1][1]["Range"] == "bytes=1000-"
    assert (tmp_path / "forest_1k.hdr").read_bytes() == server.pictures[FOREST]


@pytest.mark.parametrize("fault", ["checksum", "not found"])
def test_a_bad_file_is_not_kept_and_stops_no_other(server, tmp_path, fault):
    good = server.pictures.pop(FOREST)
    if fault == "checksum":
        server.pictures[FOREST] = good[::-1]
    with pytest.raises(PanoError, match=f"1 of 2 failed.*{fault}"):
        fill(tmp_path)
    assert pictures(tmp_path) == ["city_1k.hdr"]
    server.pictures[FOREST] = good
    fill(tmp_path)
    assert pictures(tmp_path) == ["city_1k.hdr", "forest_1k.hdr"]


def test_a_file_of_mine_is_never_replaced(tmp_path):
    planned = plan_downloads(tmp_path)
    (tmp_path / "forest_1k.hdr").write_bytes(b"edited")
    list(download(planned, tmp_path))
    assert (tmp_path / "forest_1k.hdr").read_bytes() == b"edited"


def test_unpublished_assets_and_names_that_are_paths_are_passed_over(server, tmp_path):
    server.assets["city"]["date_published"] = time.time() + 1e6
    server.assets["../outside"] = server.assets["forest"]
    assert [each.file_name for each in plan_downloads(tmp_path)] == ["forest_1k.hdr"]


def test_an_answer_that_is_not_understood_is_named(server, tmp_path):
    server.files["forest"]["hdri"]["1k"]["hdr"]["url"] = (tmp_path / "mine.txt").as_uri()
    with pytest.raises(PanoError, match="no secure address"):
        plan_downloads(tmp_path)
    server.assets = "Please log in"
    with pytest.raises(PanoError, match="not Poly Haven's"):
        plan_downloads(tmp_path)


def test_a_busy_server_is_waited_for_but_not_for_ever(server, tmp_path):
    server.busy = 2
    assert len(plan_downloads(tmp_path)) == 2
    server.busy = 3
    with pytest.raises(PanoError, match="Too Many Requests"):
        plan_downloads(tmp_path)


def test_a_full_disk_and_a_second_download_are_refused(server, tmp_path):
    with FileLock(tmp_path / ".poly_haven.lock"), pytest.raises(PanoError, match="another"):
        fill(tmp_path)
    server.files["forest"]["hdri"]["1k"]["hdr"]["size"] = 10**18
    with pytest.raises(PanoError, match="free"):
        fill(tmp_path)
    assert not pictures(tmp_path)

"""The buttons that go online, against a local server."""

import bpy
import pytest
from helpers import buttons
from poly_haven_server import poly_haven  # noqa: F401
from test_interface import draw

from pano_extrapolate.interface.errand import offers
from pano_extrapolate.worker.client import worker

# ruff: noqa: F811 - the fixture is imported


@pytest.fixture
def online(scene, poly_haven):
    worker.stop()  # so that the next one learns the server's address
    bpy.context.preferences.system.use_online_access = True
    yield poly_haven
    bpy.context.preferences.system.use_online_access = False
    offers.clear()
    worker.stop()


def test_nothing_can_be_fetched_while_online_access_is_off(scene):
    assert not (buttons.find_hdris.poll() or buttons.download_depth_model.poll())


@pytest.mark.slow
def test_hdris_are_fetched_only_once_their_size_is_agreed(scene, online, tmp_path):
    def fetched():
        return sorted(path.name for path in tmp_path.glob("*.hdr"))

    settings = scene.pano_extrapolate
    settings.library = str(tmp_path)
    assert buttons.find_hdris() == {"FINISHED"} and not fetched()
    assert "2 HDRIs to download" in " ".join(draw().labels)
    buttons.decline_hdris()
    assert not buttons.download_hdris.poll()
    buttons.find_hdris()
    assert buttons.download_hdris() == {"FINISHED"} and fetched() == [
        "city_1k.hdr",
        "forest_1k.hdr",
    ]
    settings.width = "2048"
    buttons.find_hdris(place="city")
    buttons.download_hdris()
    assert fetched() == ["city_1k.hdr", "city_2k.hdr", "forest_1k.hdr"] and not offers

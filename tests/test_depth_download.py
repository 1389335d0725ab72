"""Against a local server, and a stand-in that has the real file's inputs and outputs."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from onnx import TensorProto, helper
from pano_extrapolate.core.depth import download
from pano_extrapolate.core.errors import PanoError


def stand_in():
    """Its disparity is the picture's brightness."""
    pixels = helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, [1, 3, "h", "w"])
    depth = helper.make_tensor_value_info("predicted_depth", TensorProto.FLOAT, [1, "h", "w"])
    mean = helper.make_node("ReduceMean", [pixels.name], [depth.name], axes=[1], keepdims=0)
    graph = helper.make_graph([mean], "depth", [pixels], [depth])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    return model.SerializeToString()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file on the server."""
    path = tmp_path / "model.onnx"
    path.write_bytes(stand_in())
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "URL", f"http://127.0.0.1:{server.server_port}/model.onnx")
    monkeypatch.setattr(download, "SHA256", hashlib.sha256(stand_in()).hexdigest())
    yield path
    server.shutdown()
    server.server_close()


def test_the_model_is_fetched_once_and_then_gives_the_depth(served, tmp_path, shot):
    pytest.importorskip("onnxruntime")
    folder = tmp_path / "models"
    assert list(download.download_depth_model(folder))
    served.unlink()
    assert not list(download.download_depth_model(folder))
    hub = shot.edited(replace(shot.options, depth_model=str(folder))).depth_models.hub
    picture = shot.plate.srgb((200, 131))
    disparity, is_disparity = hub.predict(picture)
    assert is_disparity and np.corrcoef(disparity.ravel(), picture.mean(2).ravel())[0, 1] > 0.98


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "did not send"), (b"<html>Log in</html>", "checksum"), (stand_in()[:50], "checksum")],
    ids=["missing", "login page", "cut short"],
)
def test_a_failed_download_says_why_and_leaves_nothing(served, tmp_path, content, message):
    served.write_bytes(content) if content else served.unlink()
    with pytest.raises(PanoError, match=message):
        list(download.download_depth_model(tmp_path / "models"))
    assert not list((tmp_path / "models").iterdir())


def test_a_cancelled_download_leaves_nothing(served, tmp_path):
    steps = download.download_depth_model(tmp_path / "models")
    next(steps)
    steps.close()
    assert not list((tmp_path / "models").iterdir())

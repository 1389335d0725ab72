import json
import subprocess
import zipfile

import numpy as np
import pytest
from helpers import TORCHRUN, run
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.io.files import read_exr, write_exr, write_picture
from pano_extrapolate.core.io.model_file import SHIPPED, read_model
from pano_extrapolate.core.training import recipes
from pano_extrapolate.core.training.library import find_panoramas
from pano_extrapolate.core.training.photos import read_photos
from PIL import Image

BLOCK = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n"
TEXTURES = "Asphalt Bricks Carpet Concrete Fabric Grass Roofing Wood_ Planks"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """A room and a street, furnished with blocks."""
    assets, out = tmp_path_factory.mktemp("assets"), tmp_path_factory.mktemp("scenes")
    pieces = [
        ("Living room", "Chair", 90),
        ("Kitchen", "Cup", 20),
        ("Characters", "Male", 170),
        ("Exterior", "Tree", 400),
        ("Vehicles", "Car", 400),
    ]
    entries = [
        f"category#{i}={category}\nname#{i}={name}\nmodel#{i}=/block.obj\n"
        f"width#{i}={size / 2}\ndepth#{i}={size / 2}\nheight#{i}={size}\n"
        for i, (category, name, size) in enumerate(pieces)
    ]
    with zipfile.ZipFile(assets / "blocks.sh3f", "w") as archive:
        archive.writestr("block.obj", BLOCK)
        archive.writestr("PluginFurnitureCatalog.properties", "".join(entries))
    for name in TEXTURES.split():
        write_picture(assets / f"{name}.jpg", np.random.default_rng(0).random((8, 8, 3)))
    write_exr(assets / "sky.exr", np.ones((8, 16, 3), np.float32))
    folders = ["--furniture", assets, "--textures", assets, "--skies", assets]
    assert run("synthesise", "-o", out, "--count", 2, "--views", 3, *folders) == 0
    return out


def test_a_synthetic_view_and_its_panorama_agree_on_depth(scenes):
    camera = Camera(**json.loads((scenes / "views/00000_0.json").read_text())["camera"])
    radial = sphere.sample(read_exr(scenes / "distances/00000.exr"), camera.rays())
    depth = radial / np.linalg.norm(camera.rays(), axis=-1)
    assert np.isclose(depth, read_exr(scenes / "views/00000_0.exr"), rtol=0.01).mean() > 0.8


@pytest.mark.parametrize("name", ["ambient", "survey", "plate_depth", "view_depth"])
def test_each_supervised_network_trains(library, scenes, tmp_path, monkeypatch, name):
    monkeypatch.setattr(recipes, "VIEWS_PER_PANORAMA", 4)
    monkeypatch.setattr(recipes, "export_network", lambda *_: None)
    options = ["--network", name, "--scenes", scenes, "--minutes", 0.01]
    assert run("train", library, "-o", tmp_path, *options) == 0
    before, after = (
        read_model(folder / f"{name}.safetensors")[0] for folder in (SHIPPED, tmp_path)
    )
    assert (
        0 < max(np.abs(after[key] - before[key]).mean() for key in before if "weight" in key) < 0.1
    )


def test_a_manifest_gives_labels_and_keeps_validation_out(tmp_path):
    rows = (
        "\ufeffFile, Labels ,split\r\na.exr,street; night,train\r\n,,\r\nb.exr,lawn,validation\r\n"
    )
    (tmp_path / "manifest.csv").write_bytes(rows.encode())
    (entry,) = find_panoramas([tmp_path])
    assert (entry.path.name, entry.labels) == ("a.exr", ("street", "night"))
    (tmp_path / "manifest.csv").write_text('file;labels\na.exr;"street;night"\n')
    assert find_panoramas([tmp_path]) == [entry]
    (tmp_path / "manifest.csv").write_text("file,labels,split\na.exr,street,trian\n")
    with pytest.raises(PanoError, match="line 2: the split 'trian'"):
        find_panoramas([tmp_path])


def test_rgbd_pairs_are_read_as_people_lay_them_out(scenes, tmp_path, caplog):
    view, depth = scenes / "views/00000_0.jpg", read_exr(scenes / "views/00000_0.exr")
    millimetres = Image.fromarray(np.nan_to_num(1000 * depth, posinf=0).astype(np.uint16))
    for picture, depth_file in (("a.png", "a_depth.png"), ("set/rgb/b.png", "set/depth/b.png")):
        for path, content in ((picture, Image.open(view)), (depth_file, millimetres)):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            content.save(tmp_path / path)
    for name in ("c.jpg", "c.depth.png"):
        Image.open(view).save(tmp_path / name)
    first, second = read_photos([tmp_path])
    assert "c.depth.png is a colour picture" in caplog.text and not first.is_calibrated
    ratios = first.depth[first.depth > 0] / depth[first.depth > 0]
    assert 0.1 < np.median(ratios) < 3 and np.ptp(np.percentile(ratios, [2, 98])) < 0.01
    assert np.array_equal(first.depth, second.depth)


def test_a_damaged_checkpoint_is_named_and_kept(library, tmp_path, capsys):
    (tmp_path / "ambient.checkpoint").write_text("half")
    assert run("train", library, "-o", tmp_path, "--network", "ambient") == 1
    assert "ambient.checkpoint is damaged" in capsys.readouterr().err
    assert (tmp_path / "ambient.checkpoint").read_text() == "half"


TWO_RANKS = """
import os, pathlib, sys, torch
from pano_extrapolate.core.training import distributed, feed, loop, supervised
folder, rank = pathlib.Path(sys.argv[1]), int(os.environ["RANK"])
network = torch.nn.Linear(1, 1)
network.config = loop.Run("", 0)
losses = lambda net, _: {"loss": 0.1 * (net.bias - 4 * rank).square().sum()}
class Nothing(feed.Source):
    def draw(self, size): return {}
with distributed.joined():
    trainer = supervised.SupervisedTrainer("toy", network, Nothing(), losses, 1, learning_rate=0.1)
    loop.train(trainer, loop.Run(folder, 0.05))
(folder / f"{rank}.txt").write_text(f"{network.bias.item()} {network.weight.item()}")
"""


def test_two_ranks_share_their_gradients_and_stay_alike(tmp_path):
    """One pulls the bias to 0 and the other to 4."""
    (tmp_path / "script.py").write_text(TWO_RANKS)
    subprocess.run([*TORCHRUN, tmp_path / "script.py", tmp_path], check=True)
    first, second = ((tmp_path / f"{rank}.txt").read_text() for rank in (0, 1))
    assert first == second and float(first.split()[0]) == pytest.approx(2, abs=0.3)

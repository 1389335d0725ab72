import json
import zipfile

import numpy as np
import pytest
import torch
from demo_plate import bundled_panorama
from pano_extrapolate.core import sphere
from pano_extrapolate.core.camera import Camera
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.files import read_exr, write_exr, write_picture
from pano_extrapolate.core.model_file import SHIPPED, read_model
from pano_extrapolate.core.training import jobs
from pano_extrapolate.core.training.library import find_panoramas
from pano_extrapolate.core.training.loop import Run, train
from pano_extrapolate.core.training.supervised import SupervisedTrainer

from pano_extrapolate.cli import main

BLOCK = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n"
TEXTURES = "Asphalt Bricks Carpet Concrete Fabric Grass Roofing Wood_ Planks"


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_exr(folder / "deep_woods/a.exr", bundled_panorama("forest"))
    write_picture(folder / "town/b.jpg", bundled_panorama("city"))
    write_picture(folder / "town/square.jpg", np.zeros((8, 8, 3), np.float32))
    return folder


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
    assert run("synthesise", "-o", out, "--count", 2, *folders) == 0
    return out


def test_a_synthetic_view_and_its_panorama_agree_on_depth(scenes):
    camera = Camera(**json.loads((scenes / "views/00000_0.json").read_text())["camera"])
    radial = sphere.sample(read_exr(scenes / "distances/00000.exr"), camera.rays())
    depth = radial / np.linalg.norm(camera.rays(), axis=-1)
    assert np.isclose(depth, read_exr(scenes / "views/00000_0.exr"), rtol=0.01).mean() > 0.8


def test_a_studio_can_fine_tune_on_a_folder_and_use_the_result(
    library, street, tmp_path, capsys, caplog
):
    assert run("train", library, "-o", tmp_path, "--minutes", 0.02) == 0
    assert "square.jpg" in caplog.text and (tmp_path / "generator.onnx").exists()
    assert run("labels", "--model", tmp_path) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == ["deep woods", "town"]
    assert run("extrapolate", street, "-o", tmp_path, "--model", tmp_path, "--label", "town") == 0


@pytest.mark.parametrize("name", ["survey", "plate_depth", "view_depth"])
def test_each_supervised_network_trains(library, scenes, tmp_path, monkeypatch, name):
    monkeypatch.setattr(jobs, "VIEWS_PER_PANORAMA", 4)
    monkeypatch.setattr(jobs, "export_network", lambda *_: None)
    options = ["--network", name, "--scenes", scenes, "--minutes", 0.01]
    assert run("train", library, "-o", tmp_path, *options) == 0
    before, after = (
        read_model(folder / f"{name}.safetensors")[0] for folder in (SHIPPED, tmp_path)
    )
    assert (
        0 < max(np.abs(after[key] - before[key]).mean() for key in before if "weight" in key) < 0.1
    )


def test_training_resumes_with_its_weights_and_its_spent_time(tmp_path):
    def fresh():
        network = torch.nn.Linear(1, 1)
        network.config = Run("", 0)
        return SupervisedTrainer("toy", network, dict, None)

    first = fresh()
    first.draw, first.losses = (lambda _: None), lambda net, _: {"loss": (net.bias - 5).abs().sum()}
    train(first, Run(tmp_path, 0.002))
    second = fresh()
    train(second, Run(tmp_path, 0.002))
    assert torch.equal(second.network.bias, first.network.bias)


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

import json
import subprocess
import zipfile

import cv2
import numpy as np
import pytest
import torch
from helpers import TORCHRUN, run
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.io.files import read_exr, write_exr, write_picture
from pano_extrapolate.core.io.model_file import SHIPPED, read_model
from pano_extrapolate.core.training import recipes
from pano_extrapolate.core.training.job import TrainingJob
from pano_extrapolate.core.training.library import find_panoramas
from pano_extrapolate.core.training.photos import read_photos
from PIL import Image

STEPS = 40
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
        ("Exterior", "Bench", 150),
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


@pytest.mark.slow
def test_a_synthetic_view_and_its_panorama_agree_on_depth(scenes):
    view = min(scenes.glob("views/00000_*.json"))
    camera = Camera(**json.loads(view.read_text())["camera"])
    true_depth = read_exr(view.with_suffix(".exr"))
    rays = camera.rays(true_depth.shape)
    depth = sphere.sample(read_exr(scenes / "distances/00000.exr"), rays)
    assert np.isclose(depth / np.linalg.norm(rays, axis=-1), true_depth, rtol=0.01).mean() > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(recipes.TRAINERS.keys() - {"generator"}))
def test_each_supervised_network_learns_from_scratch(library, scenes, tmp_path, monkeypatch, name):
    """Batches that it never stepped on must cost it clearly less afterwards."""
    torch.manual_seed(0)
    monkeypatch.setattr(recipes, "VIEWS_PER_PANORAMA", 4)
    job = TrainingJob(name, [library], [scenes], tmp_path, 1, from_scratch=True, batch_size=4)
    trainer = recipes.TRAINERS[name](job)
    batches = [next(trainer.batches) for _ in range(4)]

    @torch.no_grad()
    def cost():
        losses = [trainer.losses(trainer.average, batch) for batch in batches]
        return sum(loss.item() for each in losses for loss in each.values()) / len(batches)

    before = cost()
    for step in range(STEPS):
        trainer.step(step / STEPS)
        trainer.update_average()
    assert cost() < before - 0.15 * abs(before)


@pytest.mark.slow
def test_the_command_fine_tunes_the_shipped_network(library, tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "export_network", lambda *_: None)
    assert run("train", library, "-o", tmp_path, "--network", "ambient", "--minutes", 0.005) == 0
    before, after = (
        read_model(folder / "ambient.safetensors")[0] for folder in (SHIPPED, tmp_path)
    )
    change = np.linalg.norm(after["place.weight"] - before["place.weight"])
    assert 0 < change < 0.5 * np.linalg.norm(before["place.weight"])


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


@pytest.mark.slow
def test_rgbd_pairs_are_read_as_people_lay_them_out(street, street_camera, tmp_path, caplog):
    """The depth is the near road's, seen from 1.7 m up. It must come out in camera heights."""
    drop = -street_camera.rays()[..., 2]
    heights = np.where(drop > 0.3, 1 / drop, 0)
    millimetres = Image.fromarray((1700 * heights).astype(np.uint16))
    for picture, depth_file in (("a.png", "a_depth.png"), ("set/rgb/b.png", "set/depth/b.png")):
        for path, content in ((picture, Image.open(street)), (depth_file, millimetres)):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            content.save(tmp_path / path)
    for name in ("c.jpg", "c.depth.png"):
        Image.open(street).save(tmp_path / name)
    first, second = read_photos([tmp_path])
    assert "c.depth.png is a colour picture" in caplog.text and not first.is_calibrated
    expected = cv2.resize(heights, first.depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    ratios = first.depth[expected > 0] / expected[expected > 0]
    assert np.median(ratios) == pytest.approx(1, abs=0.2)
    assert np.ptp(np.percentile(ratios, [2, 98])) < 0.01
    assert np.array_equal(first.depth, second.depth)


@pytest.mark.parametrize("value", ["NaN", "null", '"n/a"'])
def test_a_photo_whose_record_holds_no_number_is_named_and_skipped(tmp_path, caplog, value):
    Image.new("RGB", (96, 64)).save(tmp_path / "a.png")
    Image.new("L", (96, 64), 3).save(tmp_path / "a_depth.png")
    camera = f'{{"width": 96, "height": 64, "hfov_deg": {value}}}'
    (tmp_path / "a.json").write_text(f'{{"camera": {camera}, "camera_height": 1.6}}')
    assert not list(read_photos([tmp_path]))
    assert "a.json" in caplog.text and "finite number" in caplog.text


@pytest.mark.slow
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


@pytest.mark.slow
def test_two_ranks_share_their_gradients_and_stay_alike(tmp_path):
    """One pulls the bias to 0 and the other to 4."""
    (tmp_path / "script.py").write_text(TWO_RANKS)
    subprocess.run([*TORCHRUN, tmp_path / "script.py", tmp_path], check=True)
    first, second = ((tmp_path / f"{rank}.txt").read_text() for rank in (0, 1))
    assert first == second and float(first.split()[0]) == pytest.approx(2, abs=0.3)

import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from helpers import TORCHRUN, run
from pano_extrapolate.core.gan.look import Look
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.networks.generator import Generator, GeneratorConfig
from pano_extrapolate.core.networks.resnet import HUB_NAME
from pano_extrapolate.core.options import PRESET_NAMES
from pano_extrapolate.core.plate import Plate
from pano_extrapolate.core.training import recipes
from pano_extrapolate.core.training.gan import presets
from pano_extrapolate.core.training.gan.losses import Likeness, Plans, ghosts, misplaced, ruts
from pano_extrapolate.core.training.gan.views import (
    PITCHES_AND_FIELDS,
    SIZE,
    CloseUps,
    perspective_views,
)
from pano_extrapolate.core.training.job import TrainingJob
from pano_extrapolate.core.training.loop import Run, train

from pano_extrapolate import api

TINY = GeneratorConfig((16, 16, 16), (), guide_size=5, latent_size=32, style_size=32, planned=False)


@pytest.fixture
def tiny_paper(monkeypatch):
    """The paper's recipe on a network small enough to test, and with no export."""
    monkeypatch.setitem(presets.PRESETS, "paper", replace(presets.PRESETS["paper"], config=TINY))
    for module in (presets, recipes):
        monkeypatch.setattr(module, "export_network", lambda *_: None)


@pytest.mark.slow
def test_a_studio_can_fine_tune_on_two_ranks_and_use_the_result(library, street, tmp_path, capsys):
    call = ["-m", "pano_extrapolate", "train", library, "-o", tmp_path, "--batch-size", "2"]
    done = subprocess.run([*TORCHRUN, *call, "--minutes", "0.01"], capture_output=True, text=True)
    assert done.returncode == 0 and "square.jpg" in done.stderr, done.stderr
    assert "critic" in "".join(ElementTree.parse(tmp_path / "generator.svg").getroot().itertext())
    assert (tmp_path / "generator.onnx").exists() and (tmp_path / "generator.jpg").exists()
    assert run("labels", "--model", tmp_path) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == ["deep woods", "town"]
    assert run("extrapolate", street, "-o", tmp_path, "--model", tmp_path, "--label", "town") == 0


def test_the_presets_have_the_papers_sizes():
    assert tuple(presets.PRESETS) == PRESET_NAMES
    for name, height in zip(PRESET_NAMES, (256, 256, 1024), strict=True):
        config = presets.PRESETS[name].config
        shapes = (4, height, 2 * height), [4], [config.guide_size], [config.latent_size]
        with torch.device("meta"):
            inputs = [torch.empty(1, *shape) for shape in shapes]
            picture, _ = Generator(config).to("meta")(*inputs, inputs[0][:, :1])
        assert picture.shape == (1, 3, height, 2 * height)


@pytest.mark.parametrize("guide", ["resnet18", "none"])
@pytest.mark.slow
def test_the_papers_recipe_trains_resumes_and_paints(tiny_paper, library, street, tmp_path, guide):
    call = "train", library, "-o", tmp_path
    assert run(*call, "--preset", "paper", "--guide", guide, "--minutes", 0.005) == 0
    assert all(name in (tmp_path / "generator.jsonl").read_text() for name in ("r1", "path"))
    assert run(*call, "--minutes", 0.03) == 0 and run(*call, "--preset", "small-data") == 2
    use = "extrapolate", street, "-o", tmp_path, "--model", tmp_path, "--width", 128
    assert run(*use) == 0 and run(*use, "--like", street) == (2 if guide == "none" else 0)


@pytest.mark.slow
def test_a_places_checkpoint_brings_its_labels(tiny_paper, library, shot, tmp_path):
    """ImageNet's ResNet-18, cut to three classes, stands in for it."""
    from pano_extrapolate.core.networks.downloads import WEIGHTS, pretrained_folder
    from safetensors.torch import load_file

    state = load_file(pretrained_folder(HUB_NAME) / WEIGHTS)
    places = tmp_path / "places"
    state = {f"module.{key}": x[:3] if key.startswith("fc") else x for key, x in state.items()}
    places.mkdir()
    torch.save({"state_dict": state, "epoch": 1}, places / "resnet18_places365.pth.tar")
    (places / "categories_places365.txt").write_text(
        "/a/airfield 0\n/c/church/indoor 1\n/s/ski_slope 2"
    )
    call = "train", library, "-o", tmp_path, "--preset", "paper", "--minutes", 0.002
    assert run(*call, "--guide", library) == 2 and run(*call, "--guide", places) == 0
    shutil.rmtree(places)
    look = Look(api.Options(model=str(tmp_path), label="ski slope"), api.runtime)
    assert look.guides.labels == ("airfield", "church indoor", "ski slope")
    assert np.isfinite(look.guide(look.of_picture(shot.plate, shot.features.class_token))).all()


def test_a_planted_latent_looks_like_noise_and_follows_the_layout():
    torch.manual_seed(0)
    patches = torch.nn.functional.interpolate(torch.rand(64, 1, 4, 8), scale_factor=16)
    real, noise = patches * torch.randn(64, 3, 64, 128) / 2 - 1, torch.randn(64, 192)
    plans = Plans([real])
    latent, turned = (plans.planted(0 * noise, x)[:, 96:] for x in (real, real.roll(16, 3)))
    assert torch.allclose(latent.roll(12, 1), turned, atol=0.05)
    assert plans.planted(noise, real).std().item() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("index", range(len(PITCHES_AND_FIELDS)))
def test_close_ups_are_what_a_camera_sees_above_and_below(index):
    torch.manual_seed(index)
    rays = torch.tensor(sphere.directions(256)).permute(2, 0, 1).expand(2, -1, -1, -1)
    close = CloseUps(perspective_views(64)[index], torch.empty(2, 1, 64, 128))
    seen, (pitch, field) = close.views(close.pieces(rays)), PITCHES_AND_FIELDS[index]
    pitches = []
    for view, latitudes in zip(seen.permute(0, 2, 3, 1).numpy(), close.latitudes, strict=True):
        yaw, found = np.degrees(sphere.to_angles(view.mean((0, 1))))
        expected = Camera(SIZE, SIZE, field, found, yaw_deg=yaw).rays()
        assert np.allclose(view, expected / np.linalg.norm(expected, axis=2)[..., None], atol=0.02)
        assert 90 * latitudes[0, SIZE // 2, 0].item() == pytest.approx(found, abs=1)
        pitches.append(found)
    assert sorted(pitches) == pytest.approx([-pitch, pitch], abs=0.5)


def test_likeness_spreads_a_collapsed_set_over_the_real_one():
    torch.manual_seed(0)
    kinds, likeness = torch.eye(8)[:4], Likeness()
    made = (torch.ones(32, 8) + 0.1 * torch.randn(32, 8)).requires_grad_()
    optimiser = torch.optim.Adam([made], 0.05)
    for _ in range(200):
        optimiser.zero_grad()
        likeness(made, kinds[torch.randint(4, (32,))]).backward()
        optimiser.step()
    assert made.argmax(1).unique().tolist() == [0, 1, 2, 3]
    assert torch.nn.functional.normalize(made).amax(1).mean() > 0.7  # the average of all has 0.5


def test_ghosts_are_the_hints_edges_away_from_the_horizon():
    torch.manual_seed(0)
    hint, other = torch.randn(2, 4, 4, 64, 128) * torch.tensor([1, 1, 1, 0])[:, None, None]
    own, foreign = (misplaced(hint, torch.full((4, 1, 1, 1), flag)) for flag in (1.0, 0.0))
    assert (
        ghosts(hint, hint, foreign)
        > 2 * ghosts(hint, hint, own)
        > 20 * ghosts(other, hint, foreign)
    )
    assert own[..., 24:40, :].max() == 0


def test_ruts_are_lines_that_two_grounds_share_outside_the_plate():
    torch.manual_seed(0)
    grounds = 0.02 * torch.randn(2, 4, 3, 64, 128)
    road, other = 0.5 * (torch.rand(2, 4, 1, 1, 128) < 0.1)
    nothing, all_plate = torch.zeros(4, 4, 64, 128), torch.ones(4, 4, 64, 128)
    assert ruts(*(grounds + road), nothing) > 0.6 and ruts(*(grounds + road), all_plate) == 0
    assert ruts(grounds[0] + road, grounds[1] + other, nothing) < 0.01


@pytest.mark.slow
def test_the_guide_controls_what_is_painted_into_a_mask(tiny_paper, tmp_path):
    """Grey pictures with a red or a blue patch under the mask, which only the guide tells apart."""
    torch.manual_seed(0)
    mask = np.full((16, 32, 3), 255, np.uint8)
    mask[4:12, 8:24] = 0
    for index in range(16):
        picture = np.where(mask, 80 + 5 * index, [(200, 60, 60), (60, 60, 200)][index % 2])
        Plate(picture.astype(np.uint8)).write(tmp_path / f"{index}.png")
        Plate(mask).write(tmp_path / f"{index}.mask.png")
        np.save(tmp_path / f"{index}.npy", 4 * np.eye(2)[index % 2])
    model, other = tmp_path / "model", tmp_path / "other"
    small_data = presets.generator_trainer(
        TrainingJob("generator", [tmp_path], [], other, 1, batch_size=2)
    )
    assert all(loss.isfinite() for loss in small_data.step(0).values())
    trainer = presets.generator_trainer(
        TrainingJob("generator", [tmp_path], [], model, 1, preset="paper")
    )
    for _ in range(250):
        trainer.step(0)
        trainer.update_average()
    train(trainer, Run(model, 1e-4))
    inputs = tmp_path / "6.png", tmp_path / "6.mask.png"
    red, blue = (api.inpaint(*inputs, guide, model) for guide in 4 * np.eye(2))
    assert np.array_equal(red[mask > 0], blue[mask > 0])
    (r, _, b), (other_r, _, other_b) = (x[5:11, 10:22].mean((0, 1)) for x in (red, blue))
    assert r > 2 * b and other_b > 2 * other_r

"""The shared loop, on a network of two weights."""

import os
import signal
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from helpers import run
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.io.model_file import read_model, write_model
from pano_extrapolate.core.training import feed, shards
from pano_extrapolate.core.training.checkpoint import resume
from pano_extrapolate.core.training.job import TrainingJob
from pano_extrapolate.core.training.loop import Run, train
from pano_extrapolate.core.training.supervised import SupervisedTrainer
from safetensors.torch import save_file

CPU = torch.device("cpu")


@dataclass
class NoSettings:
    pass


class Line(feed.Source):
    """Points on y = 2x + 1."""

    def draw(self, size):
        x = torch.tensor(self.rng.normal(size=(size, 1)), dtype=torch.float32)
        return {"x": x, "y": 2 * x + 1}


def squared_error(network, batch):
    return {"error": (network(batch["x"]) - batch["y"]).square().mean()}


def toy_trainer():
    network = torch.nn.Linear(1, 1)
    network.config = NoSettings()
    return SupervisedTrainer("toy", network, Line(), squared_error, 16, learning_rate=0.1)


def test_the_saved_average_learns_the_line(tmp_path):
    trainer = toy_trainer()
    for step in range(300):
        trainer.step(step / 300)
        trainer.update_average()
    trainer.save(tmp_path)
    saved, _ = read_model(tmp_path / "toy.safetensors")
    assert (saved["weight"].item(), saved["bias"].item()) == pytest.approx((2, 1), abs=0.05)


def test_training_resumes_with_its_weights_and_its_spent_time(tmp_path):
    first, second = toy_trainer(), toy_trainer()
    train(first, Run(tmp_path, 0.002))
    train(second, Run(tmp_path, 0.002))
    assert torch.equal(second.network.bias, first.network.bias)
    assert torch.equal(second.average.module.bias, first.average.module.bias)
    assert not (tmp_path / "outdated").exists()


def test_a_version_1_checkpoint_resumes_with_its_average_and_its_momentum(tmp_path):
    """Laid out as release 0.3.0 wrote it."""
    network = torch.nn.Linear(1, 1)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    network(torch.ones(1)).backward()
    optimiser.step()
    stored = {
        "format_version": 1,
        "steps": 5000,
        "seconds": 60.0,
        "network": {"weight": torch.tensor([[3.0]]), "bias": torch.tensor([4.0])},
        "average": {"weight": torch.tensor([[5.0]]), "bias": torch.tensor([6.0])},
        "optimiser": optimiser.state_dict(),
    }
    torch.save(stored, tmp_path / "toy.checkpoint")
    trainer = toy_trainer()
    spent = resume(trainer, tmp_path)
    trainer.update_average()
    assert (spent.steps, spent.seconds) == (5000, 60)
    assert trainer.average.module.bias.item() == pytest.approx(0.99 * 6 + 0.01 * 4)
    assert trainer.optimiser.state[trainer.network.bias]["exp_avg"].item() == pytest.approx(0.1)


@pytest.mark.parametrize("name", ["generator.safetensors", "survey.safetensors", "survey.onnx"])
@pytest.mark.parametrize("flags", [[], ["--from-scratch"]])
def test_a_model_without_a_checkpoint_is_left_alone(tmp_path, capsys, name, flags):
    model = tmp_path / name
    model.write_text("a week of training")
    assert run("train", tmp_path, "-o", tmp_path, "--network", model.stem, *flags) == 2
    assert f"{name} has no checkpoint" in capsys.readouterr().err
    assert model.read_text() == "a week of training"
    assert [path.name for path in tmp_path.glob("[!.]*")] == [name]


def test_a_model_copied_over_the_runs_own_is_kept(tmp_path):
    train(toy_trainer(), Run(tmp_path, 0.001))
    write_model(tmp_path / "toy.safetensors", {"weight": np.ones((1, 1)), "bias": np.ones(1)}, {})
    foreign = (tmp_path / "toy.safetensors").read_bytes()
    train(toy_trainer(), Run(tmp_path, 0.02))
    (kept,) = tmp_path.glob("outdated/*/toy.safetensors")
    assert kept.read_bytes() == foreign != (tmp_path / "toy.safetensors").read_bytes()


def test_one_run_at_a_time_trains_each_network_of_a_folder(tmp_path):
    survey, ambient = (TrainingJob(name, [], [], tmp_path, 1) for name in ("survey", "ambient"))
    with (
        survey.claimed(),
        ambient.claimed(),
        pytest.raises(PanoError, match="another run is training the survey network"),
        survey.claimed(),
    ):
        pass
    with survey.claimed():
        pass


class Signed(Line):
    def draw(self, size):
        os.kill(os.getpid(), signal.SIGINT)
        return super().draw(size) | {"maker": torch.tensor(os.getpid())}


def test_workers_draw_different_batches_and_outlive_ctrl_c(monkeypatch):
    monkeypatch.setattr(feed, "worker_count", lambda _: 2)
    batches = feed.feed(Signed(), 1, CPU)
    drawn = [next(batches) for _ in range(8)]
    batches.close()
    assert len({batch["x"].item() for batch in drawn}) == 8
    assert len({batch["maker"].item() for batch in drawn} - {os.getpid()}) == 2


def test_shards_give_whole_rows_of_one_size_and_no_8_bit_floats(tmp_path):
    """Apple's GPUs reject that type, so it must not leave the CPU."""
    marks = torch.tensor([0.5, -1.25, 3.0])
    for width in (2, 5):
        tokens = marks.view(3, 1, 1, 1).repeat(1, 4, width, 6).to(torch.float8_e4m3fn)
        save_file({"tokens": tokens, "mark": marks.half()}, tmp_path / f"{width}.safetensors")
    source = shards.Shards(tmp_path)
    batches = [source.draw(7) for _ in range(12)]
    assert {batch["tokens"].shape for batch in batches} == {(7, 6, 4, 2), (7, 6, 4, 5)}
    for batch in batches:
        assert {x.dtype for x in batch.values()} == {torch.float32}
        assert torch.equal(batch["tokens"].mean((1, 2, 3)), batch["mark"])


def test_a_cache_is_kept_until_the_data_change(tmp_path, monkeypatch):
    def write_shards(marks, folder):
        folder.mkdir(parents=True)
        save_file({"tokens": torch.tensor(marks).view(-1, 1)}, folder / "only.safetensors")

    monkeypatch.setattr("pano_extrapolate.core.training.job.write_shards", write_shards)
    job = TrainingJob("survey", [tmp_path], [], tmp_path / "run", minutes=1)
    (tmp_path / "quay.exr").touch()
    drawn = [job.shards([mark]).draw(1)["tokens"].item() for mark in (1.0, 2.0)]
    (tmp_path / "yard.exr").touch()
    assert [*drawn, job.shards([3.0]).draw(1)["tokens"].item()] == [1, 1, 3]

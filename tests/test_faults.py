import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
import torch
from helpers import run
from hypothesis import given, settings
from hypothesis import strategies as st
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.gan.model import Model
from pano_extrapolate.core.io.files import atomic, read_exr
from pano_extrapolate.core.io.model_file import SHIPPED, read_model, read_settings, write_model
from pano_extrapolate.core.networks.loading import best_device, load_network
from pano_extrapolate.core.training.library import find_panoramas
from safetensors.numpy import load_file, save_file

COMMAND = [sys.executable, "-m", "pano_extrapolate"]
anything = st.recursive(
    st.none() | st.integers(-3, 9) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


def test_an_input_is_never_overwritten(tmp_path, street):
    (tmp_path / "panorama").mkdir()
    plate = shutil.copy(street, tmp_path / "panorama/panorama.jpg")
    assert run("extrapolate", plate, "-o", tmp_path) == 2
    assert plate.read_bytes() == street.read_bytes()


def test_an_unwritable_folder_is_named(tmp_path, street, capsys):
    (tmp_path / "taken").touch()
    assert run("calibrate", street, "-o", tmp_path / "taken") == 1
    assert "taken" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="it drops a Linux capability")
def test_a_read_only_folder_is_named_and_left_as_it_was(tmp_path, street):
    camera = "--hfov", "60", "--pitch", "0", "--roll"
    assert run("calibrate", street, "-o", tmp_path, *camera, 0) == 0
    (folder := tmp_path / "street").chmod(0o555)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*drop, *COMMAND, "calibrate", street, "-o", tmp_path, *camera, "5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "street could not be written: Permission denied" in done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["generator", "guide"])
def test_a_damaged_model_is_named(tmp_path, street, capsys, name):
    model = shutil.copytree(SHIPPED, tmp_path / "model")
    (model / f"{name}.safetensors").write_bytes(b"\x10" * 100)
    assert run("extrapolate", street, "-o", tmp_path, "--model", model) == 2
    assert f"{name}.safetensors is damaged" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
@pytest.mark.parametrize("room", [100, 20_000, 150_000])
def test_a_full_disk_is_named_and_leaves_only_whole_files(tmp_path, street, capsys, room):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with capsys.disabled(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("pano_extrapolate.cli.main._report", (said := []).append)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            status = run("reconstruct", street, "-o", tmp_path, "--width", 128)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    failure = said[-1]  # after any warning of the camera
    assert status == 1 and "could not be written" in failure and "too large" in failure
    assert not list(tmp_path.glob(f"street/.{os.getpid()}*"))
    assert all(read_exr(path).size for path in tmp_path.glob("street/*.exr"))


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_ctrl_c_stops_a_batch_with_a_message(tmp_path, street):
    (tmp_path / "bad.jpg").touch()
    plates = [
        tmp_path / "bad.jpg",
        *(shutil.copy(street, tmp_path / f"{n}.png") for n in range(20)),
    ]
    child = subprocess.Popen(
        [*COMMAND, "reconstruct", *plates, "-o", tmp_path / "out"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any("bad.jpg" in line for line in child.stderr)
    child.send_signal(signal.SIGINT)
    assert "interrupted" in child.stderr.read() and child.wait() == 130


@pytest.mark.slow
def test_no_network_on_first_use_is_named(tmp_path, street):
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [*COMMAND, "calibrate", street, "-o", tmp_path]
    done = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert done.returncode == 1 and "check the network connection" in done.stderr


def test_a_gpu_that_does_not_work_gives_way_to_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    assert best_device().type == "cpu" and "Using the CPU" in caplog.text


def test_a_guide_from_another_model_is_named(tmp_path, street, capsys):
    model = shutil.copytree(SHIPPED, tmp_path / "model")
    tensors, values = read_model(model / "guide.safetensors")
    narrow = {name: x[:, :5] if x.ndim == 2 else x for name, x in tensors.items()}
    write_model(model / "guide.safetensors", narrow, values)
    assert run("extrapolate", street, "-o", tmp_path, "--model", model) == 2
    assert "do not belong together" in capsys.readouterr().err


def loaded(folder):
    model = Model.load(folder)
    network = load_network(folder, "generator")
    return model.height, model.latent_size, model.guides.size, len(list(network.parameters()))


@pytest.mark.parametrize("name", ["generator", "guide"])
@settings(max_examples=20)
@given(data=st.data())
def test_any_model_metadata_is_harmless_or_refused_clearly(tmp_path_factory, name, data):
    """The tensors are the shipped ones, so that only the metadata can be at fault."""
    folder = tmp_path_factory.mktemp("model")
    for each in ("generator", "guide"):
        shutil.copy(SHIPPED / f"{each}.safetensors", folder)
    path = folder / f"{name}.safetensors"
    values = read_settings(path)
    values[data.draw(st.sampled_from(sorted(values)))] = data.draw(anything)
    text = data.draw(st.sampled_from([json.dumps(values)] * 8 + ["[1]", "{", "null"]))
    version = data.draw(st.sampled_from("111111112x"))
    save_file(load_file(SHIPPED / path.name), path, {"format_version": version, "settings": text})
    try:
        model = loaded(folder)
    except PanoError as error:
        assert name in str(error)
    else:
        assert version == "1" and model == loaded(SHIPPED)


def test_a_model_saved_again_with_its_own_metadata_loads(tmp_path):
    for name in ("generator.safetensors", "guide.safetensors"):
        metadata = {"format_version": "1", "settings": json.dumps(read_settings(SHIPPED / name))}
        save_file(load_file(SHIPPED / name), tmp_path / name, metadata)
    assert loaded(tmp_path) == loaded(SHIPPED)


@given(
    st.text('fileabspt,;\t"\r\n\0 .é', max_size=40), st.sampled_from(["utf-8", "utf-16", "cp1252"])
)
def test_any_label_file_gives_entries_or_a_clear_error(tmp_path_factory, rows, encoding):
    folder = tmp_path_factory.mktemp("labels")
    (folder / "manifest.csv").write_bytes(f"file,labels\n{rows}".encode(encoding))
    with suppress(PanoError):
        assert all(entry.fingerprint() for entry in find_panoramas([folder]))

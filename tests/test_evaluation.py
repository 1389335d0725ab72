import numpy as np
import pytest
from demo_plate import bundled_panorama
from helpers import run
from pano_extrapolate.core.evaluation import study
from pano_extrapolate.core.evaluation.distances import fid, kid
from pano_extrapolate.core.io.files import write_exr


def test_the_distances_are_those_of_known_gaussians():
    x, y = np.random.default_rng(0).normal(size=(2, 400, 5, 4))
    assert fid(2 * x + 1, y) == pytest.approx(4 * (1**2 + (2 - 1) ** 2), rel=0.1)
    assert fid(x, x) == pytest.approx(0, abs=1e-9)
    assert abs(kid(x, y)) < 0.01 < 1 < kid(x + 1, y)


@pytest.mark.slow
def test_the_report_has_every_experiment_and_shows_names_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "BOUNDARY_SAMPLES", 4)
    rows = ["file,labels,split"]
    for name, labels, split in (
        ("forest", "forest", "train"),
        ("night", "night", "train"),
        ("interior", "<script>", "test"),
        ("city", "street", "validation"),
    ):
        write_exr(tmp_path / f"{name}&co.exr", bundled_panorama(name))
        rows.append(f"{name}&co.exr,{labels},{split}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    assert run("evaluate", tmp_path, "-o", tmp_path, "--headings", 1) == 0
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    for part in (
        "120°",
        "KID, guide withheld",
        "InterfaceGAN",
        "indoor plates to",
        "Nearest",
        "<img",
    ):
        assert part in page
    assert "&lt;script&gt;" in page and "<script>" not in page and "forest&amp;co.exr" in page


def test_a_folder_with_no_manifest_needs_its_training_set(library, tmp_path, capsys):
    assert run("evaluate", library, "-o", tmp_path) == 2
    assert "--training" in capsys.readouterr().err

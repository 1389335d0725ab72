"""With no network, nothing tries to reach one, and nothing is left in the user's folders."""

import os
import shutil
import subprocess
import sys

import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from pano_extrapolate.core.networks.backbone import HUB_NAME
from pano_extrapolate.core.networks.downloads import pretrained_folder
from pano_extrapolate.core.privacy import SWITCHES

ALONE = ["unshare", "--map-root-user", "--net"]
# In a network namespace with no routes, the kernel counts each attempt, by any library or child.
WATCHED = """
import subprocess, sys
status = subprocess.call([sys.executable, "-c", *sys.argv[1:]])
names, counts = map(str.split, open("/proc/net/snmp").readlines()[:2])
print("attempts:", counts[names.index("OutNoRoutes")])
sys.exit(status)
"""
PACKAGE = """
from pano_extrapolate.__main__ import run
run()
"""
EXPORTED = """
import sys, pathlib
from pano_extrapolate import api
from pano_extrapolate.core.inference.runtime import Runtime
plate, models, out = sys.argv[1:]
shot = api.open_shot(plate, api.Options(width=64))
shot.runtime = Runtime(shipped=pathlib.Path(models))
api.write(shot, out)
assert "onnxruntime" in sys.modules and "torch" not in sys.modules
"""


@pytest.fixture
def attempts(tmp_path):
    """Run a program as a new user who has set no switch. Gives its attempts to send."""
    if not shutil.which("unshare") or subprocess.run([*ALONE, "true"]).returncode:
        pytest.skip("it needs Linux's network namespaces")
    home = tmp_path / "home"
    home.mkdir()
    inherited = "PATH", "PYTHONPATH", "PANO_EXTRAPOLATE_TORCH"
    kept = {name: os.environ[name] for name in inherited if name in os.environ}
    environment = kept | {"HOME": str(home), "HF_HUB_CACHE": HF_HUB_CACHE, "OMP_NUM_THREADS": "1"}

    def attempts(program, *arguments):
        command = [*ALONE, sys.executable, "-c", WATCHED, program, *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert [path for path in home.rglob("*") if path.is_file()] == []
        return int(done.stdout.rpartition("attempts:")[2])

    return attempts


def test_an_attempt_would_be_seen(attempts):
    assert attempts("import socket; socket.socket().connect_ex(('127.0.0.1', 9))") == 1


@pytest.mark.slow
def test_the_package_sends_nothing_once_it_has_its_backbone(attempts, street, tmp_path):
    pytest.importorskip("bpy")
    pretrained_folder(HUB_NAME)  # the one download
    options = "--width", 64, "--samples", 1, "--mesh-format", "glb"
    assert attempts(PACKAGE, "composite", street, "-o", tmp_path, *options) == 0


@pytest.mark.slow
def test_the_exported_networks_send_nothing(attempts, street, exported_models, tmp_path):
    assert attempts(EXPORTED, street, exported_models, tmp_path / "out") == 0


def test_the_hub_client_describes_nothing_even_if_it_was_imported_first():
    program = (
        "from huggingface_hub.utils import build_hf_headers as headers;"
        "import pano_extrapolate.core; print(headers()['user-agent'])"
    )
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    agent = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "python/" in agent and "torch/" not in agent

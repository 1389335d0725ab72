import atexit
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "scripts"))
_resources = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = _resources.name
os.environ["PANO_EXTRAPOLATE_CACHE"] = str(Path(_resources.name, "cache"))
os.environ["PANO_EXTRAPOLATE_TORCH"] = "1"  # or the command would first export the networks
os.environ.setdefault("TRITON_INTERPRET", "0" if Path("/dev/nvidiactl").exists() else "1")


class SkipWhatHasNoBuild:
    """The last of the import finders, so it is asked only for what is not installed."""

    @staticmethod
    def find_spec(name, _path, _target=None):
        if name in ("bpy", "bmesh", "mathutils", "open3d", "pi_heif"):
            pytest.skip(f"{name} has no build for this Python", allow_module_level=True)


if sys.version_info[:2] in ((3, 11), (3, 13)):
    import bpy  # it reads its folder as it loads, and brings bmesh and mathutils
else:
    sys.meta_path.append(SkipWhatHasNoBuild)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    from pano_extrapolate.blender import avoid_hanging_at_exit

    _resources.cleanup()
    atexit.register(lambda: avoid_hanging_at_exit(session.exitstatus))


@pytest.fixture(scope="session")
def street_camera():
    from pano_extrapolate.core.geometry.camera import Camera

    return Camera(288, 192, hfov_deg=80, pitch_deg=-10, roll_deg=3)


@pytest.fixture(scope="session")
def street(tmp_path_factory, street_camera):
    """A small photo of a street, cut from an HDRI that no model was trained on."""
    from demo_plate import bundled_view
    from pano_extrapolate.core.io.files import write_picture

    path = tmp_path_factory.mktemp("plates") / "street.png"
    write_picture(path, bundled_view("city", street_camera))
    return path


@pytest.fixture(scope="session")
def shot(street):
    from pano_extrapolate.api import Options, open_shot

    return open_shot(street, Options(width=512))


@pytest.fixture(scope="session")
def exported_models(tmp_path_factory):
    pytest.importorskip("onnxruntime")
    from build_extension import export_models

    folder = tmp_path_factory.mktemp("exported")
    export_models(folder)
    return folder


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Two labelled panoramas, and a picture that is none."""
    import numpy as np
    from demo_plate import bundled_panorama
    from pano_extrapolate.core.io.files import write_exr, write_picture

    folder = tmp_path_factory.mktemp("library")
    write_exr(folder / "deep_woods/a.exr", bundled_panorama("forest"))
    write_picture(folder / "town/b.jpg", bundled_panorama("city"))
    write_picture(folder / "town/square.jpg", np.zeros((8, 8, 3), np.float32))
    return folder


@pytest.fixture(scope="session")
def _add_on():
    from pano_extrapolate.core.networks.backbone import HUB_NAME
    from pano_extrapolate.core.networks.downloads import pretrained_folder

    from pano_extrapolate import addon

    pretrained_folder(HUB_NAME)  # which the offline worker cannot fetch
    addon.register()
    yield
    addon.unregister()


@pytest.fixture
def scene(_add_on):
    """Blender's default scene, with its cube out of sight, and the add-on registered."""
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.data.objects["Cube"].hide_render = True
    bpy.data.batch_remove([each for each in bpy.data.materials if each.is_grease_pencil])
    bpy.context.scene.pano_extrapolate.width = "1024"
    bpy.context.scene.cycles.samples = 4
    bpy.context.scene.cycles.denoising_quality = "FAST"
    return bpy.context.scene

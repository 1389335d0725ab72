"""The plate's depth network: what it learns from, what it is taught, and earlier models."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.io.model_file import read_model, write_model
from pano_extrapolate.core.networks.depth import SmoothDepth
from pano_extrapolate.core.networks.layered_depth import LayeredDepth, PlateDepthConfig
from pano_extrapolate.core.networks.loading import save_network
from pano_extrapolate.core.training.depth_data import only_open_sky
from pano_extrapolate.core.training.depth_loss import layered_losses
from pano_extrapolate.core.training.depth_plates import FRAME_PIXELS, photo_example
from pano_extrapolate.core.training.photos import Photo

SURE = 20.0
POLE = slice(30, 33)  # pixels: thinner than a cell


@settings(max_examples=8)
@given(st.floats(-70, -35), st.floats(-10, 10), st.integers(0, 99))
def test_a_reframed_floor_is_still_level_and_nearly_all_known(pitch, roll, seed):
    camera = Camera(420, 315, 60, pitch, roll, yaw_deg=175)
    depth = -1 / camera.rays()[..., 2]
    photo = Photo(np.full((315, 420, 3), 0.2, np.float32), depth, camera, True, None, 1.2)
    targets = photo_example(photo, FRAME_PIXELS[0], random.Random(seed)).targets
    _, _, level, known = np.moveaxis(targets["target"], -1, 0)
    assert known.mean() > 0.9 and level[known > 0].mean() > 0.95
    assert targets["unit"] == pytest.approx(math.log(1.2))


def test_trees_in_a_rendered_sky_are_not_taught_as_sky():
    linear = np.full((120, 80, 3), (0.3, 0.5, 0.9), np.float32)
    linear[40:80] = 0.05, 0.12, 0.03
    depth = np.full((120, 80), np.inf, np.float32)
    depth[80:] = 5
    taught = only_open_sky(depth, linear)
    assert np.isinf(taught[:25]).all() and (taught[40:80] == 0).all() and (taught[80:] == 5).all()


class Answer(LayeredDepth):
    """Gives a pole at 2 camera heights before a wall at 8, with a chosen share of its pixels."""

    def __init__(self, chosen):
        torch.nn.Module.__init__(self)
        self.chosen = chosen

    def parts(self, *_):
        far = torch.tensor([math.log(8), -SURE, -SURE])[None, :, None, None].repeat(1, 1, 16, 16)
        near = far.clone()
        near[:, 0, :, 6:10] = math.log(2)
        choice = torch.full((1, 1, 64, 64), -SURE)
        choice[..., self.chosen] = SURE
        return near, far, choice, torch.tensor([[math.log(1.5), 0.0]])


def test_a_pole_thinner_than_a_cell_is_taught_to_the_pixel():
    depth = torch.full((1, 1, 64, 64), 8.0)
    depth[..., POLE] = 2
    cells = depth[..., 2::4, 2::4].log()
    batch = {
        "tokens": None,
        "srgb": None,
        "cues": torch.zeros(1, 4, 16, 16),
        "depth": depth,
        "target": torch.cat([cells, 0 * cells, 0 * cells, 1 + 0 * cells], 1),
        "unit": torch.tensor([math.log(1.5)]),
    }
    assert sum(layered_losses(Answer(POLE), batch).values()) < 0.01
    assert layered_losses(Answer(slice(30, 32)), batch)["choice"] > 0.5


def test_a_model_with_one_layer_still_reads_the_plate(tmp_path, shot):
    save_network(SmoothDepth(PlateDepthConfig(160, 3)), tmp_path, "plate_depth")
    path = tmp_path / "plate_depth.safetensors"
    write_model(path, read_model(path)[0], {"size": 160, "depth": 3})
    old = shot.edited(replace(shot.options, depth_model=str(tmp_path)))
    assert old.plate_view.median_depth is None and 0 < old.camera_height < math.inf
    assert (old.geometry.plate_depth > 0).all()

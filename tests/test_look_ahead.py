"""Reading the plate's depth in a thread changes nothing but the time."""

import numpy as np
import pytest
from pano_extrapolate.core.depth.estimate import DepthModels
from pano_extrapolate.core.stages import stages_up_to

from pano_extrapolate.api import Options, PanoError, open_shot

HELD = Options(hfov=80, pitch=-10, roll=3, width=64)


def test_the_depth_is_the_same(street):
    plain, ahead = (open_shot(street, HELD) for _ in range(2))
    ahead.look_ahead(stages_up_to("reconstruct"))
    assert ahead.panorama
    assert np.array_equal(ahead.plate_view.log_depth, plain.plate_view.log_depth)


def test_it_is_read_once_if_wanted_and_its_error_reaches_the_caller(street, monkeypatch):
    calls = []

    def fail(*arguments):
        calls.append(arguments)
        raise PanoError("damaged")

    monkeypatch.setattr(DepthModels, "of_plate", fail)
    open_shot(street, HELD).look_ahead(stages_up_to("extrapolate"))
    shot = open_shot(street, HELD)
    for stage in ("reconstruct", "composite"):
        shot.look_ahead(stages_up_to(stage))
    with pytest.raises(PanoError, match="damaged"):
        assert shot.plate_view
    assert len(calls) == 1

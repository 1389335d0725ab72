"""What the light network learns from."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.lighting.key import ground_irradiance
from pano_extrapolate.core.training.light_truth import LightTruth

from pano_extrapolate.synthetic.lamplight import pick_lamp, relight
from pano_extrapolate.synthetic.passes import Passes


@given(st.floats(-3, 3), st.floats(0.1, 1.5), st.floats(0.7, 1.4))
def test_a_stretched_world_keeps_its_shadows_and_the_brightness_of_its_ground(turn, rise, factor):
    sun = sphere.to_direction(np.array(turn), np.array(rise))
    stretched = LightTruth.of_sun(sun, sources=np.ones(3)).stretched(factor)
    raised = stretched.directions[0]
    assert np.linalg.norm(raised) == pytest.approx(1)
    assert factor * raised[:2] / raised[2] == pytest.approx(sun[:2] / sun[2])
    assert stretched.sources * raised[2] == pytest.approx(sun[2])


def test_a_clipped_rooms_window_is_its_source_and_the_gleam_on_its_floor_is_not():
    room = np.full((128, 256, 3), 0.3, np.float32)
    room[40:56, 184:200] = room[90:110, 184:200] = 1
    azimuths, elevations = np.degrees(
        sphere.to_angles(LightTruth.of_clipped_lamps(room).directions)
    )
    assert np.abs(azimuths - 90).max() < 12 and np.abs(elevations - 22).max() < 12


@pytest.mark.parametrize("seed", range(4))
def test_a_relit_rooms_probe_holds_the_light_that_its_floor_shows(seed):
    """In an empty box 6 m wide and 3 m high, whose own light is off."""
    rng = np.random.default_rng(seed)

    def passes(eye, rays):
        lengths = (np.where(rays > 0, [3, 3, 3], [-3, -3, 0]) - eye) / rays
        normals = -np.sign(rays) * np.eye(3, dtype=np.float32)[lengths.argmin(2)]
        ones = np.ones(rays.shape[:2], np.float32)
        grey = np.full_like(rays, 0.4)
        depth = lengths.min(2).astype(np.float32)
        return Passes(0 * grey, ones, grey, ones, normals, depth, rays, np.float32(eye))

    camera = Camera(16, 16, 10, pitch_deg=-45)
    view = passes((0, -1.5, 1.5), camera.rays())
    probe = passes((0, 0, 0.05), sphere.directions(32))
    nothing = SimpleNamespace(are_clear=lambda starts, *_: np.ones(len(starts), bool))
    lamp = pick_lamp(probe, camera, view.eye, rng)
    floor, probed = relight(view, probe, lamp, nothing, rng)
    assert floor[8, 8] == pytest.approx(0.4 / np.pi * ground_irradiance(probed), rel=0.25)

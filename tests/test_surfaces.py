"""Slopes, tables and steps; and the gloss and the focus, which are read with the set's help."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pano_extrapolate.core.depth.fusion import DepthSphere
from pano_extrapolate.core.depth.geometry import Geometry, join, settle
from pano_extrapolate.core.depth.meshing import build_mesh
from pano_extrapolate.core.depth.view import DepthView
from pano_extrapolate.core.environment.defocus import measure_focus
from pano_extrapolate.core.environment.gloss import estimate_gloss
from pano_extrapolate.core.environment.placement import choose_placement
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.plate import Plate
from test_composite import blocks

CAMERA = Camera(240, 160, 70, pitch_deg=-15)
RAYS = CAMERA.rays()
HEIGHT = 1.5
few = settings(max_examples=5, phases=[Phase.generate])


def to_plane(rays, drop=1.0, slope=(0, 0)):
    return drop / np.maximum(rays @ np.float32([*slope, -1]), 1e-6)


def joined(depth, level):
    """From depth in camera heights, which is given at a wrong scale and a little uneven."""
    bumps = np.random.default_rng(0).normal(0, 0.012, (8, 12)).astype(np.float32)
    log_depth = np.log(depth) + 0.3 + cv2.resize(bumps, depth.shape[::-1])
    plate = DepthView(CAMERA, *np.float32([log_depth, 0 * depth, level]))
    distance = np.minimum(to_plane(sphere.directions(32)), 30)
    around = DepthSphere(*np.float32([np.log(distance), 0 * distance, distance < 30]))
    return join(settle(plate), around, HEIGHT)


def heights(geometry):
    return RAYS[..., 2] * geometry.plate_depth + HEIGHT


def road(degrees):
    depth = to_plane(RAYS, slope=(0, math.tan(math.radians(degrees))))
    return joined(np.minimum(depth, 30), depth < 30)


@few
@given(st.floats(5, 12), st.sampled_from([-1, 1]))
def test_a_sloping_road_stays_sloped_and_holds_the_probes(degrees, sign):
    geometry = road(sign * degrees)
    assert np.degrees(np.arctan(geometry.slope)) == pytest.approx([0, sign * degrees], abs=0.7)
    mesh = build_mesh(geometry, np.ones((8, 16, 3), np.float32))
    points = np.vstack(
        [*mesh.vertices[mesh.faces[mesh.is_ground]], choose_placement(geometry).foot]
    )
    assert np.allclose(points[:, 2], points[:, :2] @ geometry.slope, atol=1e-3)
    assert geometry.plate_ground[-40:].min() > 0.9


def test_a_slight_tilt_is_taken_for_an_error():
    geometry = road(2)
    assert geometry.slope == (0, 0) and np.abs(heights(geometry)[-40:]).max() < 1e-4


def test_a_painted_line_is_ground_though_the_network_doubts_it():
    depth = np.minimum(to_plane(RAYS), 30)
    level = depth < 30
    level[:, 100:110] = False
    depth[:, 100:110] *= 0.98
    assert joined(depth, level).plate_ground[-40:].min() > 0.9


def test_a_floor_a_table_and_a_step_are_each_level_at_their_own_height():
    depth = np.minimum(to_plane(RAYS), 6 / RAYS[..., 1])
    tops = {}
    for rise, sides in ((0.5, (-0.9, -0.3)), (0.12, (0.4, 1.6))):
        reach = to_plane(RAYS, 1 - rise)
        x, y, _ = np.moveaxis(RAYS * reach[..., None], -1, 0)
        tops[rise] = (sides[0] < x) & (x < sides[1]) & (y > 1) & (y < 2.6)
        depth = np.where(tops[rise], reach, depth)
    geometry = joined(depth, depth * RAYS[..., 1] < 5.9)
    assert np.abs(heights(geometry)[-30:, 110:130]).max() < 1e-4
    for rise, top in tops.items():
        inner = cv2.erode(top.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
        assert np.ptp(heights(geometry)[inner]) < 1e-3 and geometry.plate_supports[inner].all()
        assert heights(geometry)[inner].mean() == pytest.approx(rise * HEIGHT, abs=0.05)


def hall(polish, seed):
    """A striped wall behind a mottled floor."""
    random = np.random.default_rng(seed)
    to_wall = 4 / RAYS[..., 1]
    depth = np.minimum(to_plane(RAYS), to_wall)
    is_floor = depth < to_wall
    stripes = random.uniform(0.05, 0.9, 64)[(RAYS[..., 0] * to_wall * 4 + 32).astype(int)]
    mottling = cv2.resize(random.uniform(0.17, 0.23, (30, 40)), depth.shape[::-1])
    steepness = np.abs(RAYS[..., 2]) / np.linalg.norm(RAYS, axis=-1)
    mirrored = polish * (0.05 + 0.95 * (1 - steepness) ** 5) * stripes
    light = np.where(is_floor, mottling + mirrored, stripes)
    return Plate(to_bytes(np.dstack([light] * 3))), joined(depth, is_floor)


@few
@given(st.integers(0, 1000))
def test_gloss_follows_the_reflections_that_the_floor_shows(seed):
    matt, satin, polished = (estimate_gloss(*hall(polish, seed)) for polish in (0, 0.5, 1))
    assert matt == 0 and 0.3 < satin < polished and polished == pytest.approx(0.7, abs=0.1)


def test_soft_light_that_falls_on_both_wall_and_floor_is_no_reflection():
    _, geometry = hall(0, 0)
    light = 0.2 + 0.003 * np.sin(20 * RAYS[..., :1] / RAYS[..., 1:2])
    assert estimate_gloss(Plate(np.float32(light.repeat(3, 2))), geometry) == 0


@pytest.mark.parametrize("blur", [0, 2.5])
def test_the_aperture_is_read_from_a_soft_background(blur):
    camera = Camera(400, 800, 30)
    plate = Plate(to_bytes(np.vstack([blocks(math.hypot(blur, 0.7)), blocks(0.7)])))
    depth = np.repeat(np.float32([[10], [2]]), 64, 0).repeat(64, 1)
    geometry = Geometry(camera, 1, depth, 0 * depth, depth, 0 * depth)
    focus = measure_focus(plate, geometry, camera, (200, 600))
    disc = focus.aperture * camera.focal * (1 / 2 - 1 / 10)
    assert focus.depth == pytest.approx(2) and disc == pytest.approx(4 * blur, rel=0.25)
    with pytest.raises(PanoError, match="outside"):
        measure_focus(plate, geometry, camera, (200, 801))

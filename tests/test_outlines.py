"""A post hides exactly its own pixels, though the depth map is far coarser than the plate."""

import bpy  # noqa: F401 - it brings mathutils
import cv2
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from mathutils.bvhtree import BVHTree
from pano_extrapolate.core.depth.fusion import DepthSphere
from pano_extrapolate.core.depth.geometry import join, settle
from pano_extrapolate.core.depth.meshing import build_mesh
from pano_extrapolate.core.depth.sharpen import sharpen
from pano_extrapolate.core.depth.view import DepthView
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.plate import Plate

CAMERA = Camera(2048, 1024, 60)
CELLS = (64, 32)
NEAR = 3
FAR = 12
ROWS = np.arange(200.5, 500, 7)


def post(left, width, lean):
    """A dark post before a pale wall: the plate, and the maps as a network would blur them."""
    y, x = np.indices((CAMERA.height, CAMERA.width), np.float32) + 0.5
    across = x - lean * y - left
    cover = np.clip(np.minimum(across, width - across) + 0.5, 0, 1)
    plate = Plate(to_bytes(np.dstack([0.6 - 0.55 * cover] * 3)))
    blurred = cv2.GaussianBlur(cv2.resize(cover, CELLS, interpolation=cv2.INTER_AREA), (0, 0), 0.5)
    log_depth = np.log(np.float32(FAR)) + blurred * np.log(np.float32(NEAR / FAR))
    return plate, DepthView(CAMERA, log_depth, 0 * blurred, 0 * blurred)


def set_of(plate, view):
    nothing = np.zeros((16, 32), np.float32)
    around = DepthSphere(nothing + np.log(np.float32(FAR)), nothing, nothing)
    geometry = join(settle(sharpen(view, plate.srgb((384, 192)))), around, 1)
    return build_mesh(geometry, np.ones((8, 16, 3), np.float32), plate)


def is_hidden(mesh, x, y):
    """Whether something halfway between the post and the wall would be."""
    tree = BVHTree.FromPolygons(mesh.vertices.tolist(), mesh.faces.tolist())
    hits = (tree.ray_cast((0, 0, 1), ray)[0] for ray in CAMERA.unproject(x, y))
    return np.array([hit is not None and hit.y < 2 * NEAR for hit in hits])


@settings(max_examples=4, phases=[Phase.generate])
@given(st.floats(600, 1200), st.floats(120, 300), st.floats(-0.5, 0.5))
def test_an_outline_is_true_to_a_pixel_with_no_background_inside_it(left, width, lean):
    mesh = set_of(*post(left, width, lean))
    for edge, inwards in ((left, 1), (left + width, -1)):
        x = edge + lean * ROWS
        assert is_hidden(mesh, x + 1.5 * inwards, ROWS).all()
        assert not is_hidden(mesh, x - 0.3 * inwards, ROWS).any()


def test_a_pole_that_fades_into_the_distance_keeps_the_depth_of_its_foot():
    plate, view = post(1024, 64, 0)
    fading = np.linspace(0.45, 1, CELLS[1], dtype=np.float32)[:, None]
    log_depth = np.log(FAR) + (view.log_depth - np.log(FAR)) * fading
    faded = DepthView(CAMERA, log_depth.astype(np.float32), view.sky, view.level)
    pole = sharpen(faded, plate.srgb((384, 192))).log_depth[:, 198]
    assert np.ptp(log_depth[8:, 32]) > 0.45 and np.ptp(pole[48:]) < 0.3


def test_a_pole_that_the_network_loses_goes_on_to_its_top_and_no_farther():
    plate, view = post(1024, 48, 0)
    plate.pixels[:200] = plate.pixels[0, 0]
    view.log_depth[:20] = np.log(FAR)
    depth = np.exp(sharpen(view, plate.srgb((384, 192))).log_depth)
    assert depth[42:, 196].max() < 2 * NEAR
    assert min(depth[:34].min(), depth[:110, :188].min()) > 0.9 * FAR


@pytest.mark.parametrize("sky", [0, 1])
def test_a_plate_with_no_outline_gives_a_light_mesh(sky):
    plate, view = post(-99, 1, 0)
    mesh = set_of(plate, DepthView(CAMERA, view.log_depth, view.sky + sky, view.level))
    assert len(mesh.faces) < 13_000 and np.isfinite(mesh.vertices).all()

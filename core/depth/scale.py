"""The camera's height in metres, which is the scale of the whole set."""

import math

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from ..geometry.camera import Camera
from ..geometry.marks import point_above
from ..imaging.colour import smoothstep
from ..options import DEFAULT_CAMERA_HEIGHT, RANGES
from .geometry import Grounded
from .view import DepthView

# Most photos are taken standing on the surface that fills them. Errors are in log units.
STANDING_SHARE = 0.7
STANDING_ERROR = 0.12
OTHER_ERROR = 1.3  # of all other heights: over a table, from a balcony
LEAST_READING_ERROR = 0.25  # the network learns from renders, and is surer than it should be
# The depth network measures in heights above the floor, so it puts a table less than 1 below the
# camera. These are such drops: of what is surely no floor, and of what is surely one.
STOOD_ON_DROPS = (0.75, 0.95)
TABLE_DROPS = (0.9, 1.0)
# Indoors, a narrow look down at a table is nearly always a still life. The light network has seen
# no real one, and reads it too large.
CLOSE_UP_SPANS = (2.0, 1.4)  # the frame's longer side in camera heights: a floor's, a table's
CLOSE_UP_PITCHES_DEG = (-5, -12)
STILL_LIFE_METRES = 0.55  # across the frame
STILL_LIFE_TRUST = 0.75
UPRIGHT_DEG = 3.0  # how far two marks may lean in the picture, and still be a post's ends
NEAR_GROUND = 0.12  # camera heights


def _bell(miss: float, error: float) -> float:
    return math.exp(-0.5 * (miss / error) ** 2) / error


def _close_up_factor(camera: Camera, depth: float, height: float, over_table: float) -> float:
    """What shrinks a still life to its usual size; 1 for any other picture."""
    span = depth * max(camera.width, camera.height) / camera.focal
    close_up = over_table * smoothstep(*CLOSE_UP_SPANS, np.array(span))
    close_up *= smoothstep(*CLOSE_UP_PITCHES_DEG, np.array(camera.pitch_deg))
    whole_way = min(STILL_LIFE_METRES / (span * height), 1)
    return whole_way ** float(STILL_LIFE_TRUST * close_up)


def estimate_height(
    grounded: Grounded, median_depth: float, depth_error: float, indoors: float = 0
) -> float:
    """From the depth in camera heights, and its median in metres as the picture suggests it.

    Over a floor or outdoors, a reading that a standing photographer explains is drawn towards eye
    level. Any other stands, but for a close-up's. `indoors` is a chance.
    """
    view = grounded.view
    solid = view.log_depth[view.sky < 0.5]
    if not solid.size:
        return DEFAULT_CAMERA_HEIGHT
    depth = math.exp(np.median(solid))
    drop = np.array(grounded.drop)
    over_furniture = indoors * (1 - float(smoothstep(*STOOD_ON_DROPS, drop)))
    standing = STANDING_SHARE * (1 - over_furniture)
    over_table = indoors * (1 - float(smoothstep(*TABLE_DROPS, drop)))
    miss = math.log(median_depth / depth / DEFAULT_CAMERA_HEIGHT)
    error = max(depth_error, LEAST_READING_ERROR)
    shares = {STANDING_ERROR: standing, OTHER_ERROR: 1 - standing}
    odds = [share * _bell(miss, math.hypot(spread, error)) for spread, share in shares.items()]
    shifts = [miss * spread**2 / (spread**2 + error**2) for spread in shares]
    height = DEFAULT_CAMERA_HEIGHT * math.exp(np.average(shifts, weights=np.add(odds, 1e-300)))
    return height * _close_up_factor(view.camera, depth, height, over_table)


def _surface_point(grounded: DepthView, ray: Array) -> Array | None:
    """What a ray meets, in camera heights from the camera. None in the sky."""
    log_depth, sky, ground = grounded.camera.warp(grounded.maps(), ray[None, None])[0][0, 0]
    if sky > 0.5:
        return None
    point = ray * math.exp(log_depth)
    if ground > 0.9:  # exact already, even on a slope
        return point
    return ray / -ray[2] if abs(point[2] + 1) < NEAR_GROUND else point


def height_from_length(grounded: DepthView, rays: Array, metres: float, estimate: float) -> float:
    """From the rays of two marks, and the metres between what they show.

    Depth maps miss thin things, so marks that stand one above the other may be a post's two ends
    as well as two points on the surfaces. Of the two readings, the nearer to `estimate` is taken.
    """
    lower, upper = sorted(rays, key=lambda ray: ray[2] / np.linalg.norm(ray))
    foot = _surface_point(grounded, lower)
    if foot is None:
        raise PanoError("known length: both marks are in the sky")
    far_ends = [_surface_point(grounded, upper)]
    top = point_above(foot, upper)
    lean = np.linalg.norm(np.cross(top, upper)) / np.linalg.norm(upper)
    if lean < math.radians(UPRIGHT_DEG) * np.linalg.norm(top - foot):
        far_ends = [top] if _is_off_ground(far_ends[0]) else [top, *far_ends]
    heights = [metres / float(np.linalg.norm(end - foot)) for end in far_ends if end is not None]
    if not heights:
        raise PanoError("known length: a mark is in the sky")
    height = min(heights, key=lambda each: abs(math.log(each / estimate)))
    if not RANGES["camera_height"][0] <= height <= RANGES["camera_height"][1]:
        raise PanoError(f"known length: it would put the camera {height:.3g} m above the ground")
    return height


def _is_off_ground(point: Array | None) -> bool:
    return point is None or point[2] > NEAR_GROUND - 1

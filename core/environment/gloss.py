"""How polished the ground is: whether it shows what a mirror in its place would."""

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..depth.geometry import Geometry
from ..imaging.colour import luminance, smoothstep
from ..plate import Plate

SIDE = 256
MARCH_STEPS = 40
MARCH_HEIGHTS = (0.02, 8)  # camera heights above the ground, that a mirrored ray is followed over
LEAST_HEIGHT = 0.08  # below it, a thing's own shadow would pass for its reflection
THICKNESS = 1.25  # a ray passes behind a thing that is nearer than it by more than this factor
# Upright edges are compared: an error in depth moves them only along themselves.
DETAIL_SIGMAS = (1.5, 6)  # pixels across
STREAK_SIGMA = 3  # pixels down
LEAST_SHARE = 0.02  # of the picture, that must mirror something
# A correlation, times the root of the share of the picture that shows it, from chance to proof.
EVIDENCE = (0.06, 0.12)
FAINTEST = (0.12, 0.3)  # of a mirror's strength: shadows and paving can pass for less
VISIBLE = (0.005, 0.01)  # contrasts on the ground: any less is shading, or the steps of 8 bits
NORMAL_REFLECTANCE = 0.05  # of varnish or polished stone, seen from above
VARNISH = 0.7  # the gloss of such a surface


def _mirrored(geometry: Geometry, light: Array, is_ground: Mask) -> tuple[Array, Mask]:
    """The light that each pixel of the ground would mirror, and where that is known."""
    camera = geometry.camera
    rays = camera.rays(light.shape)[is_ground]
    feet = geometry.onto_ground(rays) - geometry.capture_point
    rising = feet * np.array([1, 1, -1], np.float32) / np.abs(feet[:, 2:])
    heights = np.geomspace(*MARCH_HEIGHTS, MARCH_STEPS, dtype=np.float32)
    points = feet[:, None] + rising[:, None] * (heights * geometry.camera_height)[:, None]
    nearness, inset = camera.warp((1 / geometry.plate_depth).astype(np.float32), points)
    beyond = camera.depth(points) * nearness
    is_hit = (beyond > 1) & (beyond < THICKNESS) & (inset > 0)
    is_hit[:, -1] |= (beyond[:, -1] < 1) & (inset[:, -1] > 0)  # the sky, or a window's view
    first = is_hit.argmax(1)
    mirrored = np.zeros_like(light)
    mirrored[is_ground] = camera.warp(light, points[np.arange(len(first)), first, None])[0][:, 0]
    is_known = is_ground.copy()
    is_known[is_ground] = is_hit.any(1) & (heights[first] > LEAST_HEIGHT)
    return mirrored, is_known


def _upright_detail(picture: Array, is_known: Mask) -> Array:
    """At the known pixels, from them alone."""
    weights = is_known.astype(np.float32)
    both = np.dstack([picture * weights, weights])
    fine, coarse = (
        cv2.GaussianBlur(both, (0, 0), sigma, sigmaY=STREAK_SIGMA)[is_known]
        for sigma in DETAIL_SIGMAS
    )
    return fine[:, 0] / fine[:, 1] - coarse[:, 0] / coarse[:, 1]


def estimate_gloss(plate: Plate, geometry: Geometry) -> float:
    """0 for matt ground, and for any that has nothing in the picture to mirror; 1 for polished."""
    size = plate.size_within(SIDE)
    light = np.clip(luminance(plate.exposed(size)), 0, 1).astype(np.float32)
    is_ground = cv2.erode(cv2.resize(geometry.plate_ground, size), np.ones((3, 3), np.uint8)) > 0.9
    is_ground &= np.isfinite(geometry.onto_ground(geometry.camera.rays(light.shape))[..., 0])
    # OpenCV looks up at most 32,767 rows at a time.
    is_ground[np.cumsum(is_ground.sum(1)) >= 2**15 - 1] = False
    if is_ground.mean() < LEAST_SHARE:
        return 0.0
    mirrored, is_known = _mirrored(geometry, light, is_ground)
    if is_known.mean() < LEAST_SHARE:
        return 0.0
    rays = geometry.camera.rays(light.shape)[is_known]
    steepness = np.abs(rays[:, 2]) / np.linalg.norm(rays, axis=1)
    fresnel = NORMAL_REFLECTANCE + (1 - NORMAL_REFLECTANCE) * (1 - steepness) ** 5  # Schlick's
    expected = fresnel * _upright_detail(mirrored, is_known)
    seen = _upright_detail(light, is_known)
    shared = float(expected @ seen)
    correlation = shared / (np.linalg.norm(expected) * np.linalg.norm(seen) + 1e-9)
    strength = np.maximum(shared / (expected @ expected + 1e-9), 0)
    evidence = correlation * np.sqrt(is_known.mean())
    belief = smoothstep(*EVIDENCE, evidence) * smoothstep(*FAINTEST, strength)
    belief *= smoothstep(*VISIBLE, strength * expected.std() / (light[is_known].mean() + 1e-9))
    return round(float(belief * min(VARNISH * np.cbrt(strength), 1)), 2)

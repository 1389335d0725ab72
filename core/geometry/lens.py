"""Radial distortion: how far from the optical axis a lens puts a ray, in focal lengths.

One number, k1, runs through the classic projections, which are all tan(aθ)/a or sin(aθ)/a:

       0  a pinhole                  tan θ
    -1/4  a stereographic fisheye    2 tan(θ/2)
    -1/3  an equidistant fisheye     θ
    -3/8  an equisolid fisheye       2 sin(θ/2)
    -1/2  an orthographic fisheye    sin θ

Near the axis it is the k1 of Brown's polynomial, as in OpenCV: barrel distortion is negative.
Unlike that polynomial it reaches 90° from the axis, and has an exact inverse.
"""

import math

import numpy as np

from ..arrays import Array, Mask

EQUIDISTANT = -1 / 3
# From the axis. A circular fisheye's picture darkens and ends at about 90°, so it is read to here.
IMAGE_CIRCLE = math.radians(82)
SMALLEST_FACTOR = 1e-3  # as good as 0, which the formulas would divide by
RIGHT_ANGLE = np.pi / 2 - 1e-3  # just short of where the tangent is infinite and the sine turns


def factor_of(k1: Array | float) -> tuple[Array, Mask]:
    """The a of the formulas, and whether it is the tangent's. Their series give it from k1."""
    excess = np.asarray(3 * (k1 - EQUIDISTANT), np.float32)
    is_tangent = excess >= 0
    squared = np.where(is_tangent, excess, -2 * excess)
    return np.sqrt(np.maximum(squared, np.float32(SMALLEST_FACTOR**2))), is_tangent


def widest_angle(k1: float) -> float:
    """Radians from the axis, up to which each angle has a radius of its own."""
    return min(RIGHT_ANGLE / float(factor_of(k1)[0]), np.pi)


def radius_at(angle: Array, k1: Array | float) -> Array:
    """Where a ray lands, given its angle from the axis in radians."""
    factor, is_tangent = factor_of(k1)
    scaled = np.minimum(factor * angle, np.float32(RIGHT_ANGLE))
    return np.where(is_tangent, np.tan(scaled), np.sin(scaled)) / factor


def angle_at(radius: Array, k1: Array | float) -> Array:
    """The inverse of `radius_at`."""
    factor, is_tangent = factor_of(k1)
    scaled = factor * radius
    return np.where(is_tangent, np.arctan(scaled), np.arcsin(np.minimum(scaled, 1))) / factor


def stretch_at(radius: Array, k1: Array | float) -> Array:
    """How fast the radius grows with the angle there."""
    factor, is_tangent = factor_of(k1)
    squared = np.square(factor * radius)
    return np.where(is_tangent, 1 + squared, np.sqrt(np.maximum(1 - squared, 0)))


def directions(across: Array, above: Array, k1: Array | float) -> tuple[Array, Array, Array]:
    """The unit rays through positions from the axis: how far right, forward and up each goes."""
    radius = np.sqrt(across * across + above * above + np.float32(1e-12))
    angle = angle_at(radius, k1)
    scale = np.sin(angle) / radius
    return across * scale, np.cos(angle), above * scale

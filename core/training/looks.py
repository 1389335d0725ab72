"""The flaws of real cameras, put on a picture quickly: in bytes, and with curves as tables."""

import math
import random

import cv2
import numpy as np
from numpy.typing import NDArray

from ..imaging.colour import LUMINANCE, to_srgb
from .depth_data import BRIGHTEST
from .photos import Photo, random_gain

Bytes = NDArray[np.uint8]

DEFOCUSED_SHARE = 0.4
# Blur at infinity, in widths of the frame, of a lens focused at 1 m. Only close-ups show it.
APERTURES = (0.0007, 0.005)
MOST_DEFOCUS = 0.01  # widths of the frame
LEAST_DEFOCUS = 0.7  # pixels
RECOLOURED_SHARE = 0.5
SOFTENED_SHARE = 0.25
COMPRESSED_SHARE = 0.4


def _defocused(picture: Bytes, photo: Photo, rng: random.Random) -> Bytes:
    """A thin lens's depth of field, which is how a small scene most plainly shows its size."""
    rows, columns = picture.shape[:2]
    metres = photo.depth * photo.camera_height
    focus = metres[round(rows * rng.uniform(0.35, 0.7)), round(columns * rng.uniform(0.3, 0.7))]
    if not 0 < focus < math.inf:
        return picture
    aperture = columns * math.exp(rng.uniform(*np.log(APERTURES)))
    widest = min(aperture / focus, MOST_DEFOCUS * columns)
    if widest < LEAST_DEFOCUS:
        return picture
    blurs = aperture * np.abs(1 / np.where(metres > 0, metres, np.inf) - 1 / focus)
    blurs = cv2.blur(blurs.astype(np.float32), (5, 5))
    for sigma in (widest / 3, widest):
        share = np.clip(1.5 * blurs / np.float32(sigma) - 0.5, 0, 1)
        picture = cv2.blendLinear(
            cv2.GaussianBlur(picture, (0, 0), sigma), picture, share, 1 - share
        )
    return picture


def _toned(roots: Bytes, rng: random.Random) -> Bytes:
    """From the square root of linear light: exposure, white balance, a shoulder, contrast, haze."""
    linear = BRIGHTEST * np.linspace(0, 1, 256)[:, None, None] ** 2
    linear = linear * random_gain(rng) * 2 ** rng.gauss(0.25, 0.3)
    srgb = to_srgb(linear / (1 + rng.uniform(0, 0.7) ** 2 * linear)) ** math.exp(rng.gauss(0, 0.15))
    srgb += rng.uniform(-0.15, 0.8) * (srgb * srgb * (3 - 2 * srgb) - srgb)
    srgb += rng.uniform(0, 0.5) ** 3 * (1 - srgb)
    return cv2.LUT(roots, np.round(255 * np.clip(srgb, 0, 1)).astype(np.uint8))


def _recoloured(picture: Bytes, rng: random.Random) -> Bytes:
    saturation = rng.triangular(0, 1.7, 1.1)
    mixing = np.array([rng.gauss(0, 0.12) for _ in range(9)]).reshape(3, 3)
    mixing -= mixing.mean(1, keepdims=True)  # so that grey stays grey
    return cv2.transform(picture, saturation * (np.eye(3) + mixing) + (1 - saturation) * LUMINANCE)


def _grainy(picture: Bytes, rng: random.Random) -> Bytes:
    noise = np.random.default_rng(rng.getrandbits(32)).integers(
        256, size=picture.shape, dtype=np.uint8
    )
    strength = 0.1 * rng.random() ** 2
    return cv2.addWeighted(picture, 1, noise, strength, -127.5 * strength)


def snapshot(photo: Photo, rng: random.Random) -> Bytes:
    """sRGB as some camera, and some editor after it, might leave it."""
    picture = cv2.convertScaleAbs(cv2.sqrt(cv2.max(photo.linear, 0)), alpha=255 / BRIGHTEST**0.5)
    if math.isfinite(photo.camera_height) and rng.random() < DEFOCUSED_SHARE:
        picture = _defocused(picture, photo, rng)
    picture = _toned(picture, rng)
    if rng.random() < RECOLOURED_SHARE:
        picture = _recoloured(picture, rng)
    sharpening = rng.uniform(-1, 0) if rng.random() < SOFTENED_SHARE else rng.uniform(0, 1.5)
    soft = cv2.GaussianBlur(picture, (5, 5), 1)
    picture = _grainy(cv2.addWeighted(picture, 1 + sharpening, soft, -sharpening, 0), rng)
    if rng.random() < COMPRESSED_SHARE:
        _, data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(45, 95)])
        picture = cv2.imdecode(data, cv2.IMREAD_COLOR)
    return picture

"""Laying photos into a panorama, so that no frame shows.

A photo is first carried on for a few degrees by its own reflection, which ends along the outlines
of the things in it. What lies beyond is then drawn to the colours that it meets there.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from ..arrays import Array
from ..gan.paste import paste, plate_for
from ..gan.unfold import CLIPPED, FLOOR, WHITE, bounce, encode
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.blending import push_pull_fill
from ..imaging.colour import smoothstep, to_bytes
from ..plate import Plate

HEIGHT = 256  # at which the outline and the colours are found
RIM_DEG = (1.5, 7.5)  # the least and the most that a photo is carried on; more is a kaleidoscope
OUTLINE_SOFTNESS = 0.8  # pixels
JOIN_DEG = 40  # how far from the rim its colours are matched
OTHER_THING = 1.1  # log units: what is so much darker stands in front, and keeps its edge
BRIGHTEST_GLOW = 1.0  # log units
BUSY = (0.02, 0.08)  # log units from pixel to pixel: from a plain sky or wall to a textured thing
LAST_FADE_DEG = 3
WHOLE = slice(None), slice(None)
INSIDE, OUTSIDE = 1, 2


@dataclass(frozen=True)
class View:
    """A photo from the panorama's own viewpoint."""

    plate: Plate
    camera: Camera
    gain: Array | float = 1  # from its linear light to the panorama's


class Swept(Protocol):
    """What a moving camera saw, as a panorama; and where, from 0 to 1."""

    @property
    def radiance(self) -> Array: ...

    @property
    def cover(self) -> Array: ...


def _reflection(view: View, height: int, window: tuple[slice, slice]) -> tuple[Array, Array]:
    """In a part of a panorama: the photo, mirrored at its edges; and where the photo itself is."""
    camera = view.camera
    x, y = camera.project(sphere.window_directions(height, *window))
    pixels = plate_for(view.plate, camera, height)
    seen = camera.look_up(pixels, bounce(x, camera.width), bounce(y, camera.height))
    return seen * np.float32(view.gain), camera.inset(x, y) > 0


def degrees_outside(is_inside: Array) -> Array:
    """How far each pixel of a panorama is from a mask, in the panorama's own grid."""
    pixels = cv2.distanceTransform(np.logical_not(is_inside).astype(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(pixels, 2 * len(pixels)) * np.float32(180 / len(pixels))


def _rim(reflection: Array, degrees_out: Array) -> Array:
    """1 in the photo and as far as it is carried on. A watershed finds the strongest outline."""
    nearest, farthest = RIM_DEG
    marks = np.select([degrees_out < nearest, degrees_out > farthest], [INSIDE, OUTSIDE])
    picture = cv2.GaussianBlur(to_bytes(reflection), (0, 0), OUTLINE_SOFTNESS)
    padded = (
        cv2.copyMakeBorder(x, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        for x in (picture, marks.astype(np.int32))
    )
    return (cv2.watershed(*padded)[1:-1, 1:-1] == INSIDE).astype(np.float32)


def _business(picture: Array) -> Array:
    """0 where it is plain, and has no outline to end at; 1 where it is full of edges."""
    steps = np.abs(cv2.Laplacian(encode(np.minimum(picture[..., 1], 1)), cv2.CV_32F))
    return smoothstep(*BUSY, cv2.blur(steps, (7, 7)) / 2)


def _gain(ours: Array, theirs: Array, known: Array) -> Array:
    """What draws `ours` to `theirs` where that is known, and fades to 1 away from there."""
    ours, theirs = encode(ours), encode(theirs)
    step = np.where(theirs < WHITE, theirs - ours, np.maximum(theirs - ours, 0))
    step = cv2.blur(step, (3, 3))
    # A glow round a bright thing looks natural. A dark halo round a tree does not.
    darkening = np.minimum(step.mean(2, keepdims=True), 0)
    step = (
        BRIGHTEST_GLOW
        * np.tanh(step / BRIGHTEST_GLOW)
        * np.exp(-np.square(darkening / OTHER_THING))
    )
    broad = push_pull_fill(step, known, round(math.log2(JOIN_DEG / 180 * HEIGHT)))
    return np.exp(broad)


def _window(mask: Array, height: int) -> tuple[slice, slice]:
    """The rows and columns, in a panorama of this height, that hold a small mask."""
    left, top, width, tall = cv2.boundingRect((mask > 0).astype(np.uint8))
    zoom = height / len(mask)
    rows = slice(int(top * zoom), math.ceil((top + tall) * zoom))
    return rows, slice(int(left * zoom), math.ceil((left + width) * zoom))


def _draw_to(dome: Array, seen: Array, known: Array, white: float) -> None:
    """In place: colour the dome so that it meets a small picture where that is known."""
    gain = _gain(sphere.resize(dome, HEIGHT) / white, np.minimum(seen / white, 1), known)
    floor = np.float32(FLOOR * white)  # it acts as an offset in the generator's encoding would
    dome += floor
    dome *= sphere.resize(gain, len(dome))
    dome -= floor
    np.maximum(dome, 0, out=dome)


def _fade_in(part: Array, seen: Array, cover: Array, white: float) -> None:
    """In place. Where what was seen is clipped, brighter invented light stays."""
    is_clipped = np.minimum.reduce([*np.moveaxis(seen, -1, 0)]) > CLIPPED * white
    part += cover[..., None] * (np.maximum(seen, part * is_clipped[..., None]) - part)


def _carry_on(dome: Array, view: View, white: float) -> None:
    """In place: give a photo that faces ahead its rim, and draw the dome to that."""
    reflection, is_inside = _reflection(view, HEIGHT, WHOLE)
    degrees_out = degrees_outside(is_inside)
    rim = _rim(reflection / white, degrees_out)
    if not rim.any():  # the photo is smaller than a pixel
        return
    _draw_to(dome, reflection, rim, white)
    outlined = cv2.GaussianBlur(rim, (0, 0), OUTLINE_SOFTNESS)
    faded = smoothstep(RIM_DEG[1], RIM_DEG[0], degrees_out)
    cover = faded + _business(reflection / white) * (outlined - faded)
    cover *= smoothstep(RIM_DEG[1], RIM_DEG[1] - LAST_FADE_DEG, degrees_out)
    cover = np.maximum(cover, degrees_out < RIM_DEG[0])
    window = _window(cover, len(dome))
    seen = np.minimum(_reflection(view, len(dome), window)[0], white)
    _fade_in(dome[window], seen, sphere.resize(cover, len(dome))[window], white)


@contextmanager
def _facing(dome: Array, view: View) -> Iterator[tuple[Array, View]]:
    """The dome turned so that the view is in its middle, where nothing wraps round."""
    pixel_deg = 180 / len(dome)
    shift = round(view.camera.yaw_deg / pixel_deg)
    turned = np.roll(dome, -shift, 1) if shift else dome
    camera = replace(view.camera, yaw_deg=view.camera.yaw_deg - shift * pixel_deg)
    yield turned, replace(view, camera=camera)
    if shift:
        dome[:] = np.roll(turned, shift, 1)


def lay_in(dome: Array, views: Sequence[View], white: float, swept: Swept | None = None) -> None:
    """In place, each over those before it. `white` is the level at which the photos clip."""
    for view in views:
        with _facing(dome, view) as (turned, ahead):
            _carry_on(turned, ahead, white)
    if swept:
        _draw_to(
            dome,
            sphere.resize(swept.radiance, HEIGHT),
            sphere.resize(swept.cover, HEIGHT) > 0.5,
            white,
        )
        seen, cover = (sphere.resize(x, len(dome)) for x in (swept.radiance, swept.cover))
        _fade_in(dome, seen, cover, white)
    for index, view in enumerate(views):
        with _facing(dome, view) as (turned, ahead):
            if index:
                _draw_to(turned, *_reflection(ahead, HEIGHT, WHOLE), white)
            paste(turned, ahead.plate, ahead.camera, ahead.gain)

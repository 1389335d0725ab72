"""The composite's layers in a fraction of F12's time and memory. It leaves the scene changed.

Most of a plate holds no object, and shadows are smooth. So shadows are rendered small, and only the
rectangle round the objects is rendered at the plate's size.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import cv2
import numpy as np

from ..core.arrays import Array
from ..core.geometry.camera import Camera
from ..core.imaging.array_operations import ArrayOperations
from ..core.imaging.finish import Finish
from ..core.imaging.formula import Controls, Formula, Objects
from ..core.plate.composite import Layers
from .camera import match_camera, set_resolution
from .render import render_passes

SHADOW_PIXELS = 300_000
OUTLINE_PIXELS = 60_000
OUTLINE_SAMPLES = 4
OUTLINE_MARGIN = 3  # of its own pixels: the tip of something thin may have been missed
BLUR_REACH = 4  # standard deviations
SMALLEST_RENDER = 4

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom


@contextmanager
def _temporarily(owners: Iterable[Any], **settings: Any) -> Iterator[None]:
    before = [(owner, name, getattr(owner, name)) for owner in owners for name in settings]
    for owner, name, _ in before:
        setattr(owner, name, settings[name])
    yield
    for owner, name, value in before:
        setattr(owner, name, value)


def _render(scene: bpy.types.Scene, camera: Camera) -> dict[str, Array]:
    match_camera(scene.camera, camera, scene.camera.location.to_tuple())
    set_resolution(scene, camera.width, camera.height)
    return render_passes(scene)


def _reduced(camera: Camera, most_pixels: int) -> Camera:
    scale = min(1, math.sqrt(most_pixels / (camera.width * camera.height)))
    width = max(round(camera.width * scale), SMALLEST_RENDER)
    height = max(round(camera.height * scale), SMALLEST_RENDER)
    return camera.resized(width, height)


def _outline(scene: bpy.types.Scene, camera: Camera, margin: float) -> Rectangle | None:
    """The pixels that the objects may cover; None if they are out of sight.

    Only a render knows: of instances, hair, volumes, and modifiers that the viewport leaves out.
    """
    the_set = [obj for obj in scene.objects if obj.is_shadow_catcher or not obj.visible_camera]
    with (
        _temporarily(the_set, hide_render=True),
        _temporarily([scene], world=None),
        _temporarily([scene.cycles], samples=OUTLINE_SAMPLES, use_denoising=False, max_bounces=0),
    ):
        alpha = _render(scene, _reduced(camera, OUTLINE_PIXELS))["Combined"][..., 3]
    left, top, width, height = cv2.boundingRect((alpha > 0).astype(np.uint8))
    if not width:
        return None
    size = np.array([camera.width, camera.height])
    scale = size / alpha.shape[::-1]
    low = (np.array([left, top]) - OUTLINE_MARGIN) * scale - margin
    high = (np.array([left + width, top + height]) + OUTLINE_MARGIN) * scale + margin
    low = np.clip(low, 0, size - SMALLEST_RENDER).astype(int)
    high = np.clip(high, low + SMALLEST_RENDER, size).astype(int)
    return int(low[0]), int(low[1]), int(high[0]), int(high[1])


def render_layers(scene: bpy.types.Scene, camera: Camera, finish: Finish) -> Layers:
    formula = Formula(ArrayOperations(), finish, Controls())
    scene.render.use_compositing = False
    subjects = [
        obj
        for obj in scene.objects
        if obj.visible_camera and not obj.is_shadow_catcher and obj.type not in ("CAMERA", "LIGHT")
    ]
    rectangle = _outline(scene, camera, BLUR_REACH * finish.blur) if subjects else None
    image = np.zeros((1, 1, 4), np.float32)
    if rectangle:
        image = _render(scene, camera.cropped(*rectangle))["Combined"]
    objects = formula.finished(Objects(image[..., :3], image[..., 3:]))
    corner = rectangle[:2] if rectangle else (0, 0)
    if not subjects:
        return Layers(formula, np.ones((1, 1, 3), np.float32), objects, corner)

    for obj in subjects:  # shadows must run on behind them, or enlarging would leave a halo
        obj.visible_camera = False
    scene.cycles.samples = math.ceil(scene.cycles.samples / 2)
    passes = _render(scene, _reduced(camera, SHADOW_PIXELS))
    denoised = passes["Shadow Catcher"][..., :3]
    noisy = passes.get("Noisy Shadow Catcher", denoised)[..., :3]
    return Layers(formula, formula.shadows(denoised, noisy), objects, corner)

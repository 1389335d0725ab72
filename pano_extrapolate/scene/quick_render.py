"""The composite's layers in a fraction of F12's time and memory.

Most of a plate is far from any object. So the whole frame is rendered only very small, to find the
objects and their shadows, and then just the rectangles round those are rendered in detail.
"""

import math
from functools import partial

import bpy
import cv2
import numpy as np

from ..core.arrays import Array, Mask
from ..core.geometry.camera import Camera
from ..core.imaging.array_operations import ArrayOperations
from ..core.imaging.finish import Finish
from ..core.imaging.formula import RENDER_BLUR, Controls, Formula, Objects
from ..core.plate.composite import Layers
from .camera import lens_settings
from .device import find_gpu
from .render import render_passes, temporarily
from .shutter import timed_as_part
from .views import PHOTO, view_array

OUTLINE_PIXELS = 60_000
OUTLINE_SAMPLES = 4
FAINT_SHADOW_PIXELS = 20_000  # over the whole frame
SHADOW_PIXELS = 120_000  # in the rectangle that holds the clear ones
MOST_SHADOW_PIXELS = 3_000_000  # of the whole frame, at that rectangle's scale
CLEAR_SHADOW = 0.08  # the share of the light that it changes
SPECK_SIDE = 5
MARGIN = 3  # pixels of a small render: the tip of something thin may have been missed
BLUR_REACH = 4  # standard deviations
SOFT_PLATE = 1.0  # pixels of blur; objects are rendered no finer than gives a plate this much
ENLARGED_BLUR = math.hypot(RENDER_BLUR, math.sqrt(1 / 6))  # after bilinear enlarging
SMALLEST_RENDER = 4

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom


def _render(scene: bpy.types.Scene, camera: Camera) -> dict[str, Array]:
    """From where the scene's camera stands, with this one's lens and size."""
    lens = scene.camera.data
    settings = lens_settings(camera)
    same_aperture = lens.dof.aperture_fstop * float(settings["lens"]) / lens.lens
    with (
        timed_as_part(scene, camera),
        temporarily([lens], **settings),
        temporarily([lens.dof], aperture_fstop=same_aperture),
        temporarily([scene.render], resolution_x=camera.width, resolution_y=camera.height),
    ):
        return render_passes(scene)


def _reduced(camera: Camera, most_pixels: float) -> Camera:
    scale = min(1, math.sqrt(most_pixels / (camera.width * camera.height)))
    width = max(round(camera.width * scale), SMALLEST_RENDER)
    height = max(round(camera.height * scale), SMALLEST_RENDER)
    return camera.resized(width, height)


def _rectangle_round(found: Mask, camera: Camera, margin: float = 0) -> Rectangle:
    """In the camera's pixels, as `margin` is. The mask may be smaller."""
    left, top, width, height = cv2.boundingRect(found.astype(np.uint8))
    size = np.array([camera.width, camera.height])
    scale = size / found.shape[::-1]
    low = (np.array([left, top]) - MARGIN) * scale - margin
    high = (np.array([left + width, top + height]) + MARGIN) * scale + margin
    low = np.clip(low, 0, size - SMALLEST_RENDER).astype(int)
    high = np.clip(high, low + SMALLEST_RENDER, size).astype(int)
    return int(low[0]), int(low[1]), int(high[0]), int(high[1])


def _objects(
    scene: bpy.types.Scene, camera: Camera, margin: float, scale: float
) -> tuple[Array, Rectangle]:
    """RGBA of the rectangle round them, rendered at a scale and then enlarged.

    Here the set only hides them, which costs far less than catching their shadows.
    """
    catchers = [obj for obj in scene.objects if obj.is_shadow_catcher and obj.type != "LIGHT"]
    with (
        temporarily(catchers, is_shadow_catcher=False, is_holdout=True),
        temporarily([each.cycles for each in scene.view_layers], use_pass_shadow_catcher=False),
    ):
        # Only a render knows of instances, hair, volumes, and modifiers that the viewport omits.
        draft = {"samples": OUTLINE_SAMPLES, "use_denoising": False, "max_bounces": 0}
        with temporarily([scene.cycles], **draft):
            is_covered = _render(scene, _reduced(camera, OUTLINE_PIXELS))["Combined"][..., 3] > 0
        if not is_covered.any():
            return np.zeros((1, 1, 4), np.float32), (0, 0, 1, 1)
        rectangle = _rectangle_round(is_covered, camera, margin)
        crop = camera.cropped(*rectangle)
        image = _render(scene, _reduced(crop, crop.width * crop.height * scale**2))["Combined"]
    return cv2.resize(image, (crop.width, crop.height)), rectangle


def _fading_in(start: int, stop: int, side: int, width: float) -> Array:
    """Weights along a span, which rise from each end that is not the frame's own."""
    places = np.arange(start, stop, dtype=np.float32) + 0.5
    before = places - start if start > 0 else np.inf
    after = stop - places if stop < side else np.inf
    return np.minimum(np.minimum(before, after) / width, np.ones_like(places))


def _shadows(scene: bpy.types.Scene, camera: Camera, formula: Formula, objects: Rectangle) -> Array:
    """Of the whole frame, reflections in a polished floor included."""

    def seen_by(view: Camera) -> Array:
        passes = _render(scene, view)
        denoised = passes["Shadow Catcher"][..., :3]
        return formula.shadows(denoised, passes.get("Noisy Shadow Catcher", denoised)[..., :3])

    faint = seen_by(_reduced(camera, FAINT_SHADOW_PIXELS))
    if faint.shape[1] == camera.width:
        return faint
    # So small a render's specks of noise would be enlarged into smudges.
    faint = 1 + cv2.GaussianBlur(cv2.medianBlur(faint - 1, SPECK_SIDE), (3, 3), 0)
    is_clear = np.abs(faint - 1).max(2) > CLEAR_SHADOW
    left, top, right, bottom = (side * faint.shape[1] // camera.width for side in objects)
    if right:  # the objects are in sight, and their contact shadows may be as small as specks
        is_clear[top : bottom + 1, left : right + 1] = True
    if not is_clear.any():
        return faint
    left, top, right, bottom = _rectangle_round(is_clear, camera)
    share = (right - left) * (bottom - top) / (camera.width * camera.height)
    finer = _reduced(camera, min(SHADOW_PIXELS / share, MOST_SHADOW_PIXELS))
    left, top, right, bottom = rectangle = _rectangle_round(is_clear, finer)
    fade = MARGIN / 2 * finer.width / faint.shape[1]
    rows = _fading_in(top, bottom, finer.height, fade)
    columns = _fading_in(left, right, finer.width, fade)
    shadows = 1 + cv2.resize(faint - 1, (finer.width, finer.height))  # so that 1 stays exact
    part = shadows[top:bottom, left:right]
    with temporarily([scene.cycles], samples=math.ceil(scene.cycles.samples / 2)):
        clear = seen_by(finer.cropped(*rectangle))
    part += np.outer(rows, columns)[..., None] * (clear - part)
    return shadows


def render_layers(
    scene: bpy.types.Scene, camera: Camera, finish: Finish, view: str = PHOTO
) -> Layers:
    """Of the current frame. The scene is left as it was."""
    scale = SOFT_PLATE / max(finish.blur, SOFT_PLATE)
    margin = BLUR_REACH * finish.blur
    if scale < 1:  # enlarging has done part of the blurring
        left_to_do = math.sqrt(finish.blur**2 - (ENLARGED_BLUR / scale) ** 2 + RENDER_BLUR**2)
        finish = finish._replace(blur=left_to_do)
    transform = None if view == PHOTO else partial(view_array, view)
    formula = Formula(ArrayOperations(scene.frame_current), finish, Controls(), transform)
    subjects = [
        obj
        for obj in scene.objects
        if obj.visible_camera and not obj.is_shadow_catcher and obj.type not in ("CAMERA", "LIGHT")
    ]
    if not subjects:
        nothing = np.zeros((1, 1, 3), np.float32)
        return Layers(formula, 1 + nothing, Objects(nothing, nothing[..., :1]), (0, 0))
    with (
        temporarily([scene.render], use_compositing=False, use_persistent_data=True),
        temporarily([scene.cycles], device="GPU" if find_gpu() else "CPU"),
    ):
        image, rectangle = _objects(scene, camera, margin, scale)
        with (  # shadows must run on behind the objects, or enlarging would leave a halo
            temporarily(subjects, visible_camera=False),
            temporarily([scene.cycles], denoising_quality="FAST"),
        ):
            shadows = _shadows(scene, camera, formula, rectangle)
    objects = formula.finished(Objects(image[..., :3], image[..., 3:]))
    return Layers(formula, shadows, objects, rectangle[:2])

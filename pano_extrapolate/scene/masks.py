"""The masks that the artist can paint. Each is an image of the rig, which goes to the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ..core.errors import PanoError
from .edits import EditGuard, find_edits, remember
from .owned import Owned, calibration_of, has_rig, part_of

HOLDOUT_MATTE = "Holdout Matte"  # the role of what the engine made of the painting or the file
LONGEST_SIDE = 4096
PANORAMA_SIZE = (1024, 512)
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Mask:
    option: str  # that gives the engine its file; the setting has the same name
    is_estimated: bool = False  # so the rig builds it. The others exist only once they are painted
    is_panorama: bool = False  # else it lies over the photo


MASKS = {  # by role
    "Sunlit": Mask("sunlit", is_estimated=True),
    "Holdout": Mask("holdout"),
    "Repaint": Mask("repaint", is_panorama=True),
}


def is_painted(scene: bpy.types.Scene, role: str) -> bool:
    """With our tool or with Blender's own, or replaced."""
    return bool(part_of(scene, role) and find_edits(Owned(scene), [role]))


def drop_painting(scene: bpy.types.Scene, role: str) -> None:
    """Go back to the estimate or to a file. What was painted is kept in the .blend file."""
    if has_rig(scene) and is_painted(scene, role):
        with EditGuard(scene, roles=[role]) as owned:
            owned.discard(role)


def _blank(scene: bpy.types.Scene, role: str, name: str) -> bpy.types.Image:
    if MASKS[role].is_panorama:
        return bpy.data.images.new(name, *PANORAMA_SIZE)
    calibration = calibration_of(scene)
    sides = calibration["width"], calibration["height"]
    scale = min(1, LONGEST_SIDE / max(sides))
    return bpy.data.images.new(name, *(max(1, round(side * scale)) for side in sides))


def _loaded(path: Path, name: str) -> bpy.types.Image:
    """As the engine reads it. The image is not tied to the file, which painting must not change."""
    from ..core.plate import read_plate

    matte = read_plate(path, is_matte=True)
    if matte.clip:
        raise PanoError(f"{path} is a clip, so it cannot be painted on")
    width, height = matte.size
    pixels = np.ones((height, width, 4), np.float32)
    pixels[::-1, :, :3] = matte.srgb(matte.size)
    image = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    return image


def _canvas(scene: bpy.types.Scene, role: str, start: Path | None) -> bpy.types.Image:
    owned = Owned(scene)
    if image := owned.get(role):
        if image.packed_file and not image.is_dirty:
            image.buffers_free()  # an undo takes back the packed file, but not the pixels in memory
        return image
    if MASKS[role].is_estimated and not start:
        raise PanoError("the rig has no such mask yet: press Extrapolate Environment")
    owned.part(role, lambda name: _loaded(start, name) if start else _blank(scene, role, name))
    remember(owned, role)
    return owned.get(role)


def fill_outline(
    scene: bpy.types.Scene,
    role: str,
    outline: Sequence[Sequence[float]],
    value: float,
    start: Path | None = None,
) -> None:
    """`outline` is in shares of the width and the height, from the top left corner.

    A mask that the rig does not have yet begins as the file `start`, or else black.
    """
    import cv2

    image = _canvas(scene, role, start)
    width, height = image.size
    corners = (np.multiply(outline, (width, height)) - 0.5) * 2**SUBPIXEL_BITS
    cover = np.zeros((height, width), np.uint8)
    cv2.fillPoly(cover, [np.rint(corners).astype(np.int32)], 255, cv2.LINE_AA, SUBPIXEL_BITS)
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    top_down = pixels[::-1, :, :3]
    inside = cover > 0
    top_down[inside] += (value - top_down[inside]) * (cover[inside, None] / 255)
    image.pixels.foreach_set(pixels.ravel())
    image.pack()

"""The rig's pictures: their pixels, and copies that each exporter stores correctly."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from mathutils import Color

from ..core.arrays import Array
from ..core.imaging.colour import srgb_curve
from ..core.io.files import unused_path, write_picture
from ..scene.owned import PANORAMA, Owned

LARGEST_GAIN = 64  # above it, 8 bits would leave too few steps below white


@dataclass(frozen=True)
class Textures:
    """Of the set. A format that clips them at white gets a dimmed panorama for the bright faces."""

    panorama: bpy.types.Image
    plate: bpy.types.Image | None
    highlights: bpy.types.Image | None = None
    highlight_gain: float = 1.0  # which makes them as bright as the panorama again


def _stored(image: bpy.types.Image) -> Array:
    """As the artist has painted it, top row first."""
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels[::-1]


def read_light(image: bpy.types.Image) -> Array:
    """A float image, in linear Rec. 709."""
    primaries = [Color(axis).from_scene_linear_to_rec709_linear() for axis in np.eye(3)]
    return np.maximum(_stored(image)[..., :3] @ np.array(primaries, np.float32), 0)


def read_grey(image: bpy.types.Image) -> Array:
    """A grey image's values, as a shader reads them."""
    values = np.ascontiguousarray(_stored(image)[..., 0])
    return values if image.is_float else srgb_curve(values).astype(np.float32)


def _is_exr(image: bpy.types.Image | None) -> bool:
    return image is not None and Path(image.filepath).suffix.lower() == ".exr"


def _temporary(image: bpy.types.Image, undo: ExitStack) -> bpy.types.Image:
    undo.callback(bpy.data.images.remove, image)
    return image


def linear_textures(owned: Owned, undo: ExitStack) -> Textures:
    """USD calls a texture linear only if it is data, and Blender imports any other as sRGB."""

    def marked(image: bpy.types.Image) -> bpy.types.Image:
        if not _is_exr(image):
            return image
        copy = _temporary(image.copy(), undo)
        copy.colorspace_settings.is_data = True
        return copy

    return Textures(marked(owned.get(PANORAMA)), marked(owned.get("Plate")))


def srgb_textures(owned: Owned, folder: Path, undo: ExitStack) -> Textures:
    """The glTF exporter would store an EXR's linear values in an sRGB file."""

    def encoded(light: Array) -> bpy.types.Image:
        path = unused_path(folder / "texture.png")
        write_picture(path, light)
        return _temporary(bpy.data.images.load(str(path)), undo)

    panorama, plate = (
        encoded(read_light(image)) if _is_exr(image) else image
        for image in (owned.get(PANORAMA), owned.get("Plate"))
    )
    light = read_light(owned.get(PANORAMA))
    gain = min(float(light.max()), LARGEST_GAIN)
    if gain <= 1 or not _is_exr(owned.get(PANORAMA)):
        return Textures(panorama, plate)
    return Textures(panorama, plate, encoded(light / gain), gain)

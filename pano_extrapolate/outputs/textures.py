"""The rig's pictures: their pixels, and copies that each exporter stores correctly."""

from pathlib import Path

import bpy
import numpy as np
from mathutils import Color

from ..core.arrays import Array
from ..core.imaging.colour import srgb_curve
from ..core.io.files import unused_path, write_picture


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


def marked_linear(image: bpy.types.Image) -> bpy.types.Image:
    """USD calls a texture linear only if it is data, and Blender imports any other as sRGB."""
    copy = image.copy()
    copy.colorspace_settings.is_data = True
    return copy


def encoded_srgb(image: bpy.types.Image, folder: Path) -> bpy.types.Image:
    """The glTF exporter would store an EXR's linear values in an sRGB file."""
    path = unused_path(folder / "texture.png")
    write_picture(path, read_light(image))
    return bpy.data.images.load(str(path))

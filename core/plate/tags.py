"""The EXIF directories that a plate is read with. No output carries them."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from PIL import Image
from PIL.ExifTags import IFD, Base


@dataclass(frozen=True)
class Tags:
    exif: Mapping[int, Any] = field(default_factory=dict)
    gps: Mapping[int, Any] = field(default_factory=dict)
    orientation: int = 1


def read_tags(source: bytes | BinaryIO | None) -> Tags:
    """From an EXIF block, or from a TIFF file, which is laid out as one."""
    tags = Image.Exif()
    try:
        if isinstance(source, bytes):
            tags.load(source)
        elif source:
            tags.load_from_fp(source)
        orientation = tags.get(Base.Orientation, 1)
        return Tags(tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo), orientation)
    except (SyntaxError, struct.error):  # damaged tags are no reason to refuse the pixels
        return Tags()
